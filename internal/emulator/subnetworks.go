package emulator

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"time"

	compute "google.golang.org/api/compute/v1"
)

func isProxyOnly(purpose string) bool {
	return oneOf(purpose, "REGIONAL_MANAGED_PROXY", "GLOBAL_MANAGED_PROXY", "INTERNAL_HTTPS_LOAD_BALANCER")
}

func parseRange(field, text string) (netip.Prefix, *Error) {
	prefix, err := netip.ParsePrefix(text)
	if err != nil || !prefix.Addr().Is4() || prefix != prefix.Masked() || prefix.Bits() < 4 || prefix.Bits() > 29 {
		return prefix, invalid(field, text, "Must be an IPv4 CIDR range between /4 and /29, given by its first address.")
	}
	return prefix, nil
}

// checkRanges checks that a subnetwork's ranges overlap neither each other nor the rest of the network.
func checkRanges(wanted *compute.Subnetwork, parent *network, self *subnetwork) *Error {
	var ranges []netip.Prefix
	check := func(field, text string) *Error {
		prefix, err := parseRange(field, text)
		if err != nil {
			return err
		}
		other, taken := parent.overlap(prefix, self)
		if at := slices.IndexFunc(ranges, prefix.Overlaps); at >= 0 {
			other, taken = ranges[at], true
		}
		if ranges = append(ranges, prefix); taken {
			return invalid(field, text, "Invalid IPCidrRange: %s conflicts with existing range %s in network '%s'.", text, other, parent.Name)
		}
		return nil
	}
	err, names := check("resource.ipCidrRange", wanted.IpCidrRange), map[string]bool{}
	for i, secondary := range wanted.SecondaryIpRanges {
		field := fmt.Sprintf("resource.secondaryIpRanges[%d]", i)
		if names[secondary.RangeName] {
			err = cmp.Or(err, invalid(field+".rangeName", secondary.RangeName, "Range names must be distinct."))
		}
		names[secondary.RangeName] = true
		err = cmp.Or(err, checkName(field+".rangeName", secondary.RangeName), check(field+".ipCidrRange", secondary.IpCidrRange))
	}
	return err
}

// settleFlowLogs checks the log settings and fills in their defaults. The request says whether a
// sampling rate of zero was meant.
func settleFlowLogs(wanted *compute.Subnetwork, request []byte, sampling float64) *Error {
	if wanted.LogConfig == nil && wanted.EnableFlowLogs {
		wanted.LogConfig = &compute.SubnetworkLogConfig{Enable: true}
	}
	logs := wanted.LogConfig
	if logs == nil {
		return nil
	}
	var sent struct {
		LogConfig struct{ FlowSampling *float64 }
	}
	_ = json.Unmarshal(request, &sent) // it decoded before
	logs.FlowSampling = *cmp.Or(sent.LogConfig.FlowSampling, &sampling)
	switch {
	case isProxyOnly(wanted.Purpose):
		return invalid("resource.logConfig", "", "Flow logs cannot be configured on a subnetwork with purpose %s.", wanted.Purpose)
	case logs.FlowSampling < 0 || logs.FlowSampling > 1:
		return invalid("resource.logConfig.flowSampling", logs.FlowSampling, "Must be between 0 and 1.")
	case len(logs.MetadataFields) > 0 && logs.Metadata != "CUSTOM_METADATA":
		return invalid("resource.logConfig.metadataFields", logs.MetadataFields, "It needs metadata CUSTOM_METADATA.")
	}
	logs.AggregationInterval, logs.Metadata = cmp.Or(logs.AggregationInterval, "INTERVAL_5_SEC"), cmp.Or(logs.Metadata, "EXCLUDE_ALL_METADATA")
	logs.ForceSendFields, wanted.EnableFlowLogs = []string{"Enable", "FlowSampling"}, logs.Enable
	return nil
}

const defaultFlowSampling = 0.5

func settleIPv6(wanted *compute.Subnetwork, serial uint64) *Error {
	wanted.InternalIpv6Prefix, wanted.ExternalIpv6Prefix, wanted.Ipv6CidrRange = "", "", ""
	switch {
	case wanted.StackType == "IPV6_ONLY":
		return notImplemented("IPv6-only subnetworks")
	case wanted.StackType != "IPV4_IPV6":
	case wanted.Ipv6AccessType == "INTERNAL":
		wanted.InternalIpv6Prefix = ipv6At("fd20::/32", 4, serial).String() + "/64"
		wanted.Ipv6CidrRange = wanted.InternalIpv6Prefix
	case wanted.Ipv6AccessType == "EXTERNAL":
		wanted.ExternalIpv6Prefix = ipv6At("2001:db8::/32", 4, serial).String() + "/64"
	default:
		return required("resource.ipv6AccessType")
	}
	return nil
}

// activeProxy returns the active proxy-only subnetwork of a purpose in a region, or nil.
func (n *network) activeProxy(region place, purpose string) *subnetwork {
	for _, subnet := range n.subnets {
		if subnet.ref.place == region && subnet.Purpose == purpose && subnet.Role == "ACTIVE" {
			return subnet
		}
	}
	return nil
}

