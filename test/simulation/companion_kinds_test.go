package simulation

import (
	"fmt"
	"maps"

	"google.golang.org/api/compute/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gceactuator/gce-actuator/internal/emulator"
	"github.com/gceactuator/gce-actuator/pkg/apis/cnrm"
	computev1 "github.com/gceactuator/gce-actuator/pkg/apis/compute/v1beta1"
)

// companionObject is a Kubernetes object of any companion kind.
type companionObject interface {
	client.Object
	CommonStatus() *cnrm.Status
}

// companionManifest is what a user writes, in the terms of no one kind.
type companionManifest struct {
	name, resourceID, description string
	// ownerID goes into an ordinary field of the spec, so that the observer can tell which object an insert is for.
	ownerID string
	// colour stands for the fields that can be edited.
	colour         string
	deletionPolicy string
}

// cloudState is what the emulator shows of a resource.
type cloudState struct {
	id                    uint64
	selfLink, description string
	// settings are the fields that can be edited.
	settings string
}

// companionKind adapts a history to one kind of companion.
type companionKind interface {
	fmt.Stringer
	// collection is the first part of the names of the kind's methods and permissions.
	collection() string
	blank(name string) companionObject
	// setSpec writes a manifest into an object.
	setSpec(object companionObject, manifest companionManifest)
	// wantedSettings returns the cloudState.settings that an object asks for.
	wantedSettings(object companionObject) string
	selfLink(object companionObject) string
	// acquirable reports whether the immutable fields of a resource made from one manifest fit another manifest.
	acquirable(made, by companionManifest) bool
	find(w *world, name string) (cloudState, bool)
	// createForeign creates a resource as somebody else would. If different is set, no object can acquire it.
	createForeign(cloud *emulator.Server, like companionManifest, different bool) (id uint64, err error)
}

func (m companionManifest) cloudName() string {
	if m.resourceID != "" {
		return m.resourceID
	}
	return m.name
}

func companionRole() []string {
	role := []string{"compute.networks.updatePolicy", "compute.subnetworks.update", "compute.subnetworks.setPrivateIpGoogleAccess"}
	for _, collection := range []string{"addresses", "globalAddresses", "subnetworks", "resourcePolicies"} {
		for _, verb := range []string{"create", "delete", "get", "list"} {
			role = append(role, "compute."+collection+"."+verb)
		}
	}
	return append(role, "compute.addresses.setLabels", "compute.globalAddresses.setLabels",
		"compute.regionOperations.get", "compute.regionOperations.list", "compute.globalOperations.get", "compute.globalOperations.list")
}

// addressKind is an external ComputeAddress. A global one gets its labels only in a second call.
type addressKind struct{ global bool }

func (addressKind) String() string { return "ComputeAddress" }

func (k addressKind) collection() string {
	if k.global {
		return "globalAddresses"
	}
	return "addresses"
}

func (k addressKind) location() string {
	if k.global {
		return "global"
	}
	return region
}

func (addressKind) blank(name string) companionObject {
	return &computev1.ComputeAddress{ObjectMeta: named(name)}
}

func (k addressKind) setSpec(object companionObject, m companionManifest) {
	address := object.(*computev1.ComputeAddress)
	address.Labels = map[string]string{"owner": m.ownerID, "colour": m.colour}
	address.Spec = computev1.ComputeAddressSpec{Location: k.location(), NetworkTier: "PREMIUM", IPVersion: "IPV4"}
	address.Spec.ResourceID, address.Spec.Description = m.resourceID, m.description
}

func (addressKind) wantedSettings(object companionObject) string {
	return fmt.Sprint(object.GetLabels())
}

func (addressKind) selfLink(object companionObject) string {
	return object.(*computev1.ComputeAddress).Status.SelfLink
}

func (addressKind) acquirable(_, _ companionManifest) bool { return true }

func (addressKind) find(w *world, name string) (cloudState, bool) {
	for _, address := range w.cloud.Addresses(project) {
		if address.Name == name {
			labels := maps.Clone(address.Labels)
			delete(labels, "managed-by-cnrm")
			return cloudState{address.Id, address.SelfLink, address.Description, fmt.Sprint(labels)}, true
		}
	}
	return cloudState{}, false
}

func (k addressKind) createForeign(cloud *emulator.Server, like companionManifest, different bool) (uint64, error) {
	address := &compute.Address{Name: like.cloudName(), Description: like.description}
	switch {
	case different && k.global:
		address.IpVersion = "IPV6"
	case different:
		address.NetworkTier = "STANDARD"
	}
	return cloud.CreateForeignAddress(project, k.location(), address)
}

// subnetworkKind is a ComputeSubnetwork. An edit takes up to two calls, of which one has no fingerprint to guard it.
type subnetworkKind struct{}

func networkPath(name string) string { return "projects/" + project + "/global/networks/" + name }

// rangeOf gives each name a range of its own, by its first letter.
func rangeOf(name string) string { return fmt.Sprintf("10.%d.0.0/24", name[0]) }

