package machines

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"slices"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	corev1 "k8s.io/api/core/v1"

	"github.com/gceactuator/gce-actuator/pkg/apis/gcpprovider"
	infrav1 "github.com/gceactuator/gce-actuator/pkg/apis/infrastructure/v1alpha1"
)

// Placement is what a GCEMachine takes from the objects around it.
type Placement struct {
	Cluster infrav1.GCEClusterSpec
	// FailureDomain is the Machine's. It overrides the spec's zone, as the contract demands.
	FailureDomain string
	// DefaultZone serves when neither the Machine nor the spec names a zone.
	DefaultZone  string
	ControlPlane bool
}

// Resolve returns the VM that machine asks for in that place, with every fault of it.
// The findings' paths are relative to machine.
func Resolve(machine *infrav1.GCEMachineSpec, place Placement) (*gcpprovider.Spec, gcpprovider.Options, gcpprovider.Findings) {
	spec := &gcpprovider.Spec{}
	copyFields(machine.InstanceSpec, spec)
	place.apply(spec)

	findings := gcpprovider.Validate(spec)
	if machine.Zone != "" && machine.Zone != spec.Zone {
		findings = append(findings, gcpprovider.Finding{Path: "zone", Warning: true, Message: fmt.Sprintf(
			"%.80q is overridden by the Machine's failure domain %.80q; remove one of the two", machine.Zone, spec.Zone)})
	}
	options, faults := gcpprovider.ParseOptions(annotationsOf(machine))
	findings = slices.Concat(findings, faults, gcpprovider.ValidateOptions(spec, options))
	for i := range findings {
		findings[i].Path = fieldOf(findings[i].Path)
	}
	return spec, options, findings
}

func (p Placement) apply(spec *gcpprovider.Spec) {
	spec.Zone = cmp.Or(p.FailureDomain, spec.Zone, p.DefaultZone)
	spec.ProjectID = cmp.Or(spec.ProjectID, p.Cluster.ProjectID)
	if secret := p.Cluster.CredentialsSecret; spec.CredentialsSecret == nil && secret != nil {
		spec.CredentialsSecret = &corev1.LocalObjectReference{Name: secret.Name}
	}
	if len(spec.NetworkInterfaces) == 0 {
		spec.NetworkInterfaces = []*machinev1.GCPNetworkInterface{{}}
	}
	if nic := spec.NetworkInterfaces[0]; nic.Network == "" && nic.Subnetwork == "" {
		shared := p.Cluster.Network
		nic.Network, nic.Subnetwork, nic.ProjectID = shared.Network, shared.Subnetwork, cmp.Or(nic.ProjectID, shared.ProjectID)
	}
	if p.ControlPlane {
		for _, pool := range p.Cluster.ControlPlaneLoadBalancer.TargetPools {
			if !slices.Contains(spec.TargetPools, pool) {
				spec.TargetPools = append(spec.TargetPools, pool)
			}
		}
	}
}

// FromProviderSpec is Resolve's inverse, but for userDataSecret, which a GCEMachine lacks.
func FromProviderSpec(spec *gcpprovider.Spec, options gcpprovider.Options) infrav1.GCEMachineSpec {
	var machine infrav1.GCEMachineSpec
	copyFields(spec, &machine.InstanceSpec)
	setOptions(&machine, options)
	return machine
}

// copyFields relies on the two specs having the same JSON names and types, which a test checks.
func copyFields[From, To any](from From, to *To) {
	text, err := json.Marshal(from)
	if err == nil {
		err = json.Unmarshal(text, to)
	}
	if err != nil {
		panic(fmt.Sprintf("%T and %T have drifted apart: %v", from, to, err))
	}
}

// ClusterID identifies a Cluster in the labels of its VMs. It is a hash because a Cluster's name is
// unique only in its namespace, and the two may not fit in a label. It must never change.
func ClusterID(namespace, name string) string {
	sum := sha256.Sum256([]byte(namespace + "/" + name))
	return hex.EncodeToString(sum[:8])
}
