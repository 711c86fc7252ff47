package vpc

import (
	"cmp"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strings"

	compute "google.golang.org/api/compute/v1"

	"github.com/gceactuator/gce-actuator/internal/emulator"
)

// ruleset returns a program for nft that does what the VPC does to the packets of s.Instances. local has the
// addresses of the passthrough load balancers that each VM is behind.
func (s *State) ruleset(balancers []balancer, local map[netip.Addr][]string) string {
	var routes, egress, ingress []string
	for _, vm := range s.Instances {
		from, to := "iifname "+device(addressOf(vm))+" ", "oifname "+device(addressOf(vm))+" "
		if !vm.CanIpForward {
			routes = append(routes, from+"ip saddr != "+set(append(local[addressOf(vm)], nic(vm).NetworkIP))+" drop")
		}
		routes = append(routes, from+"ct direction reply accept", from+"ip daddr != "+set(s.reachableFrom(vm))+" drop")
		for _, rule := range s.rulesFor(vm) {
			if rule.Direction == "EGRESS" {
				egress = append(egress, s.translate(from, rule)...)
			} else {
				ingress = append(ingress, s.translate(to, rule)...)
			}
		}
	}
	ingress = slices.Concat(closedPorts(balancers), ingress)
	// Connections are tracked, as at Google. No rule applies to the metadata server.
	const answers = "ct state established,related accept"
	return "flush ruleset\ntable ip vpc {\n" +
		chain("routes", "prerouting priority 0", routes) +
		chain("egress", "prerouting priority 1", slices.Concat([]string{answers, "ip daddr " + MetadataAddress + " accept"}, egress)) +
		chain("ingress", "postrouting priority 0", slices.Concat([]string{answers}, ingress, []string{`oifname "vm*" drop`})) +
		"}\n"
}

// closedPorts returns rules that drop what a passthrough load balancer has no forwarding rule for.
func closedPorts(balancers []balancer) (rules []string) {
	open := map[string][]string{}
	for _, b := range balancers {
		if !b.isProxy() {
			open[b.address.String()] = append(open[b.address.String()], b.ports...)
		}
	}
	for _, address := range slices.Sorted(maps.Keys(open)) {
		rules = append(rules, `oifname "vm*" ip daddr `+address+" th dport != "+set(open[address])+" drop")
	}
	return rules
}

func chain(name, hook string, rules []string) string {
	return fmt.Sprintf("chain %s {\ntype filter hook %s\n%s\n}\n", name, hook, strings.Join(rules, "\n"))
}

func set(elements []string) string { return "{ " + strings.Join(elements, ", ") + " }" }

// reachableFrom returns the destinations that a VM has a route to.
func (s *State) reachableFrom(vm *compute.Instance) []string {
	reachable, hasGoogleAccess, hasInternet := []string{MetadataAddress}, false, len(nic(vm).AccessConfigs) > 0
	for _, subnet := range s.Subnetworks {
		if subnet.Network == nic(vm).Network {
			reachable = append(reachable, subnet.IpCidrRange)
		}
		if subnet.SelfLink == nic(vm).Subnetwork {
			hasGoogleAccess, hasInternet = subnet.PrivateIpGoogleAccess, hasInternet || s.hasNAT(subnet)
		}
	}
	if hasGoogleAccess || hasInternet {
		reachable = append(reachable, GoogleAPIsAddress)
	}
	if hasInternet {
		reachable = append(reachable, RegistryAddress, emulator.ExternalRange)
	}
	return reachable
}

func (s *State) hasNAT(subnet *compute.Subnetwork) bool {
	listsIt := func(listed *compute.RouterNatSubnetworkToNat) bool {
		return listed.Name == subnet.SelfLink && (len(listed.SourceIpRangesToNat) == 0 ||
			slices.Contains(listed.SourceIpRangesToNat, "ALL_IP_RANGES") || slices.Contains(listed.SourceIpRangesToNat, "PRIMARY_IP_RANGE"))
	}
	coversIt := func(nat *compute.RouterNat) bool {
		return strings.HasPrefix(nat.SourceSubnetworkIpRangesToNat, "ALL_SUBNETWORKS_") || slices.ContainsFunc(nat.Subnetworks, listsIt)
	}
	return slices.ContainsFunc(s.Routers, func(router *compute.Router) bool {
		return router.Network == subnet.Network && router.Region == subnet.Region && slices.ContainsFunc(router.Nats, coversIt)
	})
}

// rulesFor returns the rules that target a VM, in the order in which they are tried.
func (s *State) rulesFor(vm *compute.Instance) (rules []*compute.Firewall) {
	for _, rule := range s.Firewalls {
		targetsAll := len(rule.TargetTags)+len(rule.TargetServiceAccounts) == 0
		if !rule.Disabled && rule.Network == nic(vm).Network && (targetsAll || hasAny(vm, rule.TargetTags, rule.TargetServiceAccounts)) {
			rules = append(rules, rule)
		}
	}
	// At one priority, a rule that denies wins.
	slices.SortStableFunc(rules, func(a, b *compute.Firewall) int {
		return cmp.Or(cmp.Compare(a.Priority, b.Priority), cmp.Compare(len(b.Denied), len(a.Denied)))
	})
	return rules
}

func hasAny(vm *compute.Instance, tags, accounts []string) bool {
	return vm.Tags != nil && slices.ContainsFunc(vm.Tags.Items, func(tag string) bool { return slices.Contains(tags, tag) }) ||
		slices.ContainsFunc(vm.ServiceAccounts, func(own *compute.ServiceAccount) bool { return slices.Contains(accounts, own.Email) })
}

// translate returns nft's rules for one of Google's. Each starts with match.
func (s *State) translate(match string, rule *compute.Firewall) (rules []string) {
	sources := slices.Clone(rule.SourceRanges)
	for _, vm := range s.Instances {
		if nic(vm).Network == rule.Network && hasAny(vm, rule.SourceTags, rule.SourceServiceAccounts) {
			sources = append(sources, nic(vm).NetworkIP)
		}
	}
	if len(rule.SourceRanges)+len(rule.SourceTags)+len(rule.SourceServiceAccounts) > 0 {
		if sources = onlyIPv4(sources); len(sources) == 0 {
			return nil
		}
		match += "ip saddr " + set(sources) + " "
	}
	if len(rule.DestinationRanges) > 0 {
		destinations := onlyIPv4(rule.DestinationRanges)
		if len(destinations) == 0 {
			return nil
		}
		match += "ip daddr " + set(destinations) + " "
	}
	for _, denied := range rule.Denied {
		rules = append(rules, match+matchProtocol(denied.IPProtocol, denied.Ports)+"drop")
	}
	for _, allowed := range rule.Allowed {
		rules = append(rules, match+matchProtocol(allowed.IPProtocol, allowed.Ports)+"accept")
	}
	return rules
}

func onlyIPv4(ranges []string) []string {
	return slices.DeleteFunc(slices.Clone(ranges), func(each string) bool { return strings.Contains(each, ":") })
}

var protocolNumbers = map[string]string{"icmp": "1", "ipip": "4", "tcp": "6", "udp": "17", "esp": "50", "ah": "51", "sctp": "132"}

func matchProtocol(protocol string, ports []string) string {
	protocol = strings.ToLower(protocol)
	if protocol == "all" {
		return ""
	}
	match := "ip protocol " + cmp.Or(protocolNumbers[protocol], protocol) + " "
	if len(ports) > 0 {
		match += "th dport " + set(ports) + " "
	}
	return match
}
