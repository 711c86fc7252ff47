package machines

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"slices"

	"github.com/gceactuator/gce-actuator/pkg/apis/gcpprovider"
	infrav1 "github.com/gceactuator/gce-actuator/pkg/apis/infrastructure/v1alpha1"
)

// Placement is what a GCEMachine's spec takes from its Machine and its cluster.
type Placement struct {
	Cluster infrav1.GCEClusterSpec
	// FailureDomain is the Machine's. It overrides the spec's zone, as Cluster API's contract demands.
	FailureDomain string
	// DefaultZone is used when neither the Machine nor the spec names a zone.
	DefaultZone  string
	ControlPlane bool
}

// Resolve returns the VM that machine asks for in that place, and its faults. Their paths are relative to machine.
func Resolve(machine *infrav1.GCEMachineSpec, place Placement) (*gcpprovider.Spec, gcpprovider.Findings) {
	spec := &gcpprovider.Spec{}
	machine.InstanceSpec.DeepCopyInto(&spec.InstanceSpec)
	place.apply(spec)

	findings := gcpprovider.Normalize(spec)
	if machine.Zone != "" && machine.Zone != spec.Zone {
		findings.Warnf("zone", "%.80q is overridden by the Machine's failure domain %.80q; remove one of the two", machine.Zone, spec.Zone)
	}
	return spec, findings
}

func (p Placement) apply(spec *gcpprovider.Spec) {
	spec.Zone = cmp.Or(p.FailureDomain, spec.Zone, p.DefaultZone)
	spec.ProjectID = cmp.Or(spec.ProjectID, p.Cluster.ProjectID)
	spec.CredentialsSecret = cmp.Or(spec.CredentialsSecret, p.Cluster.CredentialsSecret)
	if len(spec.NetworkInterfaces) == 0 {
		spec.NetworkInterfaces = []infrav1.NetworkInterface{{}}
	}
	if nic := &spec.NetworkInterfaces[0]; nic.Network == "" && nic.Subnetwork == "" {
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

// ClusterID identifies a Cluster in the labels of its VMs, and so must never change. It is a hash because a
// Cluster's name is unique only in its namespace, and the two names together may not fit in a label.
func ClusterID(namespace, name string) string {
	sum := sha256.Sum256([]byte(namespace + "/" + name))
	return hex.EncodeToString(sum[:8])
}
