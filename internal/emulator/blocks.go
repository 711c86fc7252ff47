package emulator

import (
	"net/netip"
	"slices"
)

// blockSet holds ranges of addresses that are in use.
type blockSet []netip.Prefix

func (b blockSet) overlaps(p netip.Prefix) bool { return slices.ContainsFunc(b, p.Overlaps) }

func covers(outer, inner netip.Prefix) bool {
	return outer.Bits() <= inner.Bits() && outer.Contains(inner.Addr())
}

func lastAddress(p netip.Prefix) netip.Addr {
	bytes := p.Addr().AsSlice()
	for bit := p.Bits(); bit < 8*len(bytes); bit++ {
		bytes[bit/8] |= 0x80 >> (bit % 8)
	}
	ip, _ := netip.AddrFromSlice(bytes)
	return ip
}

// firstFree returns the lowest range of that length which lies within another and overlaps none of the set.
func (b blockSet) firstFree(within netip.Prefix, bits int) (netip.Prefix, bool) {
	candidate := netip.PrefixFrom(within.Addr(), bits)
	for _, taken := range slices.SortedFunc(slices.Values(b), func(x, y netip.Prefix) int { return x.Addr().Compare(y.Addr()) }) {
		if taken.Overlaps(candidate) {
			// Of two ranges that overlap, one holds the other, and the next candidate follows the wider.
			wider := netip.PrefixFrom(taken.Addr(), min(bits, taken.Bits()))
			candidate = netip.PrefixFrom(lastAddress(wider).Next(), bits)
		}
	}
	return candidate, covers(within, candidate)
}

// hold adds a range to the set until the VM is gone.
func (v *vm) hold(set *blockSet, block netip.Prefix) {
	*set = append(*set, block)
	v.onRemoval = append(v.onRemoval, func() { *set = without(*set, block) })
}
