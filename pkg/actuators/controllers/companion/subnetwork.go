package companion

import (
	"cmp"
	"context"
	"math"
	"net/netip"
	"slices"
	"strings"

	"google.golang.org/api/compute/v1"

	"github.com/gceactuator/gce-actuator/pkg/apis/cnrm"
	computev1 "github.com/gceactuator/gce-actuator/pkg/apis/compute/v1beta1"
	"github.com/gceactuator/gce-actuator/pkg/cloud"
)

const privatePurpose = "PRIVATE"

type subnetworkKind struct{}

func (subnetworkKind) about() kindInfo {
	info := subnetworkReferent.kindInfo
	info.collection = "subnetworks"
	return info
}

func (subnetworkKind) shortName(o *computev1.ComputeSubnetwork) string {
	return cloudName(o, o.Spec.ResourceID)
}

func (subnetworkKind) locate(ctx context.Context, refs *references, o *computev1.ComputeSubnetwork) (identity, error) {
	return refs.computeIdentity(ctx, o.Spec.Region, o.Spec.ResourceID)
}

func (subnetworkKind) build(ctx context.Context, refs *references, o *computev1.ComputeSubnetwork, id identity) (*compute.Subnetwork, error) {
	spec := o.Spec
	network, err := refs.network(ctx, &spec.NetworkRef, id)
	if err != nil {
		return nil, err
	}
	subnetwork := &compute.Subnetwork{
		Name:                    id.Name,
		Description:             spec.Description,
		Network:                 network,
		IpCidrRange:             spec.IPCIDRRange,
		Purpose:                 spec.Purpose,
		Role:                    spec.Role,
		StackType:               spec.StackType,
		Ipv6AccessType:          spec.IPv6AccessType,
		PrivateIpv6GoogleAccess: spec.PrivateIPv6GoogleAccess,
		LogConfig:               flowLogs(spec.LogConfig),
	}
	if spec.StackType == "IPV4_ONLY" {
		subnetwork.Ipv6AccessType = ""
	}
	if spec.PrivateIPGoogleAccess != nil {
		subnetwork.PrivateIpGoogleAccess = *spec.PrivateIPGoogleAccess
		subnetwork.ForceSendFields = append(subnetwork.ForceSendFields, "PrivateIpGoogleAccess")
	}
	if spec.SecondaryIPRange != nil {
		subnetwork.ForceSendFields = append(subnetwork.ForceSendFields, "SecondaryIpRanges")
	}
	for _, secondary := range spec.SecondaryIPRange {
		subnetwork.SecondaryIpRanges = append(subnetwork.SecondaryIpRanges,
			&compute.SubnetworkSecondaryRange{RangeName: secondary.RangeName, IpCidrRange: secondary.IPCIDRRange})
	}
	return subnetwork, checkRangesApart(subnetwork)
}

func checkRangesApart(subnetwork *compute.Subnetwork) error {
	primary, _ := netip.ParsePrefix(subnetwork.IpCidrRange)
	seen := []netip.Prefix{primary}
	for i, secondary := range subnetwork.SecondaryIpRanges {
		prefix, _ := netip.ParsePrefix(secondary.IpCidrRange)
		if other := slices.IndexFunc(seen, prefix.Overlaps); other >= 0 {
			return problemf(cnrm.ReasonUpdateFailed, "spec.secondaryIpRange[%d].ipCidrRange %s overlaps %s. Choose ranges that are apart.", i, prefix, seen[other])
		}
		seen = append(seen, prefix)
	}
	return nil
}

// flowLogs sends every default, because the CRD's differ from Google's.
func flowLogs(spec *computev1.LogConfig) *compute.SubnetworkLogConfig {
	if spec == nil {
		return nil
	}
	return &compute.SubnetworkLogConfig{
		Enable:              true,
		AggregationInterval: cmp.Or(spec.AggregationInterval, "INTERVAL_5_SEC"),
		FlowSampling:        *cmp.Or(spec.FlowSampling, new(0.5)),
		Metadata:            cmp.Or(spec.Metadata, "INCLUDE_ALL_METADATA"),
		MetadataFields:      slices.Sorted(slices.Values(spec.MetadataFields)),
		FilterExpr:          cmp.Or(spec.FilterExpr, "true"),
		ForceSendFields:     []string{"FlowSampling", "MetadataFields"},
	}
}