func (s *Server) insertSubnetwork(c *call, wanted *compute.Subnetwork) (*operation, *Error) {
	r, err := newName(c, &s.subnetworks)
	if err != nil {
		return nil, err
	}
	parent, err := s.referredNetwork("resource.network", wanted.Network, c.Project)
	if err != nil {
		return nil, err
	}
	if err := cmp.Or(settleIPv6(wanted, s.serials+1), checkRanges(wanted, parent, nil), settleFlowLogs(wanted, c.raw, defaultFlowSampling)); err != nil {
		return nil, err
	}
	primary := netip.MustParsePrefix(wanted.IpCidrRange)
	wanted.State = ""
	switch proxy := isProxyOnly(wanted.Purpose); {
	case parent.ref.project != c.Project:
		return nil, invalid("resource.network", wanted.Network, "The network must be in the subnetwork's project.")
	case proxy != (wanted.Role != ""):
		return nil, invalid("resource.role", wanted.Role, "A proxy-only subnetwork needs a role, and no other takes one.")
	case proxy && primary.Bits() > 26:
		return nil, invalid("resource.ipCidrRange", primary, "A proxy-only subnetwork must be /26 or larger.")
	case wanted.Role == "ACTIVE" && parent.activeProxy(r.place, wanted.Purpose) != nil:
		return nil, invalid("resource.role", wanted.Role, "The network already has an active subnetwork with purpose %s in this region.", wanted.Purpose)
	case wanted.Ipv6AccessType != "" && wanted.StackType != "IPV4_IPV6":
		return nil, invalid("resource.ipv6AccessType", wanted.Ipv6AccessType, "It needs stack type IPV4_IPV6.")
	case proxy:
		wanted.State = "READY"
	case wanted.Purpose == "PRIVATE_RFC_1918":
		wanted.Purpose = "PRIVATE"
	}
	subnet := s.addSubnetwork(r, *wanted, parent, primary)
	subnet.busy = true
	return create(s, c, &s.subnetworks, subnet, func() { subnet.busy = false }, subnet.leaveNetwork), nil
}

func (s *Server) getSubnetwork(c *call) (any, *Error) { return s.subnetworks.find(c.target) }

func (s *Server) listSubnetworks(c *call) (any, *Error) {
	return list(s, c, &s.subnetworks, "subnetworkList")
}

func (s *Server) aggregateSubnetworks(c *call) (any, *Error) {
	type scoped struct {
		Items   []*subnetwork `json:"subnetworks"`
		Warning *listWarning  `json:"warning"`
	}
	return aggregatedList(s, c, &s.subnetworks, "subnetworkAggregatedList", func(items []*subnetwork, w *listWarning) scoped { return scoped{items, w} })
}

func (s *Server) deleteSubnetwork(c *call) (*operation, *Error) {
	return destroy(s, c, &s.subnetworks, func(n *subnetwork) *Error {
		if n.busy {
			return notReady(n.ref)
		}
		return n.users.blocks("subnetwork", n.ref)
	}, (*subnetwork).leaveNetwork)
}

func (s *Server) idleSubnetwork(c *call) (*subnetwork, *Error) {
	n, err := s.subnetworks.find(c.target)
	if err == nil && (n.busy || n.State == "DRAINING") {
		return nil, notReady(n.ref)
	}
	return n, err
}

// changeSubnetwork keeps the subnetwork busy, for VMs too, until the change is made.
func (s *Server) changeSubnetwork(c *call, n *subnetwork, apply func()) *operation {
	n.busy = true
	idle := func() { n.busy = false }
	return s.begin(c, work{verb: "compute." + c.Method, target: &n.stored, undo: idle,
		takes: s.config.Latencies.Operation, atOnce: s.config.Facts.SubnetworkChangesEndAtOnce,
		commit: func() *Error {
			apply()
			idle()
			n.Fingerprint = s.newFingerprint()
			return nil
		}})
}

func (s *Server) expandSubnetwork(c *call, request *compute.SubnetworksExpandIpCidrRangeRequest) (*operation, *Error) {
	n, err := s.idleSubnetwork(c)
	if err != nil {
		return nil, err
	}
	if err := checkRanges(&compute.Subnetwork{IpCidrRange: request.IpCidrRange, SecondaryIpRanges: n.SecondaryIpRanges}, n.network, n); err != nil {
		return nil, err
	}
	wider := netip.MustParsePrefix(request.IpCidrRange)
	if wider.Bits() >= n.ips.prefix.Bits() || !wider.Overlaps(n.ips.prefix) {
		return nil, invalid("ipCidrRange", wider, "The new range must be a superset of the original IP range %s.", n.IpCidrRange)
	}
	return s.changeSubnetwork(c, n, func() { n.IpCidrRange, n.ips.prefix, n.ips.next = wider.String(), wider, wider.Addr() }), nil
}

