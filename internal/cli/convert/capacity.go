package convert

import (
	"maps"
	"slices"
	"strings"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"google.golang.org/api/compute/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/gceactuator/gce-actuator/pkg/actuators/model/capacity"
	"github.com/gceactuator/gce-actuator/pkg/apis/gcpprovider"
)

// describeNodes adds to a MachineDeployment's annotations what the autoscaler cannot learn from its template's status.
func (c *conversion) describeNodes(set *machinev1.MachineSet, annotations map[string]string) {
	defer delete(annotations, capacity.DerivedAnnotation)
	if !capacity.AwaitsGPUs(set.Annotations) {
		for _, key := range []string{capacityPrefix + "gpu-type", capacityPrefix + "gpu-count"} {
			if value, ok := set.Annotations[key]; ok {
				annotations[key] = value
			}
		}
	}
	if annotations[clusterv1.AutoscalerMaxSizeAnnotation] == "" && annotations[capacityPrefix+"labels"] == "" {
		return
	}

	spec := c.vms[0].Spec
	var fallbacks []*compute.MachineType
	for _, name := range gcpprovider.FallbackTypes(spec) {
		fallbacks = append(fallbacks, &compute.MachineType{Name: name})
	}
	node := capacity.Of(spec, &compute.MachineType{Name: spec.MachineType}, 0, fallbacks...)
	// The template's status has the architecture from the catalogue, and nothing adds the accelerator label here.
	node.Architecture, node.GPUType = "", ""
	labels := capacity.Labels(spec, node, c.vms[0].Windows, clusterv1.InterruptibleLabel)
	// OpenShift's autoscaler read these from the set's template, where Cluster API has no place for them.
	maps.Copy(labels, set.Spec.Template.Spec.Labels)
	delete(labels, oldInterruptibleLabel)
	capacity.SetLabels(annotations, labels)
}

// dropInterruptibleLabel removes the one predicted label that a Node never gets under Machine API. The controller of
// MachineSets brings the others up to date.
func dropInterruptibleLabel(annotations map[string]string) {
	const key = capacityPrefix + "labels"
	if list, ok := annotations[key]; ok {
		annotations[key] = strings.Join(slices.DeleteFunc(strings.Split(list, ","), func(entry string) bool {
			return strings.HasPrefix(strings.TrimSpace(entry), clusterv1.InterruptibleLabel+"=")
		}), ",")
	}
}
