package v1beta1

import "github.com/gceactuator/gce-actuator/pkg/apis/cnrm"

// Reference points at a network or a subnetwork.
type Reference struct {
	cnrm.Reference `json:",inline"`
	// Kind is implied by the field. If set, it must be that kind: ComputeNetwork or ComputeSubnetwork.
	// +kubebuilder:validation:MaxLength=63
	Kind string `json:"kind,omitempty"`
}
