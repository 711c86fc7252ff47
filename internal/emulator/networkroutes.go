package emulator

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"

	compute "google.golang.org/api/compute/v1"
)

// networkRoute is a route of a network, as opposed to a route of the API.
type networkRoute struct {
	compute.Route
	stored
	// madeFor is the network or subnetwork for which Google made the route, and with which it goes.
	madeFor *stored
}

const internetGateway = "default-internet-gateway"

func (s *Server) serveNetworkRoutes() {
	k := &s.networkRoutes
	*k = collection[*networkRoute]{
		server: s,
		uses: func(r *networkRoute) []string {
			if r.generated {
				return nil
			}
			return []string{r.Network, r.NextHopIlb}
		},
		describe: func(c *call) {
			if sent, ok := c.body.(*compute.Route); ok {
				c.requireOnLinks(updateNetworkPolicy, sent.Network)
			} else if r, ok := k.get(c.target); ok && c.Write {
				c.requireOnLinks(updateNetworkPolicy, r.Network)
			}
		},
		checkDelete: func(r *networkRoute) *Error {
			if r.NextHopNetwork != "" {
				return badRequest("The local route cannot be deleted.")
			}
			return r.checkSettled()
		},
	}
	d := schema[*networkRoute, compute.Route]{collection: k, normalize: s.normalizeRoute}
	k.handle("routes", inGlobal+"routes", k.getRoute(), k.listRoute(), d.insertRoute(), k.deleteRoute())
}

// Routes returns the routes, including those that Google makes for each network and subnetwork.
func (s *Server) Routes(project string) []*compute.Route {
	return copies[compute.Route](&s.networkRoutes, project)
}

func (s *Server) normalizeRoute(r ref, wanted *compute.Route, _ *networkRoute) *Error {
	parent, err := s.networks.resolveIn("resource.network", &wanted.Network, r.place, "networks")
	if err != nil {
		return err
	}
	destination, malformed := netip.ParsePrefix(wanted.DestRange)
	if malformed != nil || destination != destination.Masked() {
		return invalid("resource.destRange", wanted.DestRange, "Must be a CIDR address range.")
	}
	for _, subnet := range parent.subnets {
		for _, local := range subnet.ranges() {
			if local.Overlaps(destination) && local.Bits() <= destination.Bits() {
				return invalid("resource.destRange", destination, "%s hides the address space of the network (%s).", destination, local)
			}
		}
	}
	wanted.Priority, wanted.Warnings = orDefault(wanted.Priority, wanted.ForceSendFields, "Priority", 1000), nil
	return cmp.Or(checkBetween("resource.priority", wanted.Priority, 0, 65535), checkNames("resource.tags", wanted.Tags),
		s.normalizeNextHop(r, wanted))
}

func (s *Server) normalizeNextHop(r ref, wanted *compute.Route) *Error {
	switch {
	case wanted.NextHopVpnTunnel != "":
		return notImplemented("VPN tunnels")
	case wanted.NextHopNetwork != "",
		count(wanted.NextHopGateway != "", wanted.NextHopInstance != "", wanted.NextHopIp != "", wanted.NextHopIlb != "") != 1:
		return invalid("resource", "", "A route needs exactly one next hop: a gateway, an instance, an IP address or a load balancer.")
	case wanted.NextHopGateway != "":
		gateway, err := reference("resource.nextHopGateway", wanted.NextHopGateway, r.project, "gateways")
		if err == nil && gateway.name != internetGateway {
			return notFound(gateway)
		}
		wanted.NextHopGateway = gateway.link()
		return err
	case wanted.NextHopInstance != "":
		v, err := s.instances.resolve("resource.nextHopInstance", &wanted.NextHopInstance, r.project, "instances")
		if err != nil {
			return err
		}
		if !slices.ContainsFunc(v.NetworkInterfaces, func(nic *compute.NetworkInterface) bool { return nic.Network == wanted.Network }) {
			return invalid("resource.nextHopInstance", wanted.NextHopInstance, "The instance has no interface in the route's network.")
		}
		if !v.CanIpForward {
			wanted.Warnings = []*compute.RouteWarnings{{Code: "NEXT_HOP_CANNOT_IP_FORWARD",
				Message: fmt.Sprintf("Next hop instance '%s' cannot forward ip traffic.", v.SelfLink)}}
		}
	case wanted.NextHopIp != "":
		if _, err := netip.ParseAddr(wanted.NextHopIp); err != nil {
			return invalid("resource.nextHopIp", wanted.NextHopIp, "Must be a valid IP address.")
		}
	default:
		if _, err := netip.ParseAddr(wanted.NextHopIlb); err != nil {
			_, err := s.forwardingRules.resolve("resource.nextHopIlb", &wanted.NextHopIlb, r.project, "forwardingRules")
			return err
		}
	}
	return nil
}

// generateRoute adds a route that Google makes by itself. It has serials of its own, so that it shifts no other resource's id.
func (s *Server) generateRoute(prefix string, madeFor *stored, fields compute.Route) {
	s.generatedRoutes++
	serial := 1<<48 + s.generatedRoutes
	id := idFor(serial)
	r := place{madeFor.ref.project, global}.ref("routes", fmt.Sprintf("%s%016x", prefix, id))
	item := &networkRoute{Route: fields, madeFor: madeFor, stored: stored{ref: r, id: id, serial: serial, generated: true}}
	item.ForceSendFields = []string{"Priority"}
	setCommonFields(item, s.timestamp())
	s.networkRoutes.add(item)
}

func (s *Server) addInternetRoute(n *network) {
	s.generateRoute("default-route-", &n.stored, compute.Route{
		Description: "Default route to the Internet.", Network: n.SelfLink, DestRange: "0.0.0.0/0", Priority: 1000,
		NextHopGateway: n.ref.ref("gateways", internetGateway).link(),
	})
}

// syncLocalRoutes gives each range of a subnetwork its route.
func (s *Server) syncLocalRoutes(n *subnetwork) {
	s.dropGeneratedRoutes(&n.stored)
	for _, local := range n.ranges() {
		s.generateRoute("default-route-r-", &n.stored, compute.Route{
			Description: "Default local route to the subnetwork " + local.String() + ".",
			Network:     n.Network, DestRange: local.String(), NextHopNetwork: n.Network,
		})
	}
}

func (s *Server) dropGeneratedRoutes(madeFor *stored) {
	for _, r := range s.networkRoutes.all(madeFor.ref.project) {
		if r.madeFor == madeFor {
			s.networkRoutes.remove(r)
		}
	}
}
