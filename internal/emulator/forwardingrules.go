package emulator

import (
	"cmp"
	"fmt"
	"strings"

	compute "google.golang.org/api/compute/v1"
)

type forwardingRule struct {
	compute.ForwardingRule
	stored
	releases cleanups
}

const (
	maxRulePorts        = 5
	regionalProxyRanges = "REGIONAL_MANAGED_PROXY"
)

func (s *Server) serveForwardingRules() {
	k := &s.forwardingRules
	*k = collection[*forwardingRule]{
		server: s,
		uses: func(f *forwardingRule) []string {
			links := []string{f.Target, f.BackendService, f.Network, f.Subnetwork}
			if proxies := s.proxySubnetworkOf(f.ref, &f.ForwardingRule); proxies != nil {
				links = append(links, proxies.SelfLink)
			}
			return links
		},
		describe:    s.requireForForwardingRule,
		checkDelete: func(f *forwardingRule) *Error { return s.checkDeletable("forwarding_rule", &f.stored) },
		release:     func(f *forwardingRule) { f.releases.run() },
	}
	d := schema[*forwardingRule, compute.ForwardingRule]{
		collection: k, normalize: s.normalizeForwardingRule, acquire: s.acquireRuleAddress,
		immutable: []string{
			"description", "IPAddress", "IPProtocol", "portRange", "ports", "allPorts", "loadBalancingScheme", "network", "subnetwork",
			"target", "backendService", "labels",
		},
		checkFingerprint: func(sent *compute.ForwardingRule, old *forwardingRule) *Error {
			return checkFingerprint("Forwarding rule", cmp.Or(sent.Fingerprint, old.Fingerprint), old.Fingerprint)
		},
	}
	setTarget := func(c *call, f *forwardingRule, sent *compute.TargetReference) (*operation, *Error) {
		return d.set(c, f, func(wanted *compute.ForwardingRule) { wanted.Target = sent.Target })
	}
	// A global rule's request has the same fields.
	setLabels := func(c *call, f *forwardingRule, sent *compute.RegionSetLabelsRequest) (*operation, *Error) {
		if err := checkSetLabels(sent.Labels, sent.LabelFingerprint, f.LabelFingerprint); err != nil {
			return nil, err
		}
		return d.set(c, f, func(wanted *compute.ForwardingRule) { wanted.Labels = sent.Labels })
	}
	routes := []route{
		k.getRoute(), k.listRoute(), d.insertRoute(), d.changeRoute("patch"), k.deleteRoute(),
		methodRoute(k, "setTarget", setTarget), methodRoute(k, "setLabels", setLabels),
	}
	k.handle("globalForwardingRules", inGlobal+"forwardingRules", routes...)
	k.handle("forwardingRules", inRegion+"forwardingRules", append(routes, k.aggregatedListRoute())...)
}

// ForwardingRules returns the global and regional forwarding rules. Their IPAddress is the address itself, and never a link.
func (s *Server) ForwardingRules(project string) []*compute.ForwardingRule {
	return copies[compute.ForwardingRule](&s.forwardingRules, project)
}

func isTargetPool(link string) bool { return strings.Contains(link, "/targetPools/") }

func (s *Server) requireForForwardingRule(c *call) {
	var target string
	switch sent := c.body.(type) {
	case *compute.TargetReference:
		target = sent.Target
	case *compute.ForwardingRule:
		if !strings.HasSuffix(c.Method, ".insert") {
			return
		}
		target = sent.Target
		c.requireServiceUse(sent.BackendService)
		c.requireOnLinks("compute.networks.use", sent.Network)
		c.requireOnLinks("compute.subnetworks.use", sent.Subnetwork)
		if a, _ := s.reservedAddressOf(c.resource(), sent); a != nil && a.AddressType == "INTERNAL" {
			c.require("compute.addresses.useInternal", a.ref)
		} else if a != nil {
			c.requireByScope(a.SelfLink, "compute.globalAddresses.use", "compute.addresses.use")
		}
	}
	if isTargetPool(target) {
		c.requireOnLinks("compute.targetPools.use", target)
	} else {
		c.requireByScope(target, "compute.targetTcpProxies.use", "compute.regionTargetTcpProxies.use")
	}
}

