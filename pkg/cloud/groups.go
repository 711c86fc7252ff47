package cloud

import (
	"context"
	"slices"
	"strings"

	"google.golang.org/api/compute/v1"

	"github.com/gceactuator/gce-actuator/pkg/cloud/names"
)

var (
	instanceGroupsGet             = declare("instanceGroups.get", reads, "compute.instanceGroups.get")
	instanceGroupsInsert          = declare("instanceGroups.insert", writes, "compute.instanceGroups.create")
	instanceGroupsListInstances   = declare("instanceGroups.listInstances", reads, "compute.instanceGroups.list")
	instanceGroupsAddInstances    = declare("instanceGroups.addInstances", writes, "compute.instanceGroups.update", "compute.instances.use")
	instanceGroupsRemoveInstances = declare("instanceGroups.removeInstances", writes, "compute.instanceGroups.update")
	backendServicesGet            = declare("regionBackendServices.get", reads, "compute.regionBackendServices.get")
	backendServicesPatch          = declare("regionBackendServices.patch", writes,
		"compute.regionBackendServices.update", "compute.healthChecks.useReadOnly", "compute.regionHealthChecks.useReadOnly")
)

// JoinBackendService returns once the VM is in the instance group of that name in its zone, and the
// group is a backend of the regional service. A missing group is made on the VM's own network.
func (c *Client) JoinBackendService(ctx context.Context, key names.Instance, group, service string) error {
	// Machines made together would otherwise race for the group's name and the service's fingerprint.
	lock := c.groupLocks.get(key.Project+"/"+key.Region()+"/"+service, func() *turn { return &turn{} })
	if err := lock.take(ctx); err != nil {
		return unsent(err)
	}
	defer lock.release()

	groupLink, err := c.ensureGroup(ctx, key, group)
	if err != nil {
		return err
	}
	member, err := c.inGroup(ctx, key, group)
	if err == nil && !member {
		request := &compute.InstanceGroupsAddInstancesRequest{Instances: references(key)}
		err = c.writeAndWait(ctx, instanceGroupsAddInstances, locationOf(key), func(ctx context.Context, conn *connection) (*compute.Operation, error) {
			return conn.compute.InstanceGroups.AddInstances(key.Project, key.Zone, group, request).Context(ctx).Do()
		})
	}
	if err != nil && !isClass(err, AlreadyExists) {
		return err
	}
	return c.addBackend(ctx, key, groupLink, service)
}

// LeaveInstanceGroup returns once the VM is out of the group, or the group is gone.
func (c *Client) LeaveInstanceGroup(ctx context.Context, key names.Instance, group string) error {
	member, err := c.inGroup(ctx, key, group)
	if member {
		request := &compute.InstanceGroupsRemoveInstancesRequest{Instances: references(key)}
		err = c.writeAndWait(ctx, instanceGroupsRemoveInstances, locationOf(key), func(ctx context.Context, conn *connection) (*compute.Operation, error) {
			return conn.compute.InstanceGroups.RemoveInstances(key.Project, key.Zone, group, request).Context(ctx).Do()
		})
	}
	if isMissing(err, "/instanceGroups/"+group) || isMissing(err, "/instances/"+key.Name) {
		return nil
	}
	return err
}

func (c *Client) ensureGroup(ctx context.Context, key names.Instance, name string) (link string, err error) {
	get := func() (*compute.InstanceGroup, error) {
		return call(ctx, c, instanceGroupsGet, locationOf(key), func(ctx context.Context, conn *connection) (*compute.InstanceGroup, error) {
			return conn.compute.InstanceGroups.Get(key.Project, key.Zone, name).Context(ctx).Do()
		})
	}
	group, err := get()
	if isMissing(err, "/instanceGroups/"+name) {
		if err = c.insertGroup(ctx, key, name); err == nil || isClass(err, AlreadyExists) {
			group, err = get()
		}
	}
	if err != nil {
		return "", err
	}
	return group.SelfLink, nil
}

func (c *Client) insertGroup(ctx context.Context, key names.Instance, name string) error {
	// The VM's own links name the host project of a Shared VPC.
	instance, err := c.getInstance(ctx, key, "networkInterfaces(network,subnetwork)")
	if err != nil {
		return err
	}
	if instance == nil || len(instance.NetworkInterfaces) == 0 {
		return &Error{Class: NotFound, Message: key.String() + " was not found"}
	}
	first := instance.NetworkInterfaces[0]
	group := &compute.InstanceGroup{Name: name, Network: first.Network, Subnetwork: first.Subnetwork}
	return c.writeAndWait(ctx, instanceGroupsInsert, locationOf(key), func(ctx context.Context, conn *connection) (*compute.Operation, error) {
		return conn.compute.InstanceGroups.Insert(key.Project, key.Zone, group).Context(ctx).Do()
	})
}

func (c *Client) inGroup(ctx context.Context, key names.Instance, group string) (bool, error) {
	request := &compute.InstanceGroupsListInstancesRequest{InstanceState: "ALL"}
	for pageToken := ""; ; {
		page, err := call(ctx, c, instanceGroupsListInstances, locationOf(key), func(ctx context.Context, conn *connection) (*compute.InstanceGroupsListInstances, error) {
			return fromPage(conn.compute.InstanceGroups.ListInstances(key.Project, key.Zone, group, request), pageToken).Context(ctx).Do()
		})
		if err != nil {
			return false, err
		}
		if slices.ContainsFunc(page.Items, func(item *compute.InstanceWithNamedPorts) bool { return linksTo(key, item.Instance) }) {
			return true, nil
		}
		if pageToken = page.NextPageToken; pageToken == "" {
			return false, nil
		}
	}
}

func (c *Client) addBackend(ctx context.Context, key names.Instance, groupLink, name string) error {
	var service *compute.BackendService
	listed := func() (_ bool, err error) {
		service, err = call(ctx, c, backendServicesGet, locationOf(key), func(ctx context.Context, conn *connection) (*compute.BackendService, error) {
			return conn.compute.RegionBackendServices.Get(key.Project, key.Region(), name).Context(ctx).Do()
		})
		return err == nil && slices.ContainsFunc(service.Backends, func(backend *compute.Backend) bool {
			return strings.HasSuffix(backend.Group, "/zones/"+key.Zone+"/instanceGroups/"+names.LastSegment(groupLink))
		}), err
	}
	return c.writeAndConfirm(ctx, backendServicesPatch, key, listed, func(ctx context.Context, conn *connection) (*compute.Operation, error) {
		patch := &compute.BackendService{
			Fingerprint: service.Fingerprint,
			Backends:    append(service.Backends, &compute.Backend{Group: groupLink, BalancingMode: "CONNECTION"}),
		}
		return conn.compute.RegionBackendServices.Patch(key.Project, key.Region(), name, patch).Context(ctx).Do()
	})
}
