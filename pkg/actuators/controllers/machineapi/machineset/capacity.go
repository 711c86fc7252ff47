package machineset

import (
	"maps"
	"strconv"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	machinecontroller "github.com/openshift/machine-api-operator/pkg/controller/machine"

	"github.com/gceactuator/gce-actuator/pkg/actuators/model/capacity"
	"github.com/gceactuator/gce-actuator/pkg/actuators/model/machines"
	"github.com/gceactuator/gce-actuator/pkg/actuators/support/catalogue"
	"github.com/gceactuator/gce-actuator/pkg/apis/gcpprovider"
)

// Upstream's autoscaler reads only the new keys, and OpenShift's up to 4.18 only the old.
const (
	newKey = capacity.AnnotationPrefix
	oldKey = "machine.openshift.io/"
)

// withCapacity returns set's annotations with the capacity of one of its Machines.
func withCapacity(set *machinev1.MachineSet, spec *gcpprovider.Spec, found catalogue.Hardware) map[string]string {
	annotations := map[string]string{}
	maps.Copy(annotations, set.Annotations)
	node := capacity.Of(spec, found.MachineType, found.ImageGB, found.Fallbacks...)
	cpus, mebibytes := strconv.FormatInt(node.CPUs, 10), strconv.FormatInt(node.MemoryMiB, 10)
	annotations[oldKey+"vCPU"], annotations[newKey+"cpu"] = cpus, cpus
	annotations[oldKey+"memoryMb"], annotations[newKey+"memory"] = mebibytes, mebibytes+"Mi"

	gpus := strconv.FormatInt(node.GPUs, 10)
	annotations[oldKey+"GPU"], annotations[newKey+"gpu-count"] = gpus, gpus
	// A different resource name was set by the user, for shared or partitioned GPUs, and stays.
	if name := annotations[newKey+"gpu-type"]; gpus != "0" && name == "" {
		annotations[newKey+"gpu-type"] = capacity.GPUResource
	} else if gpus == "0" && name == capacity.GPUResource {
		delete(annotations, newKey+"gpu-type")
	}

	if node.DiskGiB > 0 {
		annotations[newKey+"ephemeral-disk"] = strconv.FormatInt(node.DiskGiB, 10) + "Gi"
	}

	windows := machines.IsWindows(set.Spec.Template.Labels)
	labels := capacity.Labels(spec, node, windows, machinecontroller.MachineInterruptibleInstanceLabelName)
	if !capacity.AwaitsGPUs(annotations) {
		delete(labels, capacity.AcceleratorLabel)
	}
	// The template's labels for the Node replace those that it has.
	for key, value := range set.Spec.Template.Spec.Labels {
		if _, predicted := labels[key]; predicted {
			labels[key] = value
		}
	}
	capacity.SetLabels(annotations, labels)
	return annotations
}
