package attachment

import (
	"cmp"
	"context"

	computev1 "github.com/gceactuator/gce-actuator/pkg/apis/compute/v1beta1"
	"github.com/gceactuator/gce-actuator/pkg/cloud/names"
)

func typeOf(address *computev1.ComputeAddress) string {
	return cmp.Or(address.Spec.AddressType, externalType)
}

// incompatibility says why the machine's first interface cannot have the address, or returns "". An error means that
// this is not known yet.
func (q *request) incompatibility(ctx context.Context, address *computev1.ComputeAddress, addressType string) (string, error) {
	// An address that was acquired may have values that its spec leaves out.
	spec, purpose := address.Spec, cmp.Or(address.Status.ObservedState.Purpose, address.Spec.Purpose)
	project := names.Segment(names.Path(address.Status.SelfLink), "projects")
	switch {
	case typeOf(address) != addressType:
		return "it is not " + addressType, nil
	case spec.Location != q.region:
		return "it is in " + spec.Location + ", and the machine in " + q.region, nil
	case spec.IPVersion == "IPV6":
		return "it is IPv6", nil
	case purpose != "" && purpose != "GCE_ENDPOINT":
		return "its purpose is " + purpose, nil
	case project != "" && project != q.machine.Project:
		return "it is in project " + project + ", and the machine in " + q.machine.Project, nil
	}
	if why, err := q.endpointConflict(ctx, address); why != "" || err != nil || addressType == externalType {
		return why, err
	}
	return q.networkMismatch(ctx, address)
}
