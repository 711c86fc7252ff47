package emulator

import (
	"cmp"
	"net/netip"
	"slices"

	compute "google.golang.org/api/compute/v1"
)

type network struct {
	compute.Network
	stored
	subnets []*subnetwork
	ranges  []netip.Prefix // reserved by global addresses
}

type subnetwork struct {
	compute.Subnetwork
	stored
	network  *network
	ips      ipPool
	reserved map[netip.Addr]*address
	users    users
	busy     bool // an operation on it is running
	assumed  bool // it sprang into being, and nobody has yet said in which network
}

func (s *Server) newNetwork(r ref) *network {
	n := &network{stored: s.newStored(r)}
	n.Network = compute.Network{
		Kind: "compute#network", Id: n.id, Name: r.name, SelfLink: r.link(), CreationTimestamp: s.timestamp(),
		AutoCreateSubnetworks: r.name == "default", ForceSendFields: []string{"AutoCreateSubnetworks"},
	}
	s.networks.add(n)
	return n
}

func (s *Server) referredNetwork(field, link, project string) (*network, *Error) {
	r, err := reference(field, link, project, "networks")
	if err != nil {
		return nil, err
	}
	return referred(s, &s.networks, r, s.newNetwork)
}

// overlap returns a range of the network, outside the given subnetwork, that overlaps this one.
func (n *network) overlap(wanted netip.Prefix, except *subnetwork) (netip.Prefix, bool) {
	taken := slices.Clone(n.ranges)
	for _, subnet := range n.subnets {
		if subnet != except {
			taken = append(taken, subnet.ranges()...)
		}
	}
	if at := slices.IndexFunc(taken, wanted.Overlaps); at >= 0 {
		return taken[at], true
	}
	return netip.Prefix{}, false
}

// freeRange returns the first free block of the given one's size, from that one on.
func (n *network) freeRange(block netip.Prefix) netip.Prefix {
	for range 1 << 16 {
		if _, taken := n.overlap(block, nil); !taken {
			break
		}
		block = nextBlock(block)
	}
	return block
}

func (n *subnetwork) ranges() []netip.Prefix {
	ranges := []netip.Prefix{n.ips.prefix}
	for _, secondary := range n.SecondaryIpRanges {
		prefix, _ := netip.ParsePrefix(secondary.IpCidrRange)
		ranges = append(ranges, prefix)
	}
	return ranges
}

func (n *subnetwork) leaveNetwork() {
	if n.network != nil {
		n.network.subnets = slices.DeleteFunc(n.network.subnets, func(other *subnetwork) bool { return other == n })
	}
}

func (n *subnetwork) join(parent *network) {
	n.leaveNetwork()
	n.network, n.Network, parent.subnets = parent, parent.SelfLink, append(parent.subnets, n)
}

func (s *Server) addSubnetwork(r ref, fields compute.Subnetwork, parent *network, primary netip.Prefix) *subnetwork {
	n := &subnetwork{Subnetwork: fields, stored: s.newStored(r), ips: newIPPool(primary), reserved: map[netip.Addr]*address{}, users: users{}}
	n.Kind, n.Id, n.Name, n.SelfLink, n.Region = "compute#subnetwork", n.id, r.name, r.link(), r.scopeLink()
	n.CreationTimestamp, n.Fingerprint, n.Params = s.timestamp(), s.newFingerprint(), nil
	n.IpCidrRange, n.GatewayAddress = primary.String(), primary.Addr().Next().String()
	n.Purpose, n.StackType = cmp.Or(n.Purpose, "PRIVATE"), cmp.Or(n.StackType, "IPV4_ONLY")
	n.PrivateIpv6GoogleAccess = cmp.Or(n.PrivateIpv6GoogleAccess, "DISABLE_GOOGLE_ACCESS")
	n.ForceSendFields = []string{"PrivateIpGoogleAccess"}
	n.join(parent)
	s.subnetworks.add(n)
	return n
}

// springSubnetwork makes a /16 that holds the wanted address, if there is one.
func (s *Server) springSubnetwork(r ref, parent *network, wantedIP string) *subnetwork {
	block := netip.MustParsePrefix("10.128.0.0/16")
	if ip, err := netip.ParseAddr(wantedIP); err == nil && ip.Is4() {
		block = netip.PrefixFrom(ip, 16).Masked()
	}
	return s.addSubnetwork(r, compute.Subnetwork{}, parent, parent.freeRange(block))
}

// subnetworkFor resolves the network and subnetwork that an interface or address names.
func (s *Server) subnetworkFor(field string, region place, networkLink, subnetLink, wantedIP string) (*subnetwork, *Error) {
	var parent *network
	var err *Error
	if networkLink != "" {
		if parent, err = s.referredNetwork(field+".network", networkLink, region.project); err != nil {
			return nil, err
		}
	}
	r := region.ref("subnetworks", "default")
	if subnetLink != "" {
		if r, err = reference(field+".subnetwork", subnetLink, region.project, "subnetworks"); err != nil {
			return nil, err
		}
		if r.scope != region.scope {
			return nil, invalid(field+".subnetwork", subnetLink, "The subnetwork must be in region %s.", region.region())
		}
	} else if parent != nil {
		// As in an auto mode network, whose subnetworks share its name.
		r.project, r.name = parent.ref.project, parent.Name
	}
	subnet, exists := s.subnetworks.get(r)
	switch {
	case !exists && !s.springs(r):
		return nil, notFound(r)
	case !exists:
		assumed := parent == nil
		if assumed {
			if parent, err = s.referredNetwork(field+".network", "global/networks/default", r.project); err != nil {
				return nil, err
			}
		}
		subnet = s.springSubnetwork(r, parent, wantedIP)
		subnet.assumed = assumed
	case parent != nil && subnet.assumed:
		subnet.join(parent)
		subnet.assumed = false
	case parent != nil && subnet.network != parent:
		return nil, invalid(field+".subnetwork", r, "The subnetwork does not belong to network '%s'.", parent.ref)
	}
	return subnet, nil
}

func (s *Server) insertNetwork(c *call, request *compute.Network) (*operation, *Error) {
	r, err := newName(c, &s.networks)
	if err != nil {
		return nil, err
	}
	n := s.newNetwork(r)
	n.Description, n.AutoCreateSubnetworks, n.RoutingConfig = request.Description, request.AutoCreateSubnetworks, request.RoutingConfig
	return create(s, c, &s.networks, n, nil, nil), nil
}

func (s *Server) getNetwork(c *call) (any, *Error) {
	n, err := referred(s, &s.networks, c.target, s.newNetwork)
	if err != nil {
		return nil, err
	}
	view := n.Network
	for _, subnet := range n.subnets {
		view.Subnetworks = append(view.Subnetworks, subnet.SelfLink)
	}
	return &view, nil
}

// listNetworks leaves out each network's subnetworks.
func (s *Server) listNetworks(c *call) (any, *Error) { return list(s, c, &s.networks, "networkList") }

func (s *Server) deleteNetwork(c *call) (*operation, *Error) {
	return destroy(s, c, &s.networks, func(n *network) *Error {
		if len(n.subnets) > 0 {
			return inUse("network", n.ref, n.subnets[0].SelfLink)
		}
		return nil
	}, nil)
}
