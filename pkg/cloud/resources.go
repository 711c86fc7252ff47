package cloud

import "google.golang.org/api/compute/v1"

// The collections of resources other than VMs.
var (
	Addresses = declareCollection[compute.Address]("addresses", "addresses", permissions{
		insert: []string{
			"compute.addresses.createInternal", "compute.addresses.setLabels", "compute.subnetworks.use", "compute.networks.use",
		},
		delete: []string{"compute.addresses.deleteInternal"},
	})
	GlobalAddresses = declareCollection[compute.Address]("globalAddresses", "addresses", permissions{
		insert: []string{"compute.globalAddresses.createInternal", "compute.globalAddresses.setLabels", "compute.networks.use"},
		delete: []string{"compute.globalAddresses.deleteInternal"},
	})
	Subnetworks = declareCollection[compute.Subnetwork]("subnetworks", "subnetworks", permissions{
		insert: []string{"compute.networks.updatePolicy"},
	})
	ResourcePolicies = declareCollection[ResourcePolicy]("resourcePolicies", "resourcePolicies", permissions{})
)

// The methods that change those resources in place.
var (
	SetAddressLabels       = declareUpdate[compute.RegionSetLabelsRequest](Addresses, "setLabels", "setLabels")
	SetGlobalAddressLabels = declareUpdate[compute.GlobalSetLabelsRequest](GlobalAddresses, "setLabels", "setLabels")

	PatchSubnetwork  = declareUpdate[compute.Subnetwork](Subnetworks, "patch", "update")
	ExpandSubnetwork = declareUpdate[compute.SubnetworksExpandIpCidrRangeRequest](Subnetworks, "expandIpCidrRange", "expandIpCidrRange")
	SetGoogleAccess  = declareUpdate[compute.SubnetworksSetPrivateIpGoogleAccessRequest](
		Subnetworks, "setPrivateIpGoogleAccess", "setPrivateIpGoogleAccess")
)

// ResourcePolicy is compute.ResourcePolicy with room for the one field that only the beta API has.
// The generated beta client would double the size of the binary for it.
type ResourcePolicy struct {
	ID                uint64 `json:"id,omitempty,string"`
	Name              string `json:"name,omitempty"`
	Description       string `json:"description,omitempty"`
	SelfLink          string `json:"selfLink,omitempty"`
	CreationTimestamp string `json:"creationTimestamp,omitempty"`
	Status            string `json:"status,omitempty"`

	SnapshotSchedule     *compute.ResourcePolicySnapshotSchedulePolicy     `json:"snapshotSchedulePolicy,omitempty"`
	InstanceSchedule     *compute.ResourcePolicyInstanceSchedulePolicy     `json:"instanceSchedulePolicy,omitempty"`
	DiskConsistencyGroup *compute.ResourcePolicyDiskConsistencyGroupPolicy `json:"diskConsistencyGroupPolicy,omitempty"`
	GroupPlacement       *GroupPlacement                                   `json:"groupPlacementPolicy,omitempty"`
}

// GroupPlacement puts VMs close together or far apart.
type GroupPlacement struct {
	AvailabilityDomainCount int64  `json:"availabilityDomainCount,omitempty"`
	Collocation             string `json:"collocation,omitempty"`
	VMCount                 int64  `json:"vmCount,omitempty"`
	// MaxDistance is read and written only through the beta API.
	MaxDistance int64 `json:"maxDistance,omitempty"`
}
