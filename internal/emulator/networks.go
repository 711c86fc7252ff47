package emulator

import (
	"net/netip"
	"slices"

	compute "google.golang.org/api/compute/v1"
)

type network struct {
	compute.Network
	stored
	subnets []*subnetwork
	ranges  []netip.Prefix // Global addresses have reserved these.
}

func (s *Server) serveNetworks() {
	s.networks = collection[*network]{
		server:      s,
		autoCreates: true,
		newDefault: func(r ref) *network {
			return s.newNetwork(r, &compute.Network{AutoCreateSubnetworks: r.name == "default"})
		},
		checkDelete: func(n *network) *Error { return checkUnused("network", n.ref, n.Subnetworks) },
	}
	k := &s.networks
	build := func(_ *call, r ref, request *compute.Network) (*network, *Error) {
		return s.newNetwork(r, request), nil
	}
	k.handle("networks", inGlobal+"networks", k.getRoute(), k.listRoute(), insertRoute(k, build), k.deleteRoute())
}

func (s *Server) newNetwork(r ref, request *compute.Network) *network {
	return s.networks.identify(&network{Network: compute.Network{
		Description: request.Description, RoutingConfig: request.RoutingConfig,
		AutoCreateSubnetworks: request.AutoCreateSubnetworks, ForceSendFields: []string{"AutoCreateSubnetworks"},
	}}, r)
}

func (s *Server) lookUpNetwork(field, link, project string) (*network, *Error) {
	r, err := reference(field, link, project, "networks")
	if err != nil {
		return nil, err
	}
	return s.networks.lookUp(r)
}

// overlap returns a range of the network that overlaps the wanted one. It ignores the ranges of except.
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

// freeRange returns the first free block of the same size, starting at the given block.
func (n *network) freeRange(block netip.Prefix) netip.Prefix {
	for range 1 << 16 {
		if _, taken := n.overlap(block, nil); !taken {
			break
		}
		block = nextBlock(block)
	}
	return block
}
