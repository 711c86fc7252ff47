package emulator

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	compute "google.golang.org/api/compute/v1"
)

type firewall struct {
	compute.Firewall
	stored
}

const (
	updateNetworkPolicy = "compute.networks.updatePolicy"
	defaultNetwork      = "global/networks/default"
)

func (s *Server) serveFirewalls() {
	k := &s.firewalls
	*k = collection[*firewall]{
		server: s,
		uses:   func(f *firewall) []string { return []string{f.Network} },
		describe: func(c *call) {
			if f, ok := k.get(c.target); ok && c.Write {
				c.requireOnLinks(updateNetworkPolicy, f.Network)
			} else if sent, ok := c.body.(*compute.Firewall); ok {
				c.requireOnLinks(updateNetworkPolicy, cmp.Or(sent.Network, defaultNetwork))
			}
		},
		checkDelete: (*firewall).checkSettled,
	}
	d := schema[*firewall, compute.Firewall]{collection: k, normalize: s.normalizeFirewall, immutable: []string{"network", "direction"}}
	k.handle("firewalls", inGlobal+"firewalls",
		k.getRoute(), k.listRoute(), d.insertRoute(), d.changeRoute("patch"), d.changeRoute("update"), k.deleteRoute())
}

// Firewalls returns the firewall rules.
func (s *Server) Firewalls(project string) []*compute.Firewall {
	return copies[compute.Firewall](&s.firewalls, project)
}

func (s *Server) normalizeFirewall(r ref, f *compute.Firewall, old *firewall) *Error {
	f.Network, f.Direction = cmp.Or(f.Network, defaultNetwork), cmp.Or(f.Direction, "INGRESS")
	f.Priority, f.LogConfig = orDefault(f.Priority, f.ForceSendFields, "Priority", 1000), cmp.Or(f.LogConfig, &compute.FirewallLogConfig{})
	alwaysSend(&f.ForceSendFields, "Description", "Disabled")
	alwaysSend(&f.LogConfig.ForceSendFields, "Enable")
	if _, err := s.networks.resolveIn("resource.network", &f.Network, r.place, "networks"); err != nil {
		return err
	}
	tagged, byAccount := len(f.SourceTags)+len(f.TargetTags) > 0, len(f.SourceServiceAccounts)+len(f.TargetServiceAccounts) > 0
	namesSources := len(f.SourceTags)+len(f.SourceServiceAccounts) > 0
	switch {
	case count(len(f.Allowed) > 0, len(f.Denied) > 0) != 1:
		return invalid("resource", "", "Exactly one of allowed and denied must be specified.")
	case old != nil && len(old.Allowed) > 0 != (len(f.Allowed) > 0):
		return invalid("resource", "", "The action of a firewall rule cannot be changed.")
	case tagged && byAccount:
		return invalid("resource", "", "Service accounts and tags cannot be used in the same firewall rule.")
	case f.Direction == "EGRESS" && namesSources:
		return invalid("resource.direction", f.Direction, "An egress rule cannot have source tags or source service accounts.")
	case len(f.SourceTags) > 30 || len(f.TargetTags) > 70:
		return invalid("resource", "", "A firewall rule can have at most 30 source tags and 70 target tags.")
	case f.Direction == "EGRESS" && len(f.DestinationRanges) == 0:
		f.DestinationRanges = []string{"0.0.0.0/0"}
	case f.Direction == "INGRESS" && len(f.SourceRanges) == 0 && !namesSources:
		// A rule that loses its last source is thereby open to everyone.
		f.SourceRanges = []string{"0.0.0.0/0"}
	}
	err := cmp.Or(checkEnum("resource.direction", f.Direction, "INGRESS", "EGRESS"),
		checkBetween("resource.priority", f.Priority, 0, 65535),
		checkNames("resource.sourceTags", f.SourceTags), checkNames("resource.targetTags", f.TargetTags), checkFirewallRanges(f))
	for i, allowed := range f.Allowed {
		err = cmp.Or(err, checkTraffic(fmt.Sprintf("resource.allowed[%d]", i), allowed.IPProtocol, allowed.Ports, len(f.Allowed)))
	}
	for i, denied := range f.Denied {
		err = cmp.Or(err, checkTraffic(fmt.Sprintf("resource.denied[%d]", i), denied.IPProtocol, denied.Ports, len(f.Denied)))
	}
	return err
}

func checkFirewallRanges(f *compute.Firewall) *Error {
	isIPv4 := map[bool]bool{}
	for i, text := range slices.Concat(f.SourceRanges, f.DestinationRanges) {
		ip, err := netip.ParseAddr(text)
		if prefix, notPrefix := netip.ParsePrefix(text); notPrefix == nil {
			ip, err = prefix.Addr(), nil
		}
		field := fmt.Sprintf("resource.sourceRanges[%d]", i)
		if i >= len(f.SourceRanges) {
			field = fmt.Sprintf("resource.destinationRanges[%d]", i-len(f.SourceRanges))
		}
		if err != nil {
			return invalid(field, text, "Must be a CIDR address range.")
		}
		if isIPv4[ip.Is4()] = true; len(isIPv4) > 1 {
			return invalid(field, text, "A firewall rule cannot mix IPv4 and IPv6 ranges.")
		}
	}
	return nil
}

// checkTraffic checks one of the entries of allowed or denied.
func checkTraffic(field, protocol string, ports []string, entries int) *Error {
	_, notNumber := strconv.ParseUint(protocol, 10, 8)
	switch name := strings.ToLower(protocol); {
	case notNumber != nil && !oneOf(name, "tcp", "udp", "icmp", "esp", "ah", "ipip", "sctp", "all"):
		return invalid(field+".IPProtocol", protocol,
			"Must be one of [ah, all, esp, icmp, ipip, sctp, tcp, udp] or an IP protocol number between 0 and 255.")
	case name == "all" && entries > 1:
		return invalid(field+".IPProtocol", protocol, "The protocol 'all' cannot be combined with others.")
	case len(ports) > 0 && !oneOf(name, "tcp", "udp", "sctp", "6", "17", "132"):
		return invalid(field+".ports", ports, "Ports may only be specified on rules whose protocol is one of [TCP, UDP, SCTP].")
	}
	for i, text := range ports {
		if _, ok := parsePorts(text); !ok {
			return invalid(fmt.Sprintf("%s.ports[%d]", field, i), text, "Must be a port or a range of ports, between 0 and 65535.")
		}
	}
	return nil
}