func (subnetworkKind) String() string { return "ComputeSubnetwork" }

func (subnetworkKind) collection() string { return "subnetworks" }

func (subnetworkKind) blank(name string) companionObject {
	return &computev1.ComputeSubnetwork{ObjectMeta: named(name)}
}

func (subnetworkKind) setSpec(object companionObject, m companionManifest) {
	object.(*computev1.ComputeSubnetwork).Spec = computev1.ComputeSubnetworkSpec{
		ResourceID:            m.resourceID,
		Description:           m.description,
		Region:                region,
		NetworkRef:            computev1.Reference{Reference: cnrm.Reference{External: networkPath("main")}},
		IPCIDRRange:           rangeOf(m.cloudName()),
		PrivateIPGoogleAccess: new(m.colour == "red"),
		LogConfig:             &computev1.LogConfig{FilterExpr: m.ownerID + " != '" + m.colour + "'"},
	}
}

func (subnetworkKind) wantedSettings(object companionObject) string {
	spec := object.(*computev1.ComputeSubnetwork).Spec
	return fmt.Sprint(*spec.PrivateIPGoogleAccess, " ", spec.LogConfig.FilterExpr)
}

func (subnetworkKind) selfLink(object companionObject) string {
	return object.(*computev1.ComputeSubnetwork).Status.SelfLink
}

func (subnetworkKind) acquirable(_, _ companionManifest) bool { return true }

func (subnetworkKind) find(w *world, name string) (cloudState, bool) {
	for _, subnetwork := range w.cloud.Subnetworks(project) {
		if subnetwork.Name != name {
			continue
		}
		filter := ""
		if subnetwork.LogConfig != nil {
			filter = subnetwork.LogConfig.FilterExpr
		}
		settings := fmt.Sprint(subnetwork.PrivateIpGoogleAccess, " ", filter)
		return cloudState{subnetwork.Id, subnetwork.SelfLink, subnetwork.Description, settings}, true
	}
	return cloudState{}, false
}

func (subnetworkKind) createForeign(cloud *emulator.Server, like companionManifest, different bool) (uint64, error) {
	name := like.cloudName()
	subnetwork := &compute.Subnetwork{Name: name, Description: like.description, Network: networkPath("main"), IpCidrRange: rangeOf(name)}
	if different {
		subnetwork.Network = networkPath("other")
	}
	return cloud.CreateForeignSubnetwork(project, region, subnetwork)
}

// policyKind is a ComputeResourcePolicy with a snapshot schedule. None of its fields can be edited.
type policyKind struct{}

func (policyKind) String() string { return "ComputeResourcePolicy" }

func (policyKind) collection() string { return "resourcePolicies" }

func (policyKind) blank(name string) companionObject {
	return &computev1.ComputeResourcePolicy{ObjectMeta: named(name)}
}

func (policyKind) setSpec(object companionObject, m companionManifest) {
	schedule := &computev1.SnapshotSchedulePolicy{
		SnapshotProperties: &computev1.SnapshotProperties{Labels: map[string]string{"owner": m.ownerID}},
	}
	schedule.Schedule.DailySchedule = &computev1.DailySchedule{DaysInCycle: 1, StartTime: "04:00"}
	object.(*computev1.ComputeResourcePolicy).Spec = computev1.ComputeResourcePolicySpec{
		ResourceID: m.resourceID, Description: m.description, Region: region, SnapshotSchedulePolicy: schedule,
	}
}

func (policyKind) wantedSettings(companionObject) string { return "" }

func (policyKind) selfLink(object companionObject) string {
	return object.(*computev1.ComputeResourcePolicy).Status.SelfLink
}

// acquirable compares the owners' ids, because a policy has no mutable field to carry them.
func (policyKind) acquirable(made, by companionManifest) bool { return made.ownerID == by.ownerID }

func (policyKind) find(w *world, name string) (cloudState, bool) {
	for _, policy := range w.cloud.ResourcePolicies(project) {
		if policy.Name == name {
			return cloudState{id: policy.Id, selfLink: policy.SelfLink, description: policy.Description}, true
		}
	}
	return cloudState{}, false
}

func (policyKind) createForeign(cloud *emulator.Server, like companionManifest, different bool) (uint64, error) {
	daily := &compute.ResourcePolicyDailyCycle{DaysInCycle: 1, StartTime: "04:00"}
	if different {
		daily.StartTime = "16:00"
	}
	labels := map[string]string{"owner": like.ownerID}
	policy := &compute.ResourcePolicy{Name: like.cloudName(), Description: like.description}
	policy.SnapshotSchedulePolicy = &compute.ResourcePolicySnapshotSchedulePolicy{
		Schedule:           &compute.ResourcePolicySnapshotSchedulePolicySchedule{DailySchedule: daily},
		SnapshotProperties: &compute.ResourcePolicySnapshotSchedulePolicySnapshotProperties{Labels: labels},
	}
	return cloud.CreateForeignPolicy(project, region, policy)
}