func isInternal(scheme string) bool { return strings.HasPrefix(scheme, "INTERNAL") }

func needsProxySubnetwork(r ref, scheme string) bool {
	return r.scope != global && strings.HasSuffix(scheme, "_MANAGED")
}

// proxySubnetworkOf returns the proxy-only subnetwork in which a rule's proxies run, or nil.
func (s *Server) proxySubnetworkOf(r ref, f *compute.ForwardingRule) *subnetwork {
	if parent := s.networks.at(f.Network); parent != nil && needsProxySubnetwork(r, f.LoadBalancingScheme) {
		return parent.activeProxy(place{parent.ref.project, r.scope}, regionalProxyRanges)
	}
	return nil
}

func (s *Server) normalizeForwardingRule(r ref, f *compute.ForwardingRule, old *forwardingRule) *Error {
	f.LoadBalancingScheme, f.IPProtocol = cmp.Or(f.LoadBalancingScheme, "EXTERNAL"), cmp.Or(f.IPProtocol, "TCP")
	f.NetworkTier = cmp.Or(f.NetworkTier, "PREMIUM")
	if old == nil {
		f.Labels = nil // Only setLabels sets them.
	}
	f.LabelFingerprint = labelFingerprint(f.Labels)
	alwaysSend(&f.ForceSendFields, "Description")
	switch err := checkScheme(r, f.LoadBalancingScheme); {
	case err != nil:
		return err
	case f.IpVersion == "IPV6":
		return notImplemented("IPv6 forwarding rules")
	case f.NetworkTier != "PREMIUM" && (r.scope == global || isInternal(f.LoadBalancingScheme)):
		return invalid("resource.networkTier", f.NetworkTier, "Global and internal forwarding rules are always in the PREMIUM tier.")
	case f.AllowGlobalAccess && !isInternal(f.LoadBalancingScheme):
		return invalid("resource.allowGlobalAccess", true, "Only an internal forwarding rule can allow global access.")
	case old != nil && old.AllowGlobalAccess != f.AllowGlobalAccess && f.LoadBalancingScheme == "INTERNAL_MANAGED":
		return invalid("resource.allowGlobalAccess", f.AllowGlobalAccess, "It cannot be changed on an INTERNAL_MANAGED forwarding rule.")
	}
	if err := cmp.Or(normalizeRulePorts(r, f), s.resolveRuleNetwork(r, f)); err != nil {
		return err
	}
	return s.resolveRuleTarget(r, f)
}

func normalizeRulePorts(r ref, f *compute.ForwardingRule) *Error {
	ports, ok := parsePorts(f.PortRange)
	switch proxied := !isPassthrough(r, f.LoadBalancingScheme); {
	case count(f.PortRange != "", len(f.Ports) > 0, f.AllPorts) > 1:
		return invalid("resource", "", "Only one of ports, portRange and allPorts can be specified.")
	case f.PortRange != "" && (!ok || ports.first == 0):
		return invalid("resource.portRange", f.PortRange, "Must be a port or a range of ports, between 1 and 65535.")
	case proxied && f.IPProtocol != "TCP":
		return invalid("resource.IPProtocol", f.IPProtocol, "A forwarding rule for a target TCP proxy needs protocol TCP.")
	case proxied && (!ok || ports.first != ports.last):
		return invalid("resource.portRange", f.PortRange, "A forwarding rule for a target TCP proxy needs exactly one port in portRange.")
	case f.LoadBalancingScheme == "INTERNAL" && len(f.Ports) == 0 && !f.AllPorts:
		return invalid("resource.ports", "", "An INTERNAL forwarding rule needs ports or allPorts, and takes no portRange.")
	case len(f.Ports) > maxRulePorts:
		return invalid("resource.ports", f.Ports, "At most %d ports can be specified.", maxRulePorts)
	case ok:
		f.PortRange = ports.String()
	}
	for i, text := range f.Ports {
		if port, ok := parsePorts(text); !ok || port.first == 0 || port.first != port.last {
			return invalid(fmt.Sprintf("resource.ports[%d]", i), text, "Must be a port between 1 and 65535.")
		}
	}
	return nil
}

