package translate

import (
	"cmp"
	"reflect"
	"slices"
	"strings"

	compute "google.golang.org/api/compute/v1"

	"github.com/gceactuator/gce-actuator/pkg/apis/gcpprovider"
	infrav1 "github.com/gceactuator/gce-actuator/pkg/apis/infrastructure/v1alpha1"
)

// translateScheduling leaves Google's defaults alone, except where a VM allows only one value and Google demands
// that the request states it.
func translateScheduling(in Input) *compute.Scheduling {
	spec := in.Spec
	scheduling := &compute.Scheduling{
		Preemptible:       spec.Preemptible,
		ProvisioningModel: strings.ToUpper(spec.ProvisioningModel),
		OnHostMaintenance: strings.ToUpper(cmp.Or(spec.OnHostMaintenance, forcedMaintenancePolicy(in))),
		MaxRunDuration:    translateDuration(spec.MaxRunDuration),
		MinNodeCpus:       spec.MinNodeCPUs,
	}
	if spec.RestartPolicy != "" || gcpprovider.Interruptible(spec) || spec.ProvisioningModel == infrav1.FlexStart {
		scheduling.AutomaticRestart = new(spec.RestartPolicy == infrav1.RestartAlways)
	}
	if gcpprovider.HasEnd(spec) {
		// A stopped VM is never started again, so it would only leave its disks to be billed.
		scheduling.InstanceTerminationAction = "DELETE"
	}
	for _, affinity := range spec.NodeAffinities {
		scheduling.NodeAffinities = append(scheduling.NodeAffinities,
			&compute.SchedulingNodeAffinity{Key: affinity.Key, Operator: affinity.Operator, Values: slices.Clone(affinity.Values)})
	}
	if reflect.ValueOf(*scheduling).IsZero() {
		return nil
	}
	return scheduling
}

func translateDuration(duration infrav1.Duration) *compute.Duration {
	if duration == "" {
		return nil
	}
	return &compute.Duration{Seconds: int64(duration.Value().Seconds()), ForceSendFields: []string{"Seconds"}}
}

func translateMachineFeatures(features infrav1.AdvancedMachineFeatures) *compute.AdvancedMachineFeatures {
	if features == (infrav1.AdvancedMachineFeatures{}) {
		return nil
	}
	return &compute.AdvancedMachineFeatures{
		EnableNestedVirtualization: features.EnableNestedVirtualization,
		EnableUefiNetworking:       features.EnableUEFINetworking,
		ThreadsPerCore:             features.ThreadsPerCore,
		VisibleCoreCount:           features.VisibleCoreCount,
		PerformanceMonitoringUnit:  features.PerformanceMonitoringUnit,
		TurboMode:                  features.TurboMode,
	}
}

// forcedMaintenancePolicy returns the only policy that the VM can have, or "" if Google's default will do.
func forcedMaintenancePolicy(in Input) string {
	spec, distance := in.Spec, in.References.MaxDistance
	switch {
	case gcpprovider.Model(spec) != "STANDARD", hasAccelerators(in), translateConfidentiality(spec) != nil, distance == 1, distance == 2:
		return infrav1.Terminate
	case strings.HasPrefix(spec.MachineType, "e2-"):
		return ""
	}
	return gcpprovider.OnlyMaintenancePolicy(spec.MachineType)
}

func hasAccelerators(in Input) bool {
	switch {
	case len(in.Spec.GPUs) > 0:
		return true
	case in.MachineType != nil:
		return len(in.MachineType.Accelerators) > 0
	}
	return gcpprovider.GuessAccelerators(in.Spec.MachineType)
}

// translateShielding sends nothing if the spec says nothing: Google then turns
// on vTPM and integrity monitoring where the image can have them. Otherwise it
// sends all three switches, and turns those two on by default if the image allows.
func translateShielding(in Input) *compute.ShieldedInstanceConfig {
	wanted := in.Spec.ShieldedInstanceConfig
	if wanted == (infrav1.ShieldedInstanceConfig{}) {
		return nil
	}
	uefi := in.BootImage == nil || slices.ContainsFunc(in.BootImage.GuestOsFeatures, func(feature *compute.GuestOsFeature) bool {
		return feature != nil && feature.Type == "UEFI_COMPATIBLE"
	})
	vTPM := switchedOn(wanted.VirtualizedTrustedPlatformModule, uefi || switchedOn(wanted.IntegrityMonitoring, false))
	return &compute.ShieldedInstanceConfig{
		EnableSecureBoot:          switchedOn(wanted.SecureBoot, false),
		EnableVtpm:                vTPM,
		EnableIntegrityMonitoring: switchedOn(wanted.IntegrityMonitoring, vTPM),
		ForceSendFields:           []string{"EnableSecureBoot", "EnableVtpm", "EnableIntegrityMonitoring"},
	}
}

func switchedOn(setting infrav1.Switch, whenUnset bool) bool {
	return setting == infrav1.Enabled || setting == "" && whenUnset
}

var confidentialTypes = map[string]string{
	infrav1.Enabled: "", infrav1.ConfidentialSEV: "SEV", infrav1.ConfidentialSEVSNP: "SEV_SNP", infrav1.ConfidentialTDX: "TDX",
}

func translateConfidentiality(spec *gcpprovider.Spec) *compute.ConfidentialInstanceConfig {
	instanceType, enabled := confidentialTypes[spec.ConfidentialCompute]
	if !enabled {
		return nil
	}
	return &compute.ConfidentialInstanceConfig{EnableConfidentialCompute: true, ConfidentialInstanceType: instanceType}
}

func translateReservation(spec *gcpprovider.Spec) *compute.ReservationAffinity {
	reservation := spec.Reservation
	if spec.ProvisioningModel == infrav1.FlexStart {
		// Google's default is any reservation, which such a VM cannot use.
		reservation = cmp.Or(reservation, "none")
	}
	switch reservation {
	case "":
		return nil
	case "any":
		return &compute.ReservationAffinity{ConsumeReservationType: "ANY_RESERVATION"}
	case "none":
		return &compute.ReservationAffinity{ConsumeReservationType: "NO_RESERVATION"}
	}
	return &compute.ReservationAffinity{
		ConsumeReservationType: "SPECIFIC_RESERVATION",
		Key:                    "compute.googleapis.com/reservation-name",
		Values:                 []string{reservation},
	}
}
