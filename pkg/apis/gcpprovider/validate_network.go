package gcpprovider

import (
	"net/netip"
	"slices"
	"strings"

	infrav1 "github.com/gceactuator/gce-actuator/pkg/apis/infrastructure/v1alpha1"
)

func (fs *Findings) checkNetworking(spec *Spec) {
	if len(spec.NetworkInterfaces) == 0 {
		fs.Errorf("networkInterfaces", "needs at least one entry, with a network or a subnetwork")
	}
	for i, nic := range spec.NetworkInterfaces {
		path := indexPath("networkInterfaces", i)
		fs.checkProject(path+".projectID", nic.ProjectID)
		fs.checkName(path+".network", nic.Network)
		fs.checkName(path+".subnetwork", nic.Subnetwork)
		fs.checkEnum(path+".nicType", nic.NICType)
		fs.checkStack(path, nic)
		fs.checkAliases(path+".aliasIpRanges", nic.AliasIPRanges, netip.IPv4Unspecified(), "/24")
		fs.checkAliases(path+".aliasIpv6Ranges", nic.AliasIPv6Ranges, netip.IPv6Unspecified(), "/112")
	}
	fs.checkBandwidth(spec)
	if distinct := len(Distinct(spec.Tags)); distinct > maxNetworkTags {
		fs.Errorf("tags", "has %d tags; Google allows at most %d", distinct, maxNetworkTags)
	}
	for i, tag := range spec.Tags {
		fs.requireName(indexPath("tags", i), tag)
	}
	if distinct := len(Distinct(spec.TargetPools)); distinct > maxTargetPools {
		fs.Errorf("targetPools", "has %d pools; use at most %d", distinct, maxTargetPools)
	}
	for i, pool := range spec.TargetPools {
		fs.requireName(indexPath("targetPools", i), pool)
	}
}

func (fs *Findings) checkStack(path string, nic infrav1.NetworkInterface) {
	fs.checkEnum(path+".stackType", nic.StackType)
	if len(nic.IPv6AccessConfigs) > 1 {
		fs.Errorf(path+".ipv6AccessConfigs", "has %d entries; a NIC takes one", len(nic.IPv6AccessConfigs))
	}
	for i, access := range nic.IPv6AccessConfigs {
		fs.checkEnum(indexPath(path+".ipv6AccessConfigs", i)+".networkTier", access.NetworkTier)
	}
	switch nic.StackType {
	case infrav1.IPv6Only:
		if nic.PublicIP || len(nic.AliasIPRanges) > 0 {
			fs.Errorf(path+".stackType", "IPV6_ONLY cannot have publicIP or aliasIpRanges, which are IPv4; remove them, or use IPV4_IPV6")
		}
	case "", "IPV4_ONLY":
		if len(nic.IPv6AccessConfigs)+len(nic.AliasIPv6Ranges) > 0 {
			fs.Errorf(path+".stackType", "must be IPV4_IPV6 or IPV6_ONLY for ipv6AccessConfigs and aliasIpv6Ranges")
		}
	}
}

// checkAliases takes the IP version from zero, which is that version's unspecified address.
func (fs *Findings) checkAliases(path string, aliases []infrav1.AliasIPRange, zero netip.Addr, example string) {
	for i, alias := range aliases {
		at, cidr := indexPath(path, i), alias.IPCIDRRange
		if strings.HasPrefix(cidr, "/") {
			cidr = zero.String() + cidr
		} else if !strings.Contains(cidr, "/") {
			cidr += "/0"
		}
		if prefix, err := netip.ParsePrefix(cidr); err != nil || prefix.Addr().Is4() != zero.Is4() {
			fs.Errorf(at+".ipCidrRange", "%s is not a range of this IP version: use a size like %s, an address or a CIDR",
				quote(alias.IPCIDRRange), example)
		}
		fs.checkName(at+".subnetworkRangeName", alias.SubnetworkRangeName)
	}
}

func (fs *Findings) checkBandwidth(spec *Spec) {
	const path = "networkPerformanceConfig.totalEgressBandwidthTier"
	tier := spec.NetworkPerformanceConfig.TotalEgressBandwidthTier
	fs.checkEnum(path, tier)
	for i, nic := range spec.NetworkInterfaces {
		switch {
		case tier != "TIER_1":
		case nic.NICType == "VIRTIO_NET":
			fs.Errorf(path, "TIER_1 does not work with VIRTIO_NET; set networkInterfaces[%d].nicType to GVNIC", i)
		case nic.NICType == "" && slices.Contains(virtioSeries, seriesOf(spec.MachineType)):
			fs.Warnf(path, "TIER_1 needs gVNIC, which is not the default on %s; set networkInterfaces[%d].nicType to GVNIC",
				seriesOf(spec.MachineType), i)
		}
	}
}
