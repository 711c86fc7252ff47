package emulator

import (
	"cmp"
	"fmt"
	"math/bits"
	"slices"

	compute "google.golang.org/api/compute/v1"
)

type router struct {
	compute.Router
	stored
}

const (
	natAllRanges     = "ALL_SUBNETWORKS_ALL_IP_RANGES"
	natPrimaryRanges = "ALL_SUBNETWORKS_ALL_PRIMARY_IP_RANGES"
	natListed        = "LIST_OF_SUBNETWORKS"

	maxRoutersPerRegion = 5 // It counts per network.
)

func (s *Server) serveRouters() {
	k := &s.routers
	*k = collection[*router]{
		server: s,
		uses: func(r *router) []string {
			links := []string{r.Network}
			for _, nat := range r.Nats {
				links = append(links, nat.NatIps...)
				for _, subnet := range nat.Subnetworks {
					links = append(links, subnet.Name)
				}
			}
			return links
		},
		describe: func(c *call) {
			if sent, ok := c.body.(*compute.Router); ok {
				if r, exists := k.get(c.target); exists {
					sent = &r.Router
				}
				c.requireOnLinks(updateNetworkPolicy, sent.Network)
			}
		},
		checkDelete: (*router).checkSettled,
	}
	d := schema[*router, compute.Router]{collection: k, normalize: s.normalizeRouter, immutable: []string{"network"}}
	k.handle("routers", inRegion+"routers", k.getRoute(), k.listRoute(), k.aggregatedListRoute(),
		d.insertRoute(), d.changeRoute("patch"), d.changeRoute("update"), k.deleteRoute())
}

// Routers returns the routers, with their NAT gateways.
func (s *Server) Routers(project string) []*compute.Router {
	return copies[compute.Router](&s.routers, project)
}

func (s *Server) normalizeRouter(r ref, wanted *compute.Router, old *router) *Error {
	parent, err := s.networks.resolveIn("resource.network", &wanted.Network, place{r.project, global}, "networks")
	if err != nil {
		return err
	}
	alwaysSend(&wanted.ForceSendFields, "Description", "EncryptedInterconnectRouter")
	var gateways []*compute.RouterNat
	neighbours := 0
	for _, other := range s.routers.all(r.project) {
		if other != old && other.ref.place == r.place && other.Network == wanted.Network {
			gateways, neighbours = append(gateways, other.Nats...), neighbours+1
		}
	}
	if neighbours >= maxRoutersPerRegion {
		return badRequest("A network can have at most %d routers in a region.", maxRoutersPerRegion)
	}
	for i, nat := range wanted.Nats {
		field := fmt.Sprintf("resource.nats[%d]", i)
		if slices.ContainsFunc(wanted.Nats[:i], func(other *compute.RouterNat) bool { return other.Name == nat.Name }) {
			return invalid(field+".name", nat.Name, "The names of a router's NATs must be distinct.")
		}
		err := cmp.Or(checkName(field+".name", nat.Name), s.normalizeNATAddresses(field, r, nat),
			s.normalizeNATSources(field, r, nat, parent), checkNATPorts(field, nat))
		if err != nil {
			return err
		}
		for _, other := range gateways {
			if natsOverlap(nat, other) {
				return invalid(field+".sourceSubnetworkIpRangesToNat", nat.SourceSubnetworkIpRangesToNat,
					"The NAT '%s' of this network and region has option %s, and the two cannot serve the same ranges.",
					other.Name, other.SourceSubnetworkIpRangesToNat)
			}
		}
		gateways = append(gateways, nat)
		setNATDefaults(nat)
	}
	return nil
}

func setNATDefaults(nat *compute.RouterNat) {
	nat.Type, nat.EffectiveTcpTimeWaitTimeoutSec = cmp.Or(nat.Type, "PUBLIC"), cmp.Or(nat.TcpTimeWaitTimeoutSec, 120)
	if nat.NatIpAllocateOption == "AUTO_ONLY" {
		nat.AutoNetworkTier = cmp.Or(nat.AutoNetworkTier, "PREMIUM")
	}
	if len(nat.EndpointTypes) == 0 {
		nat.EndpointTypes = []string{"ENDPOINT_TYPE_VM"}
	}
}

func (s *Server) normalizeNATAddresses(field string, r ref, nat *compute.RouterNat) *Error {
	if nat.Type == "PRIVATE" {
		return notImplemented("Private NAT")
	}
	if err := checkEnum(field+".natIpAllocateOption", nat.NatIpAllocateOption, "AUTO_ONLY", "MANUAL_ONLY"); err != nil {
		return err
	}
	if nat.NatIpAllocateOption == "MANUAL_ONLY" != (len(nat.NatIps) > 0) {
		return invalid(field+".natIps", nat.NatIps, "MANUAL_ONLY needs addresses, and AUTO_ONLY takes none.")
	}
	for i := range nat.NatIps {
		field := fmt.Sprintf("%s.natIps[%d]", field, i)
		a, err := s.addresses.resolveIn(field, &nat.NatIps[i], r.place, "addresses")
		if err != nil {
			return err
		}
		if a.AddressType != "EXTERNAL" || len(a.Users) > 0 {
			return invalid(field, a.SelfLink, "Must be an external address that is not in use.")
		}
	}
	return nil
}

