package translate

import (
	"slices"
	"strings"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	compute "google.golang.org/api/compute/v1"

	"github.com/gceactuator/gce-actuator/pkg/apis/gcpprovider"
)

// translateScheduling leaves unset what Google defaults rightly, and fills in
// what has only one legal value, which Google wants spelt out.
func translateScheduling(in Input) *compute.Scheduling {
	spec := in.Spec
	interruptible := gcpprovider.Interruptible(spec)
	scheduling := &compute.Scheduling{
		Preemptible:       spec.Preemptible,
		OnHostMaintenance: strings.ToUpper(string(spec.OnHostMaintenance)),
	}
	if interruptible && !spec.Preemptible {
		scheduling.ProvisioningModel = "SPOT"
	}
	if spec.OnHostMaintenance == "" && (interruptible || usesGPUs(in) || translateConfidentiality(spec) != nil) {
		scheduling.OnHostMaintenance = "TERMINATE"
	}
	if spec.RestartPolicy != "" || interruptible {
		scheduling.AutomaticRestart = new(spec.RestartPolicy == machinev1.RestartPolicyAlways)
	}
	if scheduling.OnHostMaintenance == "" && scheduling.AutomaticRestart == nil {
		return nil
	}
	return scheduling
}

func usesGPUs(in Input) bool {
	switch {
	case len(in.Spec.GPUs) > 0:
		return true
	case in.MachineType != nil:
		return len(in.MachineType.Accelerators) > 0
	}
	return gcpprovider.GuessBuiltInGPUs(in.Spec.MachineType)
}

// translateShielding sends nothing if the spec says nothing: Google then turns
// on vTPM and integrity monitoring where the image can have them. Otherwise it
// sends all three switches, the unset ones as on as the image allows.
func translateShielding(in Input) *compute.ShieldedInstanceConfig {
	wanted := in.Spec.ShieldedInstanceConfig
	if wanted == (machinev1.GCPShieldedInstanceConfig{}) {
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

func switchedOn[Policy ~string](policy Policy, whenUnset bool) bool {
	return policy == "Enabled" || policy == "" && whenUnset
}

func translateConfidentiality(spec *gcpprovider.Spec) *compute.ConfidentialInstanceConfig {
	config := &compute.ConfidentialInstanceConfig{EnableConfidentialCompute: true}
	switch spec.ConfidentialCompute {
	case machinev1.ConfidentialComputePolicyEnabled:
	case machinev1.ConfidentialComputePolicySEV:
		config.ConfidentialInstanceType = "SEV"
	case machinev1.ConfidentialComputePolicySEVSNP:
		config.ConfidentialInstanceType = "SEV_SNP"
	case machinev1.ConfidentialComputePolicyTDX:
		config.ConfidentialInstanceType = "TDX"
	default:
		return nil
	}
	return config
}

func translateReservation(reservation string) *compute.ReservationAffinity {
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
