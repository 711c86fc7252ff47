package cloud

import (
	"context"
	"net/http"
	"net/url"
	"strings"

	"google.golang.org/api/compute/v1"
)

var (
	resourcePoliciesList   = declare("resourcePolicies.list", reads, "compute.resourcePolicies.list")
	resourcePoliciesGet    = declare("resourcePolicies.get", reads, "compute.resourcePolicies.get")
	resourcePoliciesInsert = declare("resourcePolicies.insert", writes, "compute.resourcePolicies.create")
	resourcePoliciesDelete = declare("resourcePolicies.delete", writes, "compute.resourcePolicies.delete")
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

func (conn *connection) policiesURL(project, region string, beta bool) string {
	base := conn.computeBase
	if beta {
		base = strings.TrimSuffix(base, "v1/") + "beta/"
	}
	return base + "projects/" + url.PathEscape(project) + "/regions/" + url.PathEscape(region) + "/resourcePolicies"
}

// ResourcePolicies lists a region's resource policies, without their MaxDistance.
func (c *Client) ResourcePolicies(ctx context.Context, project, region string) ([]*ResourcePolicy, error) {
	return listResources(ctx, c, resourcePoliciesList, regional(project, region), func(ctx context.Context, conn *connection, pageToken string) (page resourcePage[ResourcePolicy], err error) {
		address := conn.policiesURL(project, region, false)
		if pageToken != "" {
			address += "?pageToken=" + url.QueryEscape(pageToken)
		}
		err = conn.doJSON(ctx, http.MethodGet, address, nil, &page)
		return page, err
	})
}

// ResourcePolicy reads one resource policy.
func (c *Client) ResourcePolicy(ctx context.Context, key ResourceKey, beta bool) (*ResourcePolicy, error) {
	return getResource(ctx, c, resourcePoliciesGet, key, "resourcePolicies", func(ctx context.Context, conn *connection) (*ResourcePolicy, error) {
		policy := &ResourcePolicy{}
		return policy, conn.doJSON(ctx, http.MethodGet, conn.policiesURL(key.Project, key.Region, beta)+"/"+url.PathEscape(key.Name), nil, policy)
	})
}

// InsertResourcePolicy makes a resource policy and returns its id.
func (c *Client) InsertResourcePolicy(ctx context.Context, key ResourceKey, policy *ResourcePolicy, beta bool, requestID string) (uint64, error) {
	return c.insertResource(ctx, resourcePoliciesInsert, key, func(ctx context.Context, conn *connection) (*compute.Operation, error) {
		op := &compute.Operation{}
		return op, conn.doJSON(ctx, http.MethodPost, conn.policiesURL(key.Project, key.Region, beta)+"?requestId="+url.QueryEscape(requestID), policy, op)
	})
}

// DeleteResourcePolicy deletes a resource policy.
func (c *Client) DeleteResourcePolicy(ctx context.Context, key ResourceKey) error {
	return c.deleteResource(ctx, resourcePoliciesDelete, key, "resourcePolicies", func(ctx context.Context, conn *connection) (*compute.Operation, error) {
		return conn.compute.ResourcePolicies.Delete(key.Project, key.Region, key.Name).Context(ctx).Do()
	})
}