func sameFlowLogs(want, have *compute.SubnetworkLogConfig) bool {
	if enabled := have != nil && have.Enable; want == nil || !enabled {
		return want == nil && !enabled
	}
	return want.AggregationInterval == have.AggregationInterval &&
		math.Abs(want.FlowSampling-have.FlowSampling) < 1e-6 && // Google keeps 32 bits of it.
		want.Metadata == have.Metadata &&
		slices.Equal(want.MetadataFields, slices.Sorted(slices.Values(have.MetadataFields))) &&
		want.FilterExpr == cmp.Or(have.FilterExpr, "true")
}

func subnetworkPurpose(purpose string) string {
	if purpose == "" || purpose == "PRIVATE_RFC_1918" {
		return privatePurpose
	}
	return purpose
}

func checkSubnetworkReachable(want, have *compute.Subnetwork) error {
	if err := checkImmutable(
		field{networkField, want.Network, pathOfLink(have.Network)},
		field{"spec.purpose", subnetworkPurpose(want.Purpose), subnetworkPurpose(have.Purpose)},
		field{"spec.description", want.Description, have.Description},
		field{"spec.ipv6AccessType", want.Ipv6AccessType, cmp.Or(have.Ipv6AccessType, want.Ipv6AccessType)},
	); err != nil {
		return err
	}
	wanted, _ := netip.ParsePrefix(want.IpCidrRange)
	present, _ := netip.ParsePrefix(have.IpCidrRange)
	if wanted.Bits() > present.Bits() || !wanted.Contains(present.Addr()) {
		return problemf(cnrm.ReasonUpdateFailed, "spec.ipCidrRange is %s, but the subnetwork has %s, and a range can only grow. Set it to that, or to a range that contains it.", want.IpCidrRange, have.IpCidrRange)
	}
	return nil
}

// next changes one field, since Google takes no more in a call. Ranges go before others grow or come, to make room.
func (subnetworkKind) next(o *computev1.ComputeSubnetwork, id identity, want, have *compute.Subnetwork, history history) (*step, error) {
	if err := checkSubnetworkReachable(want, have); err != nil {
		return nil, err
	}
	patch := func(doing string, change *compute.Subnetwork) (*step, error) {
		change.Fingerprint = have.Fingerprint
		return &step{doing: doing, send: func(ctx context.Context, c *cloud.Client) error { return c.PatchSubnetwork(ctx, id.key(), change) }}, nil
	}
	kept, surplus := splitRanges(have.SecondaryIpRanges, want.SecondaryIpRanges)
	_, missing := splitRanges(want.SecondaryIpRanges, have.SecondaryIpRanges)
	differs := func(want, have string) bool { return want != "" && want != have }

	switch {
	case o.Spec.SecondaryIPRange != nil && len(surplus) > 0:
		return patch("removing the secondary ranges "+rangeNames(surplus), &compute.Subnetwork{SecondaryIpRanges: kept, ForceSendFields: []string{"SecondaryIpRanges"}})
	case want.IpCidrRange != have.IpCidrRange:
		return &step{doing: "expanding the range to " + want.IpCidrRange, send: func(ctx context.Context, c *cloud.Client) error {
			return c.ExpandSubnetwork(ctx, id.key(), want.IpCidrRange)
		}}, nil
	case len(missing) > 0:
		return patch("adding the secondary ranges "+rangeNames(missing), &compute.Subnetwork{SecondaryIpRanges: slices.Concat(kept, missing)})
	case o.Spec.PrivateIPGoogleAccess != nil && want.PrivateIpGoogleAccess != have.PrivateIpGoogleAccess:
		return &step{doing: "setting privateIpGoogleAccess", send: func(ctx context.Context, c *cloud.Client) error {
			return c.SetPrivateGoogleAccess(ctx, id.key(), want.PrivateIpGoogleAccess)
		}}, nil
	case !sameFlowLogs(want.LogConfig, have.LogConfig):
		return patch("setting the flow logs", &compute.Subnetwork{LogConfig: cmp.Or(want.LogConfig, &compute.SubnetworkLogConfig{ForceSendFields: []string{"Enable"}})})
	case differs(want.StackType, cmp.Or(have.StackType, "IPV4_ONLY")),
		differs(want.PrivateIpv6GoogleAccess, cmp.Or(have.PrivateIpv6GoogleAccess, "DISABLE_GOOGLE_ACCESS")):
		return patch("setting the IPv6 fields", &compute.Subnetwork{
			StackType: want.StackType, Ipv6AccessType: want.Ipv6AccessType, PrivateIpv6GoogleAccess: want.PrivateIpv6GoogleAccess,
		})
	case !differs(want.Role, have.Role):
		return nil, nil
	case want.Role == "BACKUP":
		return nil, problemf(cnrm.ReasonUpdateFailed, "spec.role is BACKUP, but the subnetwork is ACTIVE, which ends only when another is promoted. Set role: ACTIVE on the backup subnetwork.")
	case history == unchanged:
		// Repairing this drift would let two objects that both say ACTIVE swap live traffic for ever.
		return nil, problemf(cnrm.ReasonUpdateFailed, "spec.role is ACTIVE, but another subnetwork has been promoted since. Set role: BACKUP here; setting ACTIVE after that swaps the pair back.")
	}
	return patch("promoting it to ACTIVE", &compute.Subnetwork{Role: want.Role})
}

