package emulator

import (
	"cmp"
	"encoding/binary"
	"net/netip"

	compute "google.golang.org/api/compute/v1"
)

type address struct {
	compute.Address
	stored
	releases []func()
}

func (a *address) release() {
	for _, release := range a.releases {
		release()
	}
}

func (s *Server) insertAddress(c *call, request *compute.Address) (*operation, *Error) {
	r, err := newName(c, &s.addresses)
	if err = cmp.Or(err, checkLabels("resource.labels", request.Labels)); err != nil {
		return nil, err
	}
	// Google reads PREMIUM back for such an address, but refuses it in the request.
	if request.AddressType == "INTERNAL" && request.NetworkTier != "" && r.scope != global {
		return nil, invalid("resource.networkTier", request.NetworkTier, "An address with type INTERNAL cannot have a network tier.")
	}
	a := &address{Address: *request, stored: s.newStored(r)}
	a.Kind, a.Id, a.SelfLink, a.CreationTimestamp = "compute#address", a.id, r.link(), s.timestamp()
	a.AddressType, a.NetworkTier = cmp.Or(a.AddressType, "EXTERNAL"), cmp.Or(a.NetworkTier, "PREMIUM")
	a.Status, a.Users, a.Region, a.ForceSendFields = "RESERVING", nil, "", []string{"Description"}
	if r.scope != global {
		a.Region = r.scopeLink()
	}
	if r.scope == global || s.config.Facts.DropRegionalAddressLabels {
		a.Labels = nil
	}
	a.LabelFingerprint = labelFingerprint(a.Labels)
	if err := s.reserve(a); err != nil {
		return nil, err
	}
	s.addresses.add(a)
	s.addresses.index(a, labelKeys(a.Labels))
	return create(s, c, &s.addresses, a, func() {
		if a.Status == "RESERVING" {
			a.Status = "RESERVED"
		}
	}, a.release), nil
}

func (s *Server) reserve(a *address) *Error {
	wanted, malformed := netip.ParseAddr(a.Address.Address)
	isGlobal, internal := a.ref.scope == global, a.AddressType == "INTERNAL"
	switch {
	case malformed != nil && a.Address.Address != "":
		return invalid("resource.address", a.Address.Address, "Must be a valid IP address.")
	case a.NetworkTier != "PREMIUM" && isGlobal:
		return invalid("resource.networkTier", a.NetworkTier, "Global addresses are always in the PREMIUM tier.")
	case a.Network != "" && a.Subnetwork != "":
		return invalid("resource.network", a.Network, "Only one of network and subnetwork can be specified.")
	case !internal && (a.Network != "" || !oneOf(a.Purpose, "", "NAT_AUTO")):
		return invalid("resource.addressType", a.AddressType, "A network or this purpose needs address type INTERNAL.")
	case !internal && a.Subnetwork != "" && (isGlobal || a.IpVersion != "IPV6"):
		return invalid("resource.subnetwork", a.Subnetwork, "Subnetwork cannot be specified for an address with type EXTERNAL.")
	case internal && isGlobal != oneOf(a.Purpose, "VPC_PEERING", "PRIVATE_SERVICE_CONNECT"):
		return invalid("resource.purpose", a.Purpose, "VPC_PEERING and PRIVATE_SERVICE_CONNECT are the purposes of global internal addresses, and only of those.")
	case internal && (isGlobal || a.Purpose == "IPSEC_INTERCONNECT"):
		return s.reserveRange(a, wanted)
	case a.Network != "":
		return invalid("resource.network", a.Network, "An address with this purpose takes a subnetwork, not a network.")
	case a.IpVersion == "IPV6":
		return s.reserveIPv6(a)
	case a.PrefixLength != 0 && a.Purpose != "SERVERLESS":
		return invalid("resource.prefixLength", a.PrefixLength, "An address with this purpose is not a range.")
	case !internal:
		return s.reserveFrom(a, &s.externalIPs, s.reserved, wanted)
	}
	a.Purpose = cmp.Or(a.Purpose, "GCE_ENDPOINT")
	subnet, err := s.subnetworkOf(a)
	if err != nil {
		return err
	}
	if err := s.reserveFrom(a, &subnet.ips, subnet.reserved, wanted); err != nil {
		return err
	}
	a.releases = append(a.releases, subnet.users.add(a.SelfLink))
	return nil
}

func (s *Server) subnetworkOf(a *address) (*subnetwork, *Error) {
	subnet, err := s.subnetworkFor("resource", a.ref.place, "", a.Subnetwork, a.Address.Address)
	switch {
	case err != nil:
		return nil, err
	case subnet.busy:
		return nil, notReady(subnet.ref)
	case subnet.Purpose != "PRIVATE":
		return nil, invalid("resource.subnetwork", a.Subnetwork, "A subnetwork with purpose %s cannot hold addresses.", subnet.Purpose)
	}
	a.Subnetwork = subnet.SelfLink
	return subnet, nil
}

