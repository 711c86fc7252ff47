package machine

import (
	machinev1 "github.com/openshift/api/machine/v1beta1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/gceactuator/gce-actuator/pkg/actuators/model/machines"
	"github.com/gceactuator/gce-actuator/pkg/apis/gcpprovider"
	"github.com/gceactuator/gce-actuator/pkg/apis/records"
)

// placeholderClusterID is not a valid label value, so it can neither come from the API server nor be stored there.
const placeholderClusterID = "(missing)"

// addPlaceholders gets a Machine past the library's validation, which would neither delete it nor say why in its status.
func addPlaceholders(machine *machinev1.Machine) {
	if machine.Labels[machinev1.MachineClusterIDLabel] == "" {
		if machine.Labels == nil {
			machine.Labels = map[string]string{}
		}
		machine.Labels[machinev1.MachineClusterIDLabel] = placeholderClusterID
	}
	if machine.Spec.ProviderSpec.Value == nil {
		machine.Spec.ProviderSpec.Value = &runtime.RawExtension{}
	}
}

func removePlaceholders(machine *machinev1.Machine) {
	if machine.Labels[machinev1.MachineClusterIDLabel] == placeholderClusterID {
		delete(machine.Labels, machinev1.MachineClusterIDLabel)
	}
	if value := machine.Spec.ProviderSpec.Value; value != nil && value.Raw == nil {
		machine.Spec.ProviderSpec.Value = nil
	}
}

// incomplete reports whether the Machine lacks a field that the library requires.
func incomplete(machine *machinev1.Machine) bool {
	return machine.Labels[machinev1.MachineClusterIDLabel] == "" || machine.Spec.ProviderSpec.Value == nil
}

// describe returns the Machine as the engine is to see it. A missing cluster label counts among the faults of the spec.
func describe(machine *machinev1.Machine) *machines.Description {
	description := machines.DescribeMachine(machine)
	description.AsReplacement(records.ParseReplacement(machine.Name, machine.Annotations))
	if description.ClusterID == "" {
		description.Findings = append(description.Findings, gcpprovider.Finding{
			Path: "metadata.labels[" + machinev1.MachineClusterIDLabel + "]", Message: "is required: set it to the cluster's id",
		})
	}
	return description
}
