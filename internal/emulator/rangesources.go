package emulator

import (
	"net/netip"
	"regexp"
	"slices"

	compute "google.golang.org/api/compute/v1"
)

// Internal ranges and public delegated prefixes are not served. Any well-formed name of one is taken to exist.

var internalRangePattern = regexp.MustCompile(
	`^(?:(?:https:)?//)?(?:networkconnectivity\.googleapis\.com/(?:v1/)?)?` +
		`(projects/[^/]+/locations/global/internalRanges/` + nameRule + `)$`)

// normalizeInternalRange turns the name of an internal range into the link that Google returns.
func normalizeInternalRange(field string, link *string) *Error {
	parts := internalRangePattern.FindStringSubmatch(*link)
	if parts == nil {
		return invalid(field, *link, "The URL is malformed.")
	}
	*link = "https://networkconnectivity.googleapis.com/v1/" + parts[1]
	return nil
}

// fillFromInternalRanges gives a free /20 to each range of a subnetwork that names an internal range and no addresses.
func fillFromInternalRanges(wanted *compute.Subnetwork, parent *network) *Error {
	var own []netip.Prefix
	note := func(cidr string) {
		prefix, _ := netip.ParsePrefix(cidr)
		own = append(own, prefix)
	}
	note(wanted.IpCidrRange)
	for _, secondary := range wanted.SecondaryIpRanges {
		note(secondary.IpCidrRange)
	}
	fill := func(field string, link, cidr *string) *Error {
		if *link == "" {
			return nil
		}
		if *cidr == "" {
			block := parent.freeRange(netip.MustParsePrefix("10.64.0.0/20"))
			for slices.ContainsFunc(own, block.Overlaps) {
				block = parent.freeRange(nextBlock(block))
			}
			*cidr, own = block.String(), append(own, block)
		}
		return normalizeInternalRange(field+".reservedInternalRange", link)
	}
	if err := fill("resource", &wanted.ReservedInternalRange, &wanted.IpCidrRange); err != nil {
		return err
	}
	for _, secondary := range wanted.SecondaryIpRanges {
		if err := fill("resource.secondaryIpRanges", &secondary.ReservedInternalRange, &secondary.IpCidrRange); err != nil {
			return err
		}
	}
	return nil
}

// reserveFromCollection serves an address that names a public delegated prefix or an internal range.
func (s *Server) reserveFromCollection(a *address, wanted netip.Addr) *Error {
	const field = "resource.ipCollection"
	if a.AddressType == "INTERNAL" && a.ref.scope == global {
		if err := normalizeInternalRange(field, &a.IpCollection); err != nil {
			return err
		}
		return s.reserveRange(a, wanted)
	}
	prefix, err := reference(field, a.IpCollection, a.ref.project, "publicDelegatedPrefixes")
	switch {
	case err != nil:
		return err
	case a.AddressType == "INTERNAL" || prefix.scope != a.ref.scope:
		return invalid(field, a.IpCollection, "A public delegated prefix serves the external addresses of its own region.")
	}
	a.IpCollection = prefix.link()
	pool := &s.externalIPs
	switch {
	case a.IpVersion == "IPV6" && !wanted.IsValid():
		wanted = ipv6At("2001:db8::/32", 4, a.serial)
	case !wanted.IsValid(), pool.reserved[wanted] != nil, pool.holders[wanted] != nil:
		return a.reserveFrom(pool, wanted)
	}
	// The prefix is the user's own, so any address that is free can be chosen.
	pool.claim(wanted)
	a.hold(pool, wanted)
	return nil
}
