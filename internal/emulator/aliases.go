package emulator

import (
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	compute "google.golang.org/api/compute/v1"
)

// alias is one of an interface's alias ranges, and the subnetwork's range from which it comes.
type alias struct {
	*compute.AliasIpRange
	field string
	from  netip.Prefix // It is invalid if the subnetwork has no such range.
}

func (n *subnetwork) secondaryRange(name string) (prefix netip.Prefix) {
	for _, secondary := range n.SecondaryIpRanges {
		if secondary.RangeName == name {
			prefix, _ = netip.ParsePrefix(secondary.IpCidrRange)
		}
	}
	return prefix
}

func aliasesOf(nic *compute.NetworkInterface, n *subnetwork) (aliases []alias) {
	add := func(field string, ranges []*compute.AliasIpRange, primary netip.Prefix) {
		for i, r := range ranges {
			a := alias{r, fmt.Sprintf(".%s[%d]", field, i), primary}
			if r.SubnetworkRangeName != "" {
				if a.from = n.secondaryRange(r.SubnetworkRangeName); a.from.Addr().Is4() != primary.Addr().Is4() {
					a.from = netip.Prefix{}
				}
			}
			aliases = append(aliases, a)
		}
	}
	add("aliasIpRanges", nic.AliasIpRanges, n.ips.prefix)
	add("aliasIpv6Ranges", nic.AliasIpv6Ranges, n.ipv6Range())
	return aliases
}

// parse reads an address, a range or only a size. For a size, it returns the first such range of the subnetwork's.
func (a alias) parse() (block netip.Prefix, sizeOnly bool) {
	if size, ok := strings.CutPrefix(a.IpCidrRange, "/"); ok {
		bits, _ := strconv.Atoi(size)
		return netip.PrefixFrom(a.from.Addr(), bits), true
	}
	if ip, err := netip.ParseAddr(a.IpCidrRange); err == nil {
		return netip.PrefixFrom(ip, ip.BitLen()), false
	}
	block, _ = netip.ParsePrefix(a.IpCidrRange)
	return block, false
}

func checkAliases(nicField string, nic *compute.NetworkInterface, n *subnetwork) *Error {
	for _, a := range aliasesOf(nic, n) {
		switch block, _ := a.parse(); {
		case !a.from.IsValid():
			return invalid(nicField+a.field+".subnetworkRangeName", a.SubnetworkRangeName, "Subnetwork '%s' has no such range.", n.ref)
		case !block.IsValid() || block != block.Masked() || !covers(a.from, block):
			return invalid(nicField+a.field+".ipCidrRange", a.IpCidrRange, "Must be an address, a range or a netmask within %s.", a.from)
		}
	}
	return nil
}

// unavailable returns all that an alias range cannot have: the addresses in use, and the two at each end.
func (p *ipPool) unavailable() blockSet {
	taken := append(slices.Clone(p.blocks), netip.PrefixFrom(p.prefix.Addr(), 31), netip.PrefixFrom(lastAddress(p.prefix), 31).Masked())
	for ip := range p.used {
		taken = append(taken, netip.PrefixFrom(ip, 32))
	}
	return taken
}

// assignAliases takes the ranges, and writes each back in full, as Google does.
func (v *vm) assignAliases(nic *compute.NetworkInterface, n *subnetwork) *Error {
	for _, a := range aliasesOf(nic, n) {
		block, sizeOnly := a.parse()
		set, taken, primary := &n.blocks, n.blocks, a.from == n.ips.prefix
		if primary {
			set, taken = &n.ips.blocks, n.ips.unavailable()
			v.onRemoval = append(v.onRemoval, func() { n.ips.next = n.ips.prefix.Addr() })
		}
		var err *Error
		switch address, found := block.Addr().String(), false; {
		case sizeOnly:
			if block, found = taken.firstFree(a.searchRange(), block.Bits()); !found {
				return ipSpaceExhausted(n.ref)
			}
			v.hold(set, block)
		case primary && block.IsSingleIP():
			err = v.assignIP(&address, &n.ips, n.ref) // It may be a reserved address.
		case taken.overlaps(block):
			err = ipInUse(block.String())
		default:
			v.hold(set, block)
		}
		if err != nil {
			return err
		}
		a.IpCidrRange = block.String()
	}
	return nil
}

// searchRange leaves the lower half of an IPv6 range to interfaces and reserved addresses.
func (a alias) searchRange() netip.Prefix {
	if a.from.Addr().Is4() {
		return a.from
	}
	return netip.PrefixFrom(lastAddress(a.from), a.from.Bits()+1).Masked()
}

// checkRangesKept refuses to remove a secondary range from which a VM has an alias.
func (n *subnetwork) checkRangesKept(wanted *compute.Subnetwork) *Error {
	for _, old := range n.SecondaryIpRanges {
		kept := slices.ContainsFunc(wanted.SecondaryIpRanges, func(r *compute.SubnetworkSecondaryRange) bool {
			return r.RangeName == old.RangeName
		})
		if !kept && n.blocks.overlaps(n.secondaryRange(old.RangeName)) {
			return inUse("subnetwork", n.ref, n.users.links()[0])
		}
	}
	return nil
}

// extendSubnetwork gives an automatically created subnetwork the secondary and IPv6 ranges that an interface asks for.
func (s *Server) extendSubnetwork(n *subnetwork, nic *compute.NetworkInterface) {
	if !n.automatic || n.network.inserted || s.config.Strict {
		return
	}
	for _, r := range nic.AliasIpRanges {
		if name := r.SubnetworkRangeName; namePattern.MatchString(name) && !n.secondaryRange(name).IsValid() {
			block := netip.MustParsePrefix("10.4.0.0/14")
			if wanted, sizeOnly := (alias{AliasIpRange: r}).parse(); !sizeOnly && wanted.Addr().Is4() {
				block = netip.PrefixFrom(wanted.Addr(), block.Bits()).Masked()
			}
			secondary := &compute.SubnetworkSecondaryRange{RangeName: name, IpCidrRange: n.network.freeRange(block).String()}
			n.SecondaryIpRanges = append(n.SecondaryIpRanges, secondary)
			s.syncLocalRoutes(n)
		}
	}
	if hasIPv6(nic.StackType) && !hasIPv6(n.StackType) {
		n.StackType, n.Ipv6AccessType = "IPV4_IPV6", "INTERNAL"
		if len(nic.Ipv6AccessConfigs) > 0 {
			n.Ipv6AccessType = "EXTERNAL"
		}
		_ = normalizeIPv6(&n.Subnetwork, n.serial) // Both fields are valid.
	}
}