// splitRanges parts ranges into those that others has too, with the same name and addresses, and the rest.
func splitRanges(ranges, others []*compute.SubnetworkSecondaryRange) (shared, rest []*compute.SubnetworkSecondaryRange) {
	for _, r := range ranges {
		if slices.ContainsFunc(others, func(other *compute.SubnetworkSecondaryRange) bool {
			return other.RangeName == r.RangeName && other.IpCidrRange == r.IpCidrRange
		}) {
			shared = append(shared, r)
		} else {
			rest = append(rest, r)
		}
	}
	return shared, rest
}

func rangeNames(ranges []*compute.SubnetworkSecondaryRange) string {
	names := make([]string, len(ranges))
	for i, r := range ranges {
		names[i] = r.RangeName
	}
	return strings.Join(names, ", ")
}

func (subnetworkKind) facts(have *compute.Subnetwork) facts {
	return computeFacts(have.Id, have.CreationTimestamp)
}

func (subnetworkKind) report(o *computev1.ComputeSubnetwork, have *compute.Subnetwork) {
	have = cmp.Or(have, &compute.Subnetwork{})
	o.Status = computev1.ComputeSubnetworkStatus{
		Status:             o.Status.Status,
		SelfLink:           have.SelfLink,
		CreationTimestamp:  have.CreationTimestamp,
		Fingerprint:        have.Fingerprint,
		GatewayAddress:     have.GatewayAddress,
		IPv6CIDRRange:      have.Ipv6CidrRange,
		InternalIPv6Prefix: have.InternalIpv6Prefix,
		ExternalIPv6Prefix: have.ExternalIpv6Prefix,
	}
}

func (subnetworkKind) list(ctx context.Context, c *cloud.Client, id identity) (map[string]*compute.Subnetwork, error) {
	items, err := c.Subnetworks(ctx, id.Project, id.Location)
	return byName(items, func(subnetwork *compute.Subnetwork) string { return subnetwork.Name }), err
}

func (subnetworkKind) get(ctx context.Context, c *cloud.Client, id identity) (*compute.Subnetwork, error) {
	return c.Subnetwork(ctx, id.key())
}

func (subnetworkKind) insert(ctx context.Context, c *cloud.Client, id identity, want *compute.Subnetwork, requestID string) (uint64, error) {
	return c.InsertSubnetwork(ctx, id.key(), want, requestID)
}

func (subnetworkKind) remove(ctx context.Context, c *cloud.Client, id identity, _ *compute.Subnetwork) error {
	return c.DeleteSubnetwork(ctx, id.key())
}
