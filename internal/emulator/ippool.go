package emulator

import (
	"encoding/binary"
	"net/netip"
)

// ipPool hands out the addresses of an IPv4 range, except for the first two and the last two.
type ipPool struct {
	prefix   netip.Prefix
	used     map[netip.Addr]bool
	holders  map[netip.Addr]*vm
	reserved map[netip.Addr]*address
	blocks   blockSet   // Alias ranges hold these addresses.
	next     netip.Addr // Every usable address below it is in use.
}

func newIPPool(prefix netip.Prefix) ipPool {
	return ipPool{
		prefix: prefix, next: prefix.Addr(),
		used: map[netip.Addr]bool{}, holders: map[netip.Addr]*vm{}, reserved: map[netip.Addr]*address{},
	}
}

func (p *ipPool) usable(ip netip.Addr) bool {
	return p.prefix.Contains(ip.Prev().Prev()) && p.prefix.Contains(ip.Next().Next())
}

// take returns the lowest free address, or the zero address if there is none.
func (p *ipPool) take() netip.Addr {
	for ; p.prefix.Contains(p.next); p.next = p.next.Next() {
		if p.claim(p.next) {
			return p.next
		}
	}
	return netip.Addr{}
}

func (p *ipPool) claim(ip netip.Addr) bool {
	if !p.usable(ip) || p.used[ip] || p.blocks.overlaps(netip.PrefixFrom(ip, ip.BitLen())) {
		return false
	}
	p.used[ip] = true
	return true
}

func (p *ipPool) release(ip netip.Addr) {
	if p.used[ip] && ip.Less(p.next) {
		p.next = ip
	}
	delete(p.used, ip)
}

// nextBlock returns the IPv4 range of the same size that follows.
func nextBlock(p netip.Prefix) netip.Prefix {
	ip := p.Addr().As4()
	binary.BigEndian.PutUint32(ip[:], binary.BigEndian.Uint32(ip[:])+1<<(32-p.Bits()))
	return netip.PrefixFrom(netip.AddrFrom4(ip), p.Bits())
}