func (s *Server) setGoogleAccess(c *call, request *compute.SubnetworksSetPrivateIpGoogleAccessRequest) (*operation, *Error) {
	n, err := s.idleSubnetwork(c)
	if err != nil {
		return nil, err
	}
	return s.changeSubnetwork(c, n, func() { n.PrivateIpGoogleAccess = request.PrivateIpGoogleAccess }), nil
}

func (s *Server) patchSubnetwork(c *call, sent *compute.Subnetwork) (*operation, *Error) {
	n, err := s.idleSubnetwork(c)
	if err != nil {
		return nil, err
	}
	if sent.Fingerprint != n.Fingerprint {
		return nil, staleFingerprint("Subnetwork")
	}
	wanted, sampling := clone(&n.Subnetwork), defaultFlowSampling
	if sent.SecondaryIpRanges != nil {
		wanted.SecondaryIpRanges = nil // a list is replaced, not merged by position
	}
	if n.LogConfig != nil {
		sampling = n.LogConfig.FlowSampling
	}
	_ = json.Unmarshal(c.raw, wanted) // it decoded before
	if sent.LogConfig == nil && wanted.LogConfig != nil {
		wanted.LogConfig.Enable = wanted.EnableFlowLogs
	}
	if wanted.LogConfig != nil && wanted.LogConfig.Metadata != "CUSTOM_METADATA" && (sent.LogConfig == nil || len(sent.LogConfig.MetadataFields) == 0) {
		wanted.LogConfig.MetadataFields = nil
	}
	err = cmp.Or(settleFlowLogs(wanted, c.raw, sampling), settleIPv6(wanted, n.serial), checkPatch(n, wanted), checkRanges(wanted, n.network, n))
	if err != nil {
		return nil, err
	}
	drain, _ := strconv.Atoi(c.query.Get("drainTimeoutSeconds"))
	return s.changeSubnetwork(c, n, func() {
		if active := n.network.activeProxy(n.ref.place, n.Purpose); active != nil && wanted.Role != n.Role {
			active.Role, active.State, active.Fingerprint = "BACKUP", "DRAINING", s.newFingerprint()
			s.after(time.Duration(drain)*time.Second, func() { active.State = "READY" })
		}
		n.SecondaryIpRanges, n.LogConfig, n.EnableFlowLogs, n.Role = wanted.SecondaryIpRanges, wanted.LogConfig, wanted.EnableFlowLogs, wanted.Role
		n.StackType, n.Ipv6AccessType, n.PrivateIpv6GoogleAccess = wanted.StackType, wanted.Ipv6AccessType, wanted.PrivateIpv6GoogleAccess
		n.InternalIpv6Prefix, n.ExternalIpv6Prefix, n.Ipv6CidrRange = wanted.InternalIpv6Prefix, wanted.ExternalIpv6Prefix, wanted.Ipv6CidrRange
	}), nil
}

func checkPatch(n *subnetwork, wanted *compute.Subnetwork) *Error {
	changed := func(fields ...string) (names []string) {
		for _, field := range fields {
			only, _ := parseMask(field)
			if string(encode(wanted, only)) != string(encode(&n.Subnetwork, only)) {
				names = append(names, field)
			}
		}
		return names
	}
	if fixed := changed("name", "description", "ipCidrRange", "purpose", "privateIpGoogleAccess"); len(fixed) > 0 {
		return invalid("resource."+fixed[0], "", "The field cannot be changed by a patch.")
	}
	switch fields := changed("secondaryIpRanges", "logConfig", "role", "stackType,ipv6AccessType,privateIpv6GoogleAccess"); {
	case len(fields) > 1:
		return invalid("resource", "", "Only one field can be modified at a time, but the request changes %q.", fields)
	case lastPart(wanted.Network) != n.network.Name:
		return invalid("resource.network", wanted.Network, "The field cannot be changed by a patch.")
	case n.Ipv6AccessType != "" && wanted.Ipv6AccessType != n.Ipv6AccessType:
		return invalid("resource.ipv6AccessType", wanted.Ipv6AccessType, "It cannot be changed once it is set.")
	case wanted.Role != n.Role && (n.Role != "BACKUP" || wanted.Role != "ACTIVE"):
		return invalid("resource.role", wanted.Role, "Only a BACKUP subnetwork can change its role, to ACTIVE.")
	}
	kept := 0
	for _, secondary := range wanted.SecondaryIpRanges {
		at := slices.IndexFunc(n.SecondaryIpRanges, func(old *compute.SubnetworkSecondaryRange) bool { return old.RangeName == secondary.RangeName })
		if at < 0 {
			continue
		}
		if kept++; n.SecondaryIpRanges[at].IpCidrRange != secondary.IpCidrRange {
			return invalid("resource.secondaryIpRanges", secondary.RangeName, "Existing secondary range cannot be modified.")
		}
	}
	if kept < len(n.SecondaryIpRanges) && kept < len(wanted.SecondaryIpRanges) {
		return invalid("resource.secondaryIpRanges", "", "Cannot add and remove secondary IP ranges in the same request.")
	}
	return nil
}
