package layout

import (
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/gceactuator/gce-actuator/pkg/apis/gcpprovider"
	infrav1 "github.com/gceactuator/gce-actuator/pkg/apis/infrastructure/v1alpha1"
	"github.com/gceactuator/gce-actuator/pkg/cloud/names"
)

// autoRange is where Google puts the subnetworks that it makes by itself.
var autoRange = netip.MustParsePrefix("10.128.0.0/9")

// Check returns the faults in what the cluster builds that its CRD cannot see. Their paths are relative to the spec.
func (c Cluster) Check() gcpprovider.Findings {
	var found gcpprovider.Findings
	if !c.Builds() {
		return nil
	}
	if !names.ValidProject(c.ProjectID) {
		found.Errorf("projectID", "%.80q is not a project's id", c.ProjectID)
	}
	return slices.Concat(found, c.checkRanges(), c.checkExistingNetwork(), c.checkBalancer(), c.checkRules(), c.checkNames())
}

// checkRanges sees that the ranges of the VPC are well formed and apart.
func (c Cluster) checkRanges() (found gcpprovider.Findings) {
	var taken []netip.Prefix
	if c.VPC != nil && c.VPC.AutoCreateSubnetworks {
		taken = append(taken, autoRange)
	}
	check := func(path, text string, mostBits int) {
		prefix, err := netip.ParsePrefix(text)
		switch other := slices.IndexFunc(taken, prefix.Overlaps); {
		case err != nil || !prefix.Addr().Is4():
			found.Errorf(path, "%q is not an IPv4 range; write one like 10.0.0.0/20", text)
		case prefix != prefix.Masked():
			found.Errorf(path, "%s does not start at the start of a range; write %s", text, prefix.Masked())
		case prefix.Bits() > mostBits:
			found.Errorf(path, "%s is too small; Google needs at least a /%d", text, mostBits)
		case other >= 0:
			found.Errorf(path, "%s overlaps %s; choose ranges that are apart", text, taken[other])
		default:
			taken = append(taken, prefix)
		}
	}
	for i, s := range c.subnetworks() {
		path := fmt.Sprintf("vpc.subnetworks[%d]", i)
		if Subnetwork(s.Name) == ProxySubnetwork {
			found.Errorf(path+".name", "%q is kept for the load balancer's subnetwork; choose another", s.Name)
		}
		check(path+".ipCidrRange", s.IPCIDRRange, 29)
		for j, secondary := range s.SecondaryRanges {
			check(fmt.Sprintf("%s.secondaryRanges[%d].ipCidrRange", path, j), secondary.IPCIDRRange, 29)
		}
	}
	if c.isInternal() && c.proxyRange() != "" {
		check("controlPlaneLoadBalancer.proxyRange", c.proxyRange(), 26)
	}
	return found
}

func (c Cluster) checkExistingNetwork() (found gcpprovider.Findings) {
	hasRules := c.HasBuiltInRules() || len(c.Firewall.Rules) > 0
	switch {
	case hasRules && c.InSharedVPC():
		found.Errorf("firewall",
			"cannot be applied to a Shared VPC, whose rules belong to project %.80q; remove it, and make the rules there",
			c.Network.ProjectID)
	case hasRules && c.NetworkPath() == "":
		found.Errorf("network.network", "is needed for firewall rules; name the network of subnetwork %.80q", c.Network.Subnetwork)
	case c.HasBuiltInRules() && c.isInternal() && c.proxyRange() == "":
		found.Errorf("controlPlaneLoadBalancer.proxyRange",
			"is needed for the built-in firewall rules; set it to the range of the network's proxy-only subnetwork in %s", c.Region)
	}
	return found
}

func (c Cluster) checkBalancer() (found gcpprovider.Findings) {
	const noEffect = "has no effect unless controlPlaneLoadBalancer.type is Internal; remove it"
	if c.ControlPlaneLoadBalancer.ProxyRange != "" && !c.isInternal() {
		found.Warnf("controlPlaneLoadBalancer.proxyRange", noEffect)
	}
	if c.ControlPlaneLoadBalancer.GlobalAccess && !c.isInternal() {
		found.Warnf("controlPlaneLoadBalancer.globalAccess", noEffect)
	}
	if c.VPC != nil && c.VPC.NAT == infrav1.Disabled && c.BalancerType() == infrav1.ExternalLoadBalancer {
		found.Warnf("vpc.nat", "is Disabled, so VMs without a public address cannot reach the External endpoint; "+
			"enable it, give them publicIP, or make the load balancer Internal")
	}
	return found
}