func (s *Server) normalizeNATSources(field string, r ref, nat *compute.RouterNat, parent *network) *Error {
	option := nat.SourceSubnetworkIpRangesToNat
	if err := checkEnum(field+".sourceSubnetworkIpRangesToNat", option, natAllRanges, natPrimaryRanges, natListed); err != nil {
		return err
	}
	if option == natListed != (len(nat.Subnetworks) > 0) {
		return invalid(field+".subnetworks", "", "%s needs subnetworks, and no other option takes any.", natListed)
	}
	for i, source := range nat.Subnetworks {
		field := fmt.Sprintf("%s.subnetworks[%d]", field, i)
		subnet, err := s.subnetworks.resolveIn(field+".name", &source.Name, r.place, "subnetworks")
		if err != nil {
			return err
		}
		if len(source.SourceIpRangesToNat) == 0 {
			source.SourceIpRangesToNat = []string{"ALL_IP_RANGES"}
		}
		switch options := source.SourceIpRangesToNat; {
		case subnet.network != parent:
			return invalid(field+".name", source.Name, "The subnetwork is not in the router's network.")
		case subnet.Purpose != "PRIVATE":
			return invalid(field+".name", source.Name, "A NAT for VMs cannot serve a subnetwork with purpose %s.", subnet.Purpose)
		case len(options) > 1 && slices.Contains(options, "ALL_IP_RANGES"):
			return invalid(field+".sourceIpRangesToNat", options, "ALL_IP_RANGES cannot be combined with other options.")
		case slices.Contains(options, "LIST_OF_SECONDARY_IP_RANGES") != (len(source.SecondaryIpRangeNames) > 0):
			return invalid(field+".secondaryIpRangeNames", source.SecondaryIpRangeNames,
				"LIST_OF_SECONDARY_IP_RANGES needs names, and no other option takes any.")
		}
		for _, name := range source.SecondaryIpRangeNames {
			named := func(r *compute.SubnetworkSecondaryRange) bool { return r.RangeName == name }
			if !slices.ContainsFunc(subnet.SecondaryIpRanges, named) {
				return invalid(field+".secondaryIpRangeNames", name, "The subnetwork has no such secondary range.")
			}
		}
	}
	return nil
}

// natsOverlap reports whether two gateways of one network and region would serve the same range.
func natsOverlap(a, b *compute.RouterNat) bool {
	whole := func(s *compute.RouterNatSubnetworkToNat) bool {
		return slices.Contains(s.SourceIpRangesToNat, "ALL_IP_RANGES")
	}
	primary := func(s *compute.RouterNatSubnetworkToNat) bool {
		return whole(s) || slices.Contains(s.SourceIpRangesToNat, "PRIMARY_IP_RANGE")
	}
	if b.SourceSubnetworkIpRangesToNat != natListed {
		a, b = b, a
	}
	switch a.SourceSubnetworkIpRangesToNat {
	case natAllRanges:
		return true
	case natPrimaryRanges:
		return b.SourceSubnetworkIpRangesToNat != natListed || slices.ContainsFunc(b.Subnetworks, primary)
	}
	for _, x := range a.Subnetworks {
		for _, y := range b.Subnetworks {
			shared := slices.ContainsFunc(x.SecondaryIpRangeNames, func(n string) bool { return oneOf(n, y.SecondaryIpRangeNames...) })
			if x.Name == y.Name && (whole(x) || whole(y) || primary(x) && primary(y) || shared) {
				return true
			}
		}
	}
	return false
}

func checkNATPorts(field string, nat *compute.RouterNat) *Error {
	isPowerOfTwo := func(n int64) bool { return bits.OnesCount64(uint64(n)) == 1 }
	switch least, most := cmp.Or(nat.MinPortsPerVm, 32), cmp.Or(nat.MaxPortsPerVm, 65536); {
	case !nat.EnableDynamicPortAllocation:
		return checkBetween(field+".minPortsPerVm", least, 2, 65536)
	case nat.EnableEndpointIndependentMapping:
		return invalid(field+".enableEndpointIndependentMapping", true, "It cannot be combined with dynamic port allocation.")
	case least < 32 || !isPowerOfTwo(least):
		return invalid(field+".minPortsPerVm", least, "With dynamic port allocation it must be a power of two, and at least 32.")
	case most <= cmp.Or(nat.MinPortsPerVm, 64) || most > 65536 || !isPowerOfTwo(most):
		return invalid(field+".maxPortsPerVm", most, "Must be a power of two that is greater than minPortsPerVm, and at most 65536.")
	}
	return nil
}
