package translate

import (
	"cmp"

	compute "google.golang.org/api/compute/v1"

	"github.com/gceactuator/gce-actuator/pkg/apis/gcpprovider"
)

func translateInterfaces(in Input) []*compute.NetworkInterface {
	var nics []*compute.NetworkInterface
	for i, wanted := range in.Spec.NetworkInterfaces {
		if wanted == nil {
			continue
		}
		nic := &compute.NetworkInterface{}
		nic.Network, nic.Subnetwork = networkPaths(in, i)
		access, public := &compute.AccessConfig{Type: "ONE_TO_ONE_NAT"}, wanted.PublicIP
		if len(nics) == 0 {
			nic.NetworkIP = in.References.InternalIP
			access.NatIP, access.NetworkTier = in.References.ExternalIP, in.References.ExternalNetworkTier
			public = public || access.NatIP != "" || in.Options.ExternalAddress != gcpprovider.AddressSource{}
		}
		if public {
			nic.AccessConfigs = []*compute.AccessConfig{access}
		}
		nics = append(nics, nic)
	}
	return nics
}

// networkPaths returns the projects/... paths of an interface's network and
// subnetwork, or "" for one that is unset. An interface's own project is the
// host of a Shared VPC.
func networkPaths(in Input, nic int) (network, subnetwork string) {
	if nic >= len(in.Spec.NetworkInterfaces) || in.Spec.NetworkInterfaces[nic] == nil {
		return "", ""
	}
	wanted := in.Spec.NetworkInterfaces[nic]
	host := "projects/" + cmp.Or(wanted.ProjectID, in.Project)
	if wanted.Network != "" {
		network = host + "/global/networks/" + wanted.Network
	}
	if wanted.Subnetwork != "" {
		subnetwork = host + "/regions/" + gcpprovider.Region(in.Spec) + "/subnetworks/" + wanted.Subnetwork
	}
	resolved := in.References.Subnetworks[nic]
	return cmp.Or(resolved.Network, network), cmp.Or(resolved.Subnetwork, subnetwork)
}