// reserveFrom takes a free address, or promotes the ephemeral one of a VM.
func (s *Server) reserveFrom(a *address, pool *ipPool, reserved map[netip.Addr]*address, ip netip.Addr) *Error {
	switch {
	case !ip.IsValid():
		var ok bool
		if ip, ok = pool.take(); !ok {
			return ipSpaceExhausted(a.ref)
		}
	case reserved[ip] != nil:
		return invalid("resource.address", ip, "Specified IP address is already reserved.")
	case pool.holders[ip] != nil && (a.AddressType == "INTERNAL" || pool.holders[ip].ref.regional() == a.ref.place):
		a.Status, a.Users = "IN_USE", []string{pool.holders[ip].SelfLink}
	case a.AddressType == "EXTERNAL":
		return invalid("resource.address", ip, "Specified IP address is not allocated to the project or does not belong to the specified scope.")
	case !pool.claim(ip):
		return invalid("resource.address", ip, "Requested internal IP is outside the subnetwork's usable range.")
	}
	a.Address.Address, reserved[ip] = ip.String(), a
	a.releases = append(a.releases, func() {
		if delete(reserved, ip); len(a.Users) == 0 {
			pool.release(ip)
		}
	})
	return nil
}

func (s *Server) reserveRange(a *address, start netip.Addr) *Error {
	bits := int(a.PrefixLength)
	switch single := a.Purpose == "PRIVATE_SERVICE_CONNECT"; {
	case a.Network == "":
		return required("resource.network")
	case single && !start.IsValid():
		return required("resource.address")
	case single:
		bits = 32
	case bits < 8 || bits > 30:
		return invalid("resource.prefixLength", bits, "A range with purpose %s needs a prefix length between 8 and 30.", a.Purpose)
	}
	parent, err := s.referredNetwork("resource.network", a.Network, a.ref.project)
	if err != nil {
		return err
	}
	block := netip.PrefixFrom(start, bits)
	if !start.IsValid() {
		block = parent.freeRange(netip.PrefixFrom(netip.MustParseAddr("10.64.0.0"), bits).Masked())
	}
	if block != block.Masked() || !block.Addr().Is4() {
		return invalid("resource.address", start, "It is not the first address of an IPv4 range of that length.")
	}
	if other, taken := parent.overlap(block, nil); taken {
		return invalid("resource.address", block.Addr(), "The range overlaps with %s in the network.", other)
	}
	a.Address.Address, a.Network, parent.ranges = block.Addr().String(), parent.SelfLink, append(parent.ranges, block)
	a.releases = append(a.releases, func() { parent.ranges = without(parent.ranges, block) })
	return nil
}

// ipv6At puts a number into four bytes of a prefix's address.
func ipv6At(prefix string, offset int, number uint64) netip.Addr {
	ip := netip.MustParsePrefix(prefix).Addr().As16()
	binary.BigEndian.PutUint32(ip[offset:], uint32(number))
	return netip.AddrFrom16(ip)
}

func (s *Server) reserveIPv6(a *address) *Error {
	if a.ref.scope == global {
		a.Address.Address = ipv6At("2001:db8::/32", 4, a.serial).String()
		return nil
	}
	if a.Subnetwork == "" {
		return required("resource.subnetwork")
	}
	if a.AddressType == "EXTERNAL" && a.Ipv6EndpointType == "" {
		return required("resource.ipv6EndpointType")
	}
	subnet, err := s.subnetworkOf(a)
	if err != nil {
		return err
	}
	prefix := cmp.Or(subnet.InternalIpv6Prefix, subnet.ExternalIpv6Prefix)
	if subnet.Ipv6AccessType != a.AddressType || prefix == "" {
		return invalid("resource.subnetwork", a.Subnetwork, "The subnetwork has no %s IPv6 range.", a.AddressType)
	}
	if a.AddressType == "INTERNAL" {
		a.Purpose = cmp.Or(a.Purpose, "GCE_ENDPOINT")
	}
	a.Address.Address, a.PrefixLength = cmp.Or(a.Address.Address, ipv6At(prefix, 8, a.serial).String()), 96
	a.releases = append(a.releases, subnet.users.add(a.SelfLink))
	return nil
}

func (s *Server) getAddress(c *call) (any, *Error)    { return s.addresses.find(c.target) }
func (s *Server) listAddresses(c *call) (any, *Error) { return list(s, c, &s.addresses, "addressList") }

func (s *Server) aggregateAddresses(c *call) (any, *Error) {
	type scoped struct {
		Items   []*address   `json:"addresses"`
		Warning *listWarning `json:"warning"`
	}
	return aggregatedList(s, c, &s.addresses, "addressAggregatedList", func(items []*address, w *listWarning) scoped { return scoped{items, w} })
}

func (s *Server) deleteAddress(c *call) (*operation, *Error) {
	return destroy(s, c, &s.addresses, func(a *address) *Error {
		switch {
		case a.Status == "RESERVING":
			return notReady(a.ref)
		case len(a.Users) > 0 && s.config.Facts.RefuseDeletingUsedAddresses:
			return inUse("address", a.ref, a.Users[0])
		}
		return nil
	}, (*address).release)
}

// setAddressLabels also serves global addresses, whose request has the same fields.
func (s *Server) setAddressLabels(c *call, request *compute.RegionSetLabelsRequest) (*operation, *Error) {
	a, err := s.addresses.find(c.target)
	if err != nil {
		return nil, err
	}
	if err := cmp.Or(checkLabels("labels", request.Labels), checkFingerprint("Labels", request.LabelFingerprint, a.LabelFingerprint)); err != nil {
		return nil, err
	}
	return s.begin(c, work{verb: "setLabels", target: &a.stored, atOnce: true, commit: func() *Error {
		a.Labels, a.LabelFingerprint = request.Labels, labelFingerprint(request.Labels)
		s.addresses.index(a, labelKeys(a.Labels))
		return nil
	}}), nil
}