func (c Cluster) checkRules() (found gcpprovider.Findings) {
	for i, rule := range c.Firewall.Rules {
		path, egress := fmt.Sprintf("firewall.rules[%d]", i), rule.Direction == infrav1.Egress
		// Google would fill a missing source or destination in with the whole internet.
		switch role := FirewallRule(rule.Name); {
		case role == ClusterRule || role == APIServerRule:
			found.Errorf(path+".name", "%q is kept for a built-in rule; choose another", rule.Name)
		case !egress && len(rule.SourceRanges)+len(rule.SourceTags) == 0:
			found.Errorf(path, "names no source; set sourceRanges or sourceTags, and write 0.0.0.0/0 if you mean everybody")
		case egress && len(rule.DestinationRanges) == 0:
			found.Errorf(path, "names no destination; set destinationRanges, and write 0.0.0.0/0 if you mean everywhere")
		case egress && len(rule.SourceTags) > 0:
			found.Errorf(path+".sourceTags", "cannot be in an Egress rule; choose the senders with target or targetTags")
		case rule.Target != "" && len(rule.TargetTags) > 0:
			found.Errorf(path+".targetTags", "replaces target; keep one of the two")
		}
		found = slices.Concat(found, checkAddresses(path+".sourceRanges", rule.SourceRanges),
			checkAddresses(path+".destinationRanges", rule.DestinationRanges), checkProtocols(path+".protocols", rule.Protocols))
	}
	return found
}

func checkAddresses(path string, ranges []string) (found gcpprovider.Findings) {
	for i, text := range ranges {
		_, notRange := netip.ParsePrefix(text)
		if _, notIP := netip.ParseAddr(text); notRange != nil && notIP != nil {
			found.Errorf(fmt.Sprintf("%s[%d]", path, i), "%q is not an address or a range; write one like 203.0.113.0/24", text)
		}
	}
	return found
}

func checkProtocols(path string, protocols []infrav1.FirewallProtocol) (found gcpprovider.Findings) {
	for i, p := range protocols {
		if len(p.Ports) > 0 && !slices.Contains([]string{"tcp", "udp", "sctp"}, protocolName(p.Protocol)) {
			found.Errorf(fmt.Sprintf("%s[%d].ports", path, i), "%s has no ports; remove them, or use tcp, udp or sctp", p.Protocol)
		}
		for j, ports := range p.Ports {
			if !validPorts(ports) {
				found.Errorf(fmt.Sprintf("%s[%d].ports[%d]", path, i, j),
					"%q is not a port up to 65535, or a range from low to high", ports)
			}
		}
	}
	return found
}

func validPorts(text string) bool {
	first, last, isRange := strings.Cut(text, "-")
	if !isRange {
		last = first
	}
	low, lowErr := strconv.ParseUint(first, 10, 16)
	high, highErr := strconv.ParseUint(last, 10, 16)
	return lowErr == nil && highErr == nil && low <= high
}

// checkNames sees that each entry of resourceNames could be for a part, and that no two parts are one resource.
func (c Cluster) checkNames() (found gcpprovider.Findings) {
	for i, given := range c.ResourceNames {
		role, path := Role(given.Role), fmt.Sprintf("resourceNames[%d].role", i)
		kind, name := role.split()
		switch several := kind == subnetwork || kind == firewall || kind == instanceGroup; {
		case role.Kind() == nil || several != names.Valid(name):
			found.Errorf(path, "%q is not a role; use network, subnetwork/NAME, router, firewall/NAME, instanceGroup/ZONE, healthCheck, "+
				"backendService, targetProxy, address or forwardingRule", role)
		case kind == instanceGroup && names.RegionOf(name) != c.Region:
			found.Errorf(path, "%s is not a zone of %s", name, c.Region)
		}
	}
	roles := map[string]Role{}
	for _, part := range c.Parts(nil) {
		if other, taken := roles[part.Path()]; taken && other != part.Role {
			found.Errorf("resourceNames", "gives %s and %s the same name, %s; change one", other, part.Role, part.Location.Name)
		}
		roles[part.Path()] = part.Role
	}
	return found
}
