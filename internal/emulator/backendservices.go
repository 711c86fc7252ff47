package emulator

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	compute "google.golang.org/api/compute/v1"
)

type backendService struct {
	compute.BackendService
	stored
	// seeded means that no call inserted it. It stands for a complete service, though it has no health check or network.
	seeded bool
}

func (s *Server) serveBackendServices() {
	k := &s.backendServices
	d := schema[*backendService, compute.BackendService]{
		collection: k, normalize: s.normalizeBackendService, immutable: []string{"loadBalancingScheme", "network"},
		checkFingerprint: func(sent *compute.BackendService, old *backendService) *Error {
			return checkFingerprint("Backend service", sent.Fingerprint, old.Fingerprint)
		},
	}
	*k = collection[*backendService]{
		server:      s,
		autoCreates: s.awaitsBackendService,
		newDefault: func(r ref) *backendService {
			fields := &compute.BackendService{LoadBalancingScheme: "INTERNAL", Protocol: "TCP"}
			if r.scope == global {
				fields.LoadBalancingScheme = "EXTERNAL"
			}
			setBackendServiceDefaults(r, fields)
			b := d.create(r, fields)
			b.seeded = true
			return b
		},
		uses: func(b *backendService) []string {
			links := append([]string{b.Network}, b.HealthChecks...)
			for _, backend := range b.Backends {
				links = append(links, backend.Group)
			}
			return links
		},
		describe:    requireForBackendService,
		checkDelete: func(b *backendService) *Error { return s.checkDeletable("backend_service", &b.stored) },
	}
	routes := []route{
		k.getRoute(), k.listRoute(), d.insertRoute(), d.changeRoute("patch"), d.changeRoute("update"), k.deleteRoute(),
		methodRoute(k, "getHealth", s.getBackendHealth).readOnly(),
	}
	k.handle("regionBackendServices", inRegion+"backendServices", routes...)
	k.handle("backendServices", inGlobal+"backendServices", append(routes, k.aggregatedListRoute())...)
}

// BackendServices returns the global and regional backend services.
func (s *Server) BackendServices(project string) []*compute.BackendService {
	return copies[compute.BackendService](&s.backendServices, project)
}

// awaitsBackendService reports whether the region has a group of VMs that is no backend yet. Only then is a missing service
// taken for one that an installer would have made. A client that looks before it inserts its own must get a 404.
func (s *Server) awaitsBackendService(r ref) bool {
	return slices.ContainsFunc(s.instanceGroups.all(r.project), func(g *instanceGroup) bool {
		return g.ref.regional() == r.place && len(g.members) > 0 && !s.isBalanced(g)
	})
}

func requireForBackendService(c *call) {
	sent, ok := c.body.(*compute.BackendService)
	if !ok {
		return
	}
	for _, link := range sent.HealthChecks {
		c.requireByScope(link, "compute.healthChecks.useReadOnly", "compute.regionHealthChecks.useReadOnly")
	}
	// Google's audit-log reference lists this permission for insert and update, but not for patch.
	for _, backend := range sent.Backends {
		if !strings.HasSuffix(c.Method, ".patch") {
			c.requireOnLinks("compute.instanceGroups.use", backend.Group)
		}
	}
}

// isPassthrough reports whether packets reach the backends as they were sent, with no proxy in between.
func isPassthrough(r ref, scheme string) bool {
	return r.scope != global && oneOf(scheme, "INTERNAL", "EXTERNAL")
}

func checkScheme(r ref, scheme string) *Error {
	switch {
	case oneOf(scheme, "INTERNAL_SELF_MANAGED", "EXTERNAL_PASSTHROUGH"), r.scope == global && scheme == "INTERNAL_MANAGED":
		return notImplemented("load balancing scheme %s in %s", scheme, r.scope)
	case r.scope == global:
		return checkEnum("resource.loadBalancingScheme", scheme, "EXTERNAL", "EXTERNAL_MANAGED")
	}
	return checkEnum("resource.loadBalancingScheme", scheme, "EXTERNAL", "EXTERNAL_MANAGED", "INTERNAL", "INTERNAL_MANAGED")
}

