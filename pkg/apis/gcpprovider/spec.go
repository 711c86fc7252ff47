// Package gcpprovider decodes and validates the provider spec of a Machine and
// the annotations that extend it. The controller, the admission webhook and
// gcectl all judge a manifest with these functions, which are pure.
//
// Only what is impossible in itself is an error. Whatever depends on Google's
// catalogue is at most a warning, because the catalogue outgrows any table.
package gcpprovider

import (
	"strings"

	machinev1 "github.com/openshift/api/machine/v1beta1"
)

// Spec is the value of a Machine's spec.providerSpec.
type Spec = machinev1.GCPMachineProviderSpec

// Interruptible reports whether Google may take the VM back at any time.
func Interruptible(spec *Spec) bool {
	return spec.Preemptible || isSpot(spec)
}

func isSpot(spec *Spec) bool {
	return spec.ProvisioningModel != nil && *spec.ProvisioningModel == machinev1.GCPSpotInstance
}

func isConfidential(spec *Spec) bool {
	return spec.ConfidentialCompute != "" && spec.ConfidentialCompute != machinev1.ConfidentialComputePolicyDisabled
}

// Region returns the spec's region or, if that is unset, the region of its zone.
func Region(spec *Spec) string {
	if spec.Region != "" {
		return spec.Region
	}
	return regionOf(spec.Zone)
}

func regionOf(zone string) string {
	return zone[:max(strings.LastIndexByte(zone, '-'), 0)]
}
