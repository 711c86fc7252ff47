package machineset

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	machinev1 "github.com/openshift/api/machine/v1beta1"

	"github.com/gceactuator/gce-actuator/pkg/actuators/model/capacity"
	"github.com/gceactuator/gce-actuator/pkg/actuators/support/catalogue"
	"github.com/gceactuator/gce-actuator/pkg/apis/gcpprovider"
)

// Upstream's autoscaler reads only the new keys, and OpenShift's up to 4.18 only the old.
const (
	newKey = "capacity.cluster-autoscaler.kubernetes.io/"
	oldKey = "machine.openshift.io/"
)

// withCapacity returns set's annotations with the capacity of one of its Machines.
func withCapacity(set *machinev1.MachineSet, spec *gcpprovider.Spec, found catalogue.Hardware) map[string]string {
	annotations := map[string]string{}
	maps.Copy(annotations, set.Annotations)
	node := capacity.Of(spec, found.MachineType, found.ImageGB)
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

	system := "linux"
	if set.Spec.Template.Labels["machine.openshift.io/os-id"] == "Windows" {
		system = "windows"
	}
	annotations[newKey+"labels"] = mergeLabels(annotations[newKey+"labels"], map[string]string{
		"kubernetes.io/arch":               node.Architecture,
		"kubernetes.io/os":                 system,
		"node.kubernetes.io/instance-type": spec.MachineType,
		"topology.kubernetes.io/zone":      spec.Zone,
	})
	return annotations
}

// mergeLabels sets our labels in a k=v,k=v list, and keeps the other entries and their order.
func mergeLabels(list string, ours map[string]string) string {
	var entries []string
	missing := maps.Clone(ours)
	for entry := range strings.SplitSeq(list, ",") {
		key, _, _ := strings.Cut(strings.TrimSpace(entry), "=")
		if value, ok := missing[key]; ok {
			entries = append(entries, key+"="+value)
			delete(missing, key)
		} else if _, repeated := ours[key]; !repeated && key != "" {
			entries = append(entries, entry)
		}
	}
	for _, key := range slices.Sorted(maps.Keys(missing)) {
		entries = append(entries, key+"="+missing[key])
	}
	return strings.Join(entries, ",")
}
