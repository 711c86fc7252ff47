package translate

import (
	"cmp"

	compute "google.golang.org/api/compute/v1"

	"github.com/gceactuator/gce-actuator/pkg/apis/gcpprovider"
	infrav1 "github.com/gceactuator/gce-actuator/pkg/apis/infrastructure/v1alpha1"
)

func translateInterface(in Input, index int, wanted infrav1.NetworkInterface) *compute.NetworkInterface {
	resolved := in.References.Subnetworks[index]
	nic := &compute.NetworkInterface{
		Network: resolved.Network, Subnetwork: resolved.Subnetwork, NicType: wanted.NICType, StackType: wanted.StackType,
		AliasIpRanges: translateAliases(wanted.AliasIPRanges), AliasIpv6Ranges: translateAliases(wanted.AliasIPv6Ranges),
	}
	for _, access := range wanted.IPv6AccessConfigs {
		nic.Ipv6AccessConfigs = append(nic.Ipv6AccessConfigs, &compute.AccessConfig{
			Name: "external-v6-access-config", Type: "DIRECT_IPV6", NetworkTier: cmp.Or(access.NetworkTier, "PREMIUM"),
		})
	}
	// An interface's own project is the host of a Shared VPC.
	host := "projects/" + cmp.Or(wanted.ProjectID, in.Project)
	if nic.Network == "" && wanted.Network != "" {
		nic.Network = host + "/global/networks/" + wanted.Network
	}
	if nic.Subnetwork == "" && wanted.Subnetwork != "" {
		nic.Subnetwork = host + "/regions/" + gcpprovider.Region(in.Spec) + "/subnetworks/" + wanted.Subnetwork
	}
	// Left to itself, Google would take the default network of the VM's project.
	if nic.Network == "" && nic.Subnetwork == "" && host != "projects/"+in.Project {
		nic.Network = host + "/global/networks/default"
	}

	access, public := &compute.AccessConfig{Type: "ONE_TO_ONE_NAT"}, wanted.PublicIP
	if index == 0 {
		nic.NetworkIP = in.References.InternalIP
		access.NatIP, access.NetworkTier = in.References.ExternalIP, in.References.ExternalNetworkTier
		public = public || access.NatIP != "" || in.Spec.ExternalAddress != nil
	}
	if public {
		nic.AccessConfigs = []*compute.AccessConfig{access}
	}
	return nic
}

func translateAliases(wanted []infrav1.AliasIPRange) (aliases []*compute.AliasIpRange) {
	for _, alias := range wanted {
		aliases = append(aliases, &compute.AliasIpRange{IpCidrRange: alias.IPCIDRRange, SubnetworkRangeName: alias.SubnetworkRangeName})
	}
	return aliases
}
