package layout

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"google.golang.org/api/compute/v1"
	"k8s.io/utils/ptr"

	"github.com/gceactuator/gce-actuator/pkg/actuators/model/kinds"
	infrav1 "github.com/gceactuator/gce-actuator/pkg/apis/infrastructure/v1alpha1"
	"github.com/gceactuator/gce-actuator/pkg/apis/records"
	"github.com/gceactuator/gce-actuator/pkg/cloud"
)

const defaultPriority = 1000

var firewallAPI = kinds.ComputeAPI[compute.Firewall]{
	Global: cloud.Firewalls,
	Header: func(f *compute.Firewall) (*uint64, *string, *string) { return &f.Id, &f.Name, &f.Description },
}

// BalancerRanges returns the addresses from which the cluster's load balancer reaches the API servers.
func (c Cluster) BalancerRanges() []string {
	// Health checks and the external proxy both come from these.
	ranges := []string{"130.211.0.0/22", "35.191.0.0/16"}
	if c.isInternal() && c.proxyRange() != "" {
		ranges = append(ranges, c.proxyRange())
	}
	return ranges
}

func (c Cluster) firewallParts() (parts []Part) {
	if c.HasBuiltInRules() {
		// Source tags do not match the addresses that a VM's pods have from a secondary range.
		within := infrav1.FirewallRule{Protocols: []infrav1.FirewallProtocol{{Protocol: "all"}}, SourceTags: c.Tags()}
		var follows []Role
		for _, s := range c.subnetworks() {
			follows = append(follows, Subnetwork(s.Name))
			for _, secondary := range s.SecondaryRanges {
				within.SourceRanges = append(within.SourceRanges, secondary.IPCIDRRange)
			}
		}
		part := c.firewall(ClusterRule, within)
		part.Follows = follows
		parts = append(parts, part)
	}
	if c.HasBuiltInRules() && c.BuildsBalancer() {
		part := c.firewall(APIServerRule, infrav1.FirewallRule{
			Protocols:    []infrav1.FirewallProtocol{{Protocol: "tcp", Ports: []string{strconv.FormatInt(c.BackendPort(), 10)}}},
			SourceRanges: c.BalancerRanges(), Target: infrav1.ControlPlane,
		})
		if c.VPC != nil && c.isInternal() {
			part.Follows = []Role{ProxySubnetwork}
		}
		parts = append(parts, part)
	}
	for i, rule := range c.Firewall.Rules {
		part := c.firewall(FirewallRule(rule.Name), rule)
		part.Faults = c.checkRule(i, rule).Errors()
		parts = append(parts, part)
	}
	return parts
}

func (c Cluster) firewall(role Role, rule infrav1.FirewallRule) Part {
	want := &compute.Firewall{
		Network: c.NetworkPath(), Direction: strings.ToUpper(string(cmp.Or(rule.Direction, infrav1.Ingress))),
		Priority: int64(ptr.Deref(rule.Priority, defaultPriority)), ForceSendFields: []string{"Priority"},
		SourceRanges: rule.SourceRanges, SourceTags: rule.SourceTags,
		DestinationRanges: rule.DestinationRanges, TargetTags: rule.TargetTags,
	}
	// A rule without target tags would apply to every VM of the network.
	if len(want.TargetTags) == 0 {
		want.TargetTags = c.Tags()
	}
	if rule.Target != "" {
		want.TargetTags = []string{c.MachineTag(rule.Target == infrav1.ControlPlane)}
	}
	for _, p := range rule.Protocols {
		if rule.Action == infrav1.Deny {
			want.Denied = append(want.Denied, &compute.FirewallDenied{IPProtocol: p.Protocol, Ports: p.Ports})
		} else {
			want.Allowed = append(want.Allowed, &compute.FirewallAllowed{IPProtocol: p.Protocol, Ports: p.Ports})
		}
	}
	where := c.locate(role, records.Global)
	return newPart(role, firewallAPI, where, c.needsNetwork(), want, func(have *compute.Firewall) (*kinds.Step, error) {
		return nextFirewallStep(where, want, have)
	})
}

func nextFirewallStep(where records.Location, want, have *compute.Firewall) (*kinds.Step, error) {
	if err := checkFixed(firewallAPI, where,
		fixedLink("the network", want.Network, have.Network),
		fixed{"the direction", want.Direction, cmp.Or(have.Direction, "INGRESS")},
		fixed{"the action", string(actionOf(want)), string(actionOf(have))},
	); err != nil {
		return nil, err
	}
	patch := &compute.Firewall{
		Priority: want.Priority, Allowed: want.Allowed, Denied: want.Denied, ForceSendFields: []string{"Priority", "Disabled"},
		SourceRanges: want.SourceRanges, SourceTags: want.SourceTags,
		DestinationRanges: want.DestinationRanges, TargetTags: want.TargetTags,
	}
	differs := have.Disabled || want.Priority != have.Priority || !sameSet(trafficOf(want), trafficOf(have))
	for _, list := range []struct {
		field      string
		want, have []string
	}{
		{"SourceRanges", want.SourceRanges, have.SourceRanges},
		{"SourceTags", want.SourceTags, have.SourceTags},
		{"DestinationRanges", want.DestinationRanges, have.DestinationRanges},
		{"TargetTags", want.TargetTags, have.TargetTags},
		{"SourceServiceAccounts", nil, have.SourceServiceAccounts},
		{"TargetServiceAccounts", nil, have.TargetServiceAccounts},
	} {
		if !sameSet(list.want, list.have) {
			// A patch clears a list only if it spells the empty list out.
			differs, patch.ForceSendFields = true, append(patch.ForceSendFields, list.field)
		}
	}
	if !differs {
		return nil, nil
	}
	return kinds.UpdateStep("setting the rule", cloud.PatchFirewall, where, have.Id, patch), nil
}

func actionOf(rule *compute.Firewall) infrav1.Action {
	if len(rule.Denied) > 0 {
		return infrav1.Deny
	}
	return infrav1.Allow
}

// protocolNames has the protocols that Google knows both by number and by name.
var protocolNames = map[string]string{"1": "icmp", "4": "ipip", "6": "tcp", "17": "udp", "50": "esp", "51": "ah", "132": "sctp"}

func protocolName(protocol string) string {
	return cmp.Or(protocolNames[protocol], strings.ToLower(protocol))
}

// trafficOf lists what a rule matches, in a form that does not depend on how its entries are grouped.
func trafficOf(rule *compute.Firewall) (traffic []string) {
	entries := slices.Clone(rule.Allowed)
	for _, denied := range rule.Denied {
		entries = append(entries, (*compute.FirewallAllowed)(denied))
	}
	for _, entry := range entries {
		if len(entry.Ports) == 0 {
			traffic = append(traffic, protocolName(entry.IPProtocol))
		}
		for _, ports := range entry.Ports {
			traffic = append(traffic, protocolName(entry.IPProtocol)+":"+ports)
		}
	}
	return traffic
}
