package companion

import (
	"cmp"
	"context"
	"maps"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"google.golang.org/api/compute/v1"

	"github.com/gceactuator/gce-actuator/pkg/apis/cnrm"
	computev1 "github.com/gceactuator/gce-actuator/pkg/apis/compute/v1beta1"
	"github.com/gceactuator/gce-actuator/pkg/cloud"
)

const (
	internalType = "INTERNAL"
	externalType = "EXTERNAL"
	// managedLabel is on Config Connector's addresses too, and people filter by it.
	managedLabel = "managed-by-cnrm"
	maxLabels    = 64
)

var (
	cloudLabelKey   = regexp.MustCompile(`^[a-z][-_a-z0-9]{0,62}$`)
	cloudLabelValue = regexp.MustCompile(`^[-_a-z0-9]{0,63}$`)
)

type addressKind struct{}

func (addressKind) about() kindInfo {
	info := connectorKind("compute", "ComputeAddress", "computeaddresses")
	info.collection, info.refresh = "addresses", 30*time.Second
	return info
}

func (addressKind) shortName(o *computev1.ComputeAddress) string {
	return cloudName(o, o.Spec.ResourceID)
}

func (addressKind) locate(ctx context.Context, refs *references, o *computev1.ComputeAddress) (identity, error) {
	return refs.computeIdentity(ctx, o.Spec.Location, o.Spec.ResourceID)
}

func (addressKind) build(ctx context.Context, refs *references, o *computev1.ComputeAddress, id identity) (*compute.Address, error) {
	spec := o.Spec
	address := &compute.Address{
		Name:             id.Name,
		Description:      spec.Description,
		Address:          spec.Address,
		AddressType:      spec.AddressType,
		IpVersion:        spec.IPVersion,
		Ipv6EndpointType: spec.IPv6EndpointType,
		Purpose:          spec.Purpose,
	}
	// Google reports PREMIUM for an internal address, so it ends up in exported manifests, but takes no tier for one.
	if spec.AddressType != internalType {
		address.NetworkTier = spec.NetworkTier
	}
	if spec.PrefixLength != nil {
		address.PrefixLength = *spec.PrefixLength
	}
	var err error
	if address.Labels, err = addressLabels(o.Labels); err != nil {
		return nil, err
	}
	if address.Network, err = refs.network(ctx, spec.NetworkRef, id); err != nil {
		return nil, err
	}
	subnetworks := "projects/" + id.Project + "/regions/" + id.Location + "/subnetworks/"
	if address.Subnetwork, err = refs.resolveCompute(ctx, subnetworkField, spec.SubnetworkRef, subnetworkReferent, subnetworks); err != nil {
		return nil, err
	}
	if region := segment(address.Subnetwork, "regions"); region != "" && region != id.Location {
		return nil, problemf(cnrm.ReasonDependencyInvalid, "%s is in %s, but spec.location is %s. An address must be in its subnetwork's region.", subnetworkField, region, id.Location)
	}
	return address, nil
}

func addressLabels(objectLabels map[string]string) (map[string]string, error) {
	labels := map[string]string{}
	for _, key := range slices.Sorted(maps.Keys(objectLabels)) {
		if strings.Contains(key, "/") {
			continue
		}
		if labels[key] = objectLabels[key]; !cloudLabelKey.MatchString(key) || !cloudLabelValue.MatchString(labels[key]) {
			return nil, problemf(cnrm.ReasonUpdateFailed, "metadata.labels has %s=%s, which Google would refuse. Use lower-case letters, digits, - and _, "+
				"or give the key a prefix, like example.com/%[1]s, to keep it out of the cloud.", key, labels[key])
		}
	}
	if labels[managedLabel] = "true"; len(labels) > maxLabels {
		return nil, problemf(cnrm.ReasonUpdateFailed, "metadata.labels makes %d cloud labels, and Google allows %d. Remove some.", len(labels), maxLabels)
	}
	return labels, nil
}

func (addressKind) next(_ *computev1.ComputeAddress, id identity, want, have *compute.Address, _ history) (*step, error) {
	if err := checkImmutable(
		field{"spec.addressType", cmp.Or(want.AddressType, externalType), cmp.Or(have.AddressType, externalType)},
		field{"spec.ipVersion", cmp.Or(want.IpVersion, ipVersion(want.Address)), cmp.Or(have.IpVersion, ipVersion(have.Address))},
		field{"spec.address", canonicalIP(want.Address), canonicalIP(have.Address)},
		field{"spec.description", want.Description, have.Description},
		field{"spec.ipv6EndpointType", want.Ipv6EndpointType, have.Ipv6EndpointType},
		field{"spec.networkTier", want.NetworkTier, cmp.Or(have.NetworkTier, "PREMIUM")},
		field{"spec.prefixLength", nonZero(want.PrefixLength), nonZero(have.PrefixLength)},
		field{"spec.purpose", want.Purpose, have.Purpose},
		field{networkField, want.Network, pathOfLink(have.Network)},
		field{subnetworkField, want.Subnetwork, pathOfLink(have.Subnetwork)},
	); err != nil {
		return nil, err
	}
	labels := maps.Clone(want.Labels)
	for key, value := range have.Labels {
		if _, ours := labels[key]; !ours && strings.HasPrefix(key, "goog-") { // Google's own services put these there.
			labels[key] = value
		}
	}
	if maps.Equal(labels, have.Labels) {
		return nil, nil
	}
	return &step{doing: "setting the labels", send: func(ctx context.Context, c *cloud.Client) error {
		return c.SetAddressLabels(ctx, id.key(), labels, have.LabelFingerprint)
	}}, nil
}

func ipVersion(ip string) string {
	if strings.Contains(ip, ":") {
		return "IPV6"
	}
	return "IPV4"
}

func canonicalIP(ip string) string {
	if parsed, err := netip.ParseAddr(ip); err == nil {
		return parsed.String()
	}
	return ip
}

func nonZero(n int64) string {
	if n == 0 {
		return ""
	}
	return strconv.FormatInt(n, 10)
}

func (addressKind) facts(have *compute.Address) facts {
	found := computeFacts(have.Id, have.CreationTimestamp)
	if have.Status == "RESERVING" {
		found.busy = have.Status
	}
	for _, user := range have.Users {
		found.users = append(found.users, pathOfLink(user))
	}
	return found
}

func (addressKind) report(o *computev1.ComputeAddress, have *compute.Address) {
	have = cmp.Or(have, &compute.Address{})
	o.Status = computev1.ComputeAddressStatus{
		Status:            o.Status.Status,
		SelfLink:          have.SelfLink,
		CreationTimestamp: have.CreationTimestamp,
		LabelFingerprint:  have.LabelFingerprint,
		Users:             slices.Sorted(slices.Values(have.Users)),
		ObservedState:     computev1.AddressState{Address: have.Address},
	}
}

func (addressKind) list(ctx context.Context, c *cloud.Client, id identity) (map[string]*compute.Address, error) {
	items, err := c.Addresses(ctx, id.Project, id.key().Region)
	return byName(items, func(address *compute.Address) string { return address.Name }), err
}

func (addressKind) get(ctx context.Context, c *cloud.Client, id identity) (*compute.Address, error) {
	return c.Address(ctx, id.key())
}

func (addressKind) insert(ctx context.Context, c *cloud.Client, id identity, want *compute.Address, requestID string) (uint64, error) {
	return c.InsertAddress(ctx, id.key(), want, requestID)
}

func (addressKind) remove(ctx context.Context, c *cloud.Client, id identity, _ *compute.Address) error {
	return c.DeleteAddress(ctx, id.key())
}
