package emulator

import (
	"cmp"
	"fmt"
	"net/netip"
	"strings"

	compute "google.golang.org/api/compute/v1"
)

const interfacePrefixLength = 96

func hasIPv6(stackType string) bool { return oneOf(stackType, "IPV4_IPV6", "IPV6_ONLY") }

func (n *subnetwork) ipv6Range() netip.Prefix {
	prefix, _ := netip.ParsePrefix(cmp.Or(n.InternalIpv6Prefix, n.ExternalIpv6Prefix))
	return prefix
}

// checkStack compares an interface's stack type and IPv6 settings with its subnetwork's.
func (s *Server) checkStack(field string, nic *compute.NetworkInterface, n *subnetwork) *Error {
	stack, external := cmp.Or(nic.StackType, "IPV4_ONLY"), n.Ipv6AccessType == "EXTERNAL"
	switch {
	case !hasIPv6(stack) && stack != "IPV4_ONLY":
		return checkEnum(field+".stackType", stack, "IPV4_ONLY", "IPV4_IPV6", "IPV6_ONLY")
	case stack != n.StackType && n.StackType != "IPV4_IPV6":
		return invalid(field+".stackType", stack, "Subnetwork '%s' has the stack type %s.", n.ref, n.StackType)
	case stack == "IPV6_ONLY" && (nic.NetworkIP != "" || len(nic.AccessConfigs)+len(nic.AliasIpRanges) > 0):
		return invalid(field+".stackType", stack, "An IPv6-only interface cannot have IPv4 addresses.")
	case len(nic.Ipv6AccessConfigs) > 0 && (!hasIPv6(stack) || !external):
		return invalid(field+".ipv6AccessConfigs", "", "IPv6 access config is not supported for this network interface.")
	case len(nic.Ipv6AccessConfigs) > 1:
		return invalid(field+".ipv6AccessConfigs", "", "At most one IPv6 access config is supported.")
	case len(nic.AliasIpv6Ranges) > 0 && !hasIPv6(stack), nic.Ipv6Address != "" && (!hasIPv6(stack) || external):
		return invalid(field+".stackType", stack, "The interface has no IPv6 range for these addresses.")
	case !hasIPv6(stack):
		return nil
	}
	nic.Ipv6AccessType = n.Ipv6AccessType
	if external && len(nic.Ipv6AccessConfigs) == 0 && s.config.Facts.ImplicitExternalIPv6 {
		nic.Ipv6AccessConfigs = []*compute.AccessConfig{{}}
	}
	err := checkIPv6Address(field+".ipv6Address", nic.Ipv6Address, n)
	for _, access := range nic.Ipv6AccessConfigs {
		field := field + ".ipv6AccessConfigs[0]"
		access.Kind, access.Type = "compute#accessConfig", cmp.Or(access.Type, "DIRECT_IPV6")
		access.Name, access.NetworkTier = cmp.Or(access.Name, "external-ipv6"), cmp.Or(access.NetworkTier, "PREMIUM")
		err = cmp.Or(err, checkEnum(field+".type", access.Type, "DIRECT_IPV6"),
			checkEnum(field+".networkTier", access.NetworkTier, "PREMIUM"), checkIPv6Address(field+".externalIpv6", access.ExternalIpv6, n))
	}
	return err
}

func checkIPv6Address(field, address string, n *subnetwork) *Error {
	if ip, _ := netip.ParseAddr(address); address != "" && !n.ipv6Range().Contains(ip) {
		return invalid(field, address, "Must be an address within %s.", n.ipv6Range())
	}
	return nil
}

// assignIPv6 gives an interface its /96. An external one shows only in the access config.
func (v *vm) assignIPv6(nic *compute.NetworkInterface, n *subnetwork) *Error {
	address, length := &nic.Ipv6Address, &nic.InternalIpv6PrefixLength
	if len(nic.Ipv6AccessConfigs) > 0 {
		address, length = &nic.Ipv6AccessConfigs[0].ExternalIpv6, &nic.Ipv6AccessConfigs[0].ExternalIpv6PrefixLength
	} else if !hasIPv6(nic.StackType) || nic.Ipv6AccessType != "INTERNAL" {
		return nil
	}
	ip, err := netip.ParseAddr(*address)
	if err != nil {
		ip = ipv6At(n.ipv6Range().String(), 8, v.serial) // Reserved addresses are numbered in the same way.
	}
	block := netip.PrefixFrom(ip, interfacePrefixLength).Masked()
	if n.blocks.overlaps(block) {
		return ipInUse(ip.String())
	}
	v.hold(&n.blocks, block)
	*address, *length = spellOut(block.Addr()), interfacePrefixLength
	return nil
}

// spellOut writes every group of an address, like fd20:0:0:2:0:5:0:0. Google does not shorten a run of zeros.
func spellOut(ip netip.Addr) string {
	bytes, groups := ip.As16(), make([]string, 8)
	for i := range groups {
		groups[i] = fmt.Sprintf("%x", int(bytes[2*i])<<8|int(bytes[2*i+1]))
	}
	return strings.Join(groups, ":")
}