func setBackendServiceDefaults(r ref, b *compute.BackendService) {
	b.LoadBalancingScheme, b.SessionAffinity = cmp.Or(b.LoadBalancingScheme, "EXTERNAL"), cmp.Or(b.SessionAffinity, "NONE")
	b.TimeoutSec, b.UsedBy = orDefault(b.TimeoutSec, b.ForceSendFields, "TimeoutSec", 30), nil
	b.ConnectionDraining = cmp.Or(b.ConnectionDraining, &compute.ConnectionDraining{})
	alwaysSend(&b.ConnectionDraining.ForceSendFields, "DrainingTimeoutSec")
	alwaysSend(&b.ForceSendFields, "Description")
	if isPassthrough(r, b.LoadBalancingScheme) {
		b.Protocol = cmp.Or(b.Protocol, "TCP")
	} else {
		b.Protocol, b.PortName, b.Port = cmp.Or(b.Protocol, "HTTP"), cmp.Or(b.PortName, "http"), cmp.Or(b.Port, 80)
	}
}

func (s *Server) normalizeBackendService(r ref, b *compute.BackendService, old *backendService) *Error {
	setBackendServiceDefaults(r, b)
	err := cmp.Or(checkScheme(r, b.LoadBalancingScheme), checkBetween("resource.timeoutSec", b.TimeoutSec, 1, math.MaxInt32),
		checkBetween("resource.connectionDraining.drainingTimeoutSec", b.ConnectionDraining.DrainingTimeoutSec, 0, 3600))
	seeded := old != nil && old.seeded
	switch passthrough := isPassthrough(r, b.LoadBalancingScheme); {
	case err != nil:
		return err
	case passthrough && !oneOf(b.Protocol, "TCP", "UDP", "UNSPECIFIED"), !passthrough && oneOf(b.Protocol, "UDP", "UNSPECIFIED"):
		return invalid("resource.protocol", b.Protocol,
			"The protocol is not supported with scheme %s in %s.", b.LoadBalancingScheme, r.scope)
	case old != nil && old.Protocol != b.Protocol && s.checkUnreferenced("", r) != nil:
		return invalid("resource.protocol", b.Protocol, "The protocol must suit the proxy or forwarding rule that uses the service.")
	case b.LoadBalancingScheme == "INTERNAL" && b.PortName != "":
		return invalid("resource.portName", b.PortName, "Port name cannot be set for an INTERNAL backend service.")
	case b.LoadBalancingScheme != "INTERNAL" && b.Network != "":
		return invalid("resource.network", b.Network, "A network can only be specified with load balancing scheme INTERNAL.")
	case len(b.HealthChecks) > 1:
		return invalid("resource.healthChecks", b.HealthChecks, "At most one health check can be specified.")
	case len(b.HealthChecks) == 0 && len(b.Backends) > 0 && !seeded:
		return invalid("resource.healthChecks", "", "A backend service with instance groups needs a health check.")
	case b.PortName != "":
		err = checkName("resource.portName", b.PortName)
	case b.Network != "":
		_, err = s.networks.resolve("resource.network", &b.Network, r.project, "networks")
	}
	return cmp.Or(err, s.resolveHealthCheck(r, b), s.normalizeBackends(r, b, seeded))
}

func (s *Server) resolveHealthCheck(r ref, b *compute.BackendService) *Error {
	if len(b.HealthChecks) == 0 {
		return nil
	}
	const field = "resource.healthChecks[0]"
	h, err := s.healthChecks.resolve(field, &b.HealthChecks[0], r.project, "healthChecks")
	switch {
	case err != nil:
		return err
	case h.ref.place != r.place && (b.LoadBalancingScheme != "INTERNAL" || h.ref.place != place{r.project, global}):
		return invalid(field, h.SelfLink, "The health check must be in %s.", ref{place: r.place})
	case isPassthrough(r, b.LoadBalancingScheme) && *probesOf(&h.HealthCheck)[0].portSpecification == "USE_SERVING_PORT":
		return invalid(field, h.SelfLink, "A passthrough load balancer cannot use a health check with USE_SERVING_PORT.")
	}
	return nil
}

// networkOf returns the link of the network that a service or its groups are in, or "" if that is still open.
func (s *Server) networkOf(b *compute.BackendService) string {
	link := b.Network
	for _, backend := range b.Backends {
		if g := s.instanceGroups.at(backend.Group); g != nil {
			link = cmp.Or(link, g.Network)
		}
	}
	return link
}