func (s *Server) resolveRuleNetwork(r ref, f *compute.ForwardingRule) *Error {
	internal, managed := isInternal(f.LoadBalancingScheme), needsProxySubnetwork(r, f.LoadBalancingScheme)
	switch {
	case !internal && f.Subnetwork != "":
		return invalid("resource.subnetwork", f.Subnetwork, "An external IPv4 forwarding rule takes no subnetwork.")
	case !internal && !managed && f.Network != "":
		return invalid("resource.network", f.Network, "A forwarding rule with this scheme takes no network.")
	case !internal && !managed:
		return nil
	case f.Network != "" || f.Subnetwork == "":
		f.Network = cmp.Or(f.Network, defaultNetwork)
		parent, err := s.networks.resolve("resource.network", &f.Network, r.project, "networks")
		if err != nil {
			return err
		}
		if internal && f.Subnetwork == "" && parent.AutoCreateSubnetworks {
			f.Subnetwork = place{parent.ref.project, r.scope}.ref("subnetworks", parent.Name).link()
		}
	}
	if internal {
		subnet, err := s.subnetworks.resolve("resource.subnetwork", &f.Subnetwork, r.project, "subnetworks")
		switch {
		case err != nil:
			return err
		case subnet.ref.scope != r.scope || cmp.Or(f.Network, subnet.Network) != subnet.Network:
			return invalid("resource.subnetwork", f.Subnetwork, "The subnetwork must be in the forwarding rule's region and network.")
		case subnet.Purpose != "PRIVATE":
			return invalid("resource.subnetwork", f.Subnetwork,
				"A subnetwork with purpose %s cannot hold forwarding rules.", subnet.Purpose)
		}
		f.Network = subnet.Network
	}
	if proxies := s.proxySubnetworkOf(r, f); managed && (proxies == nil || proxies.busy) {
		return invalid("resource.target", f.Target,
			"An active proxy-only subnetwork is required in the same region and VPC as the forwarding rule.")
	}
	return nil
}

func (s *Server) resolveRuleTarget(r ref, f *compute.ForwardingRule) (err *Error) {
	var service *backendService
	field := "resource.target"
	switch passthrough := isPassthrough(r, f.LoadBalancingScheme); {
	case count(f.Target != "", f.BackendService != "") != 1:
		return invalid(field, f.Target, "Exactly one of target and backendService must be specified.")
	case passthrough && f.LoadBalancingScheme == "EXTERNAL" && isTargetPool(f.Target):
		_, err = s.targetPools.resolveIn(field, &f.Target, r.place, "targetPools")
		return err
	case passthrough != (f.BackendService != ""):
		return invalid(field, f.Target, "A passthrough load balancer needs a backendService, and a proxy load balancer a target.")
	case passthrough:
		field = "resource.backendService"
		service, err = s.backendServices.resolveIn(field, &f.BackendService, r.place, "backendServices")
		if err == nil && !oneOf(service.Protocol, f.IPProtocol, "UNSPECIFIED") {
			err = invalid("resource.IPProtocol", f.IPProtocol, "The backend service has protocol %s.", service.Protocol)
		}
	default:
		var proxy *tcpProxy
		if proxy, err = s.tcpProxies.resolveIn(field, &f.Target, r.place, "targetTcpProxies"); err == nil {
			service = s.backendServices.at(proxy.Service)
		}
	}
	if err != nil || service == nil {
		return err
	}
	if behind := s.networkOf(&service.BackendService); f.Network != "" && behind != "" && behind != f.Network {
		return invalid("resource.network", f.Network, "The forwarding rule must be in its backends' network '%s'.", behind)
	}
	return checkSameScheme(field, f, service)
}

func checkSameScheme(field string, f *compute.ForwardingRule, service *backendService) *Error {
	if service.LoadBalancingScheme != f.LoadBalancingScheme {
		return invalid(field, service.SelfLink, "The backend service has load balancing scheme %s, but the forwarding rule has %s.",
			service.LoadBalancingScheme, f.LoadBalancingScheme)
	}
	return nil
}