func (s *Server) normalizeBackends(r ref, b *compute.BackendService, seeded bool) *Error {
	var groups []*instanceGroup
	inNetwork := b.Network
	for i, backend := range b.Backends {
		field := fmt.Sprintf("resource.backends[%d]", i)
		g, err := s.instanceGroups.resolve(field+".group", &backend.Group, r.project, "instanceGroups")
		if err != nil {
			return err
		}
		inNetwork = cmp.Or(inNetwork, g.Network)
		switch {
		case g.ref.project != r.project || r.scope != global && g.ref.regional() != r.place || slices.Contains(groups, g):
			return invalid(field+".group", backend.Group, "Each backend must be a distinct group in %s.", ref{place: r.place})
		case seeded:
		case b.LoadBalancingScheme == "INTERNAL" && cmp.Or(b.Network, g.Network) == "":
			return invalid(field+".group", backend.Group, "The instance group must have a network to be attached to this backend service.")
		case r.scope != global && cmp.Or(g.Network, inNetwork) != inNetwork:
			return invalid(field+".group", backend.Group, "All backends must be in the network '%s'.", inNetwork)
		}
		for _, v := range g.members {
			if slices.ContainsFunc(v.groups, func(other *instanceGroup) bool {
				return other != g && (slices.Contains(groups, other) || s.isBackendElsewhere(other, r))
			}) {
				return inSeveralBalancedGroups(v)
			}
		}
		groups = append(groups, g)
		if err := cmp.Or(normalizeCapacity(field, r, b, backend), s.checkSharedGroup(field, r, backend)); err != nil {
			return err
		}
	}
	return nil
}

func normalizeCapacity(field string, r ref, service *compute.BackendService, b *compute.Backend) *Error {
	connections := count(b.MaxConnections != 0, b.MaxConnectionsPerInstance != 0, b.MaxConnectionsPerEndpoint != 0)
	rates := count(b.MaxRate != 0, b.MaxRatePerInstance != 0, b.MaxRatePerEndpoint != 0)
	if isPassthrough(r, service.LoadBalancingScheme) {
		switch b.BalancingMode = cmp.Or(b.BalancingMode, "CONNECTION"); {
		case b.BalancingMode != "CONNECTION":
			return invalid(field+".balancingMode", b.BalancingMode, "A passthrough backend service needs balancing mode CONNECTION.")
		case connections+rates > 0 || b.MaxUtilization != 0 || b.CapacityScaler != 0:
			return invalid(field, "", "A backend of a passthrough backend service takes no capacity and no capacity scaler.")
		}
		return nil
	}
	b.BalancingMode = cmp.Or(b.BalancingMode, "UTILIZATION")
	b.CapacityScaler = orDefault(b.CapacityScaler, b.ForceSendFields, "CapacityScaler", 1)
	mode, capacities, others := "RATE", rates, connections
	if oneOf(service.Protocol, "TCP", "SSL") {
		mode, capacities, others = "CONNECTION", connections, rates
	}
	switch {
	case !oneOf(b.BalancingMode, mode, "UTILIZATION"):
		return invalid(field+".balancingMode", b.BalancingMode,
			"Protocol %s needs balancing mode %s or UTILIZATION.", service.Protocol, mode)
	case others > 0 || capacities > 1 || capacities == 0 && b.BalancingMode == mode:
		return invalid(field, "", "Balancing mode %s needs exactly one capacity of its own kind, and UTILIZATION takes at most one.", mode)
	case b.MaxUtilization < 0 || b.MaxUtilization > 1:
		return invalid(field+".maxUtilization", b.MaxUtilization, "Must be between 0 and 1.")
	case b.CapacityScaler > 1 || b.CapacityScaler < 0.1 && (b.CapacityScaler != 0 || len(service.Backends) == 1):
		return invalid(field+".capacityScaler", b.CapacityScaler, "Must be between 0.1 and 1, or 0 if there are other backends.")
	case b.Failover:
		return invalid(field+".failover", true, "Only a passthrough backend service has failover backends.")
	}
	return nil
}

// usesOf returns the backends through which services other than the given one use a group.
func (s *Server) usesOf(group string, except ref) (backends []*compute.Backend) {
	for _, service := range s.backendServices.all(except.project) {
		for _, backend := range service.Backends {
			if backend.Group == group && service.ref != except {
				backends = append(backends, backend)
			}
		}
	}
	return backends
}

func (s *Server) isBackendElsewhere(g *instanceGroup, except ref) bool {
	return s.instanceGroups.holds(g) && len(s.usesOf(g.SelfLink, except)) > 0
}

func (s *Server) isBalanced(g *instanceGroup) bool { return s.isBackendElsewhere(g, g.ref) }

// checkSharedGroup refuses a group that would have UTILIZATION in one service, and another mode in another.
func (s *Server) checkSharedGroup(field string, r ref, backend *compute.Backend) *Error {
	for _, other := range s.usesOf(backend.Group, r) {
		if other.BalancingMode == "UTILIZATION" != (backend.BalancingMode == "UTILIZATION") {
			return invalid(field+".balancingMode", backend.BalancingMode,
				"The instance group has the incompatible balancing mode %s in another backend service.", other.BalancingMode)
		}
	}
	return nil
}
