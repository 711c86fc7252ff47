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
	unlock, err := c.lock(ctx, key.Project+"/"+key.Region()+"/"+service)
	if err != nil {
		return err
	}
	defer unlock()

	found, err := c.ensureGroup(ctx, key, group)
	if err != nil {
		return err
	}
	member, err := c.inGroup(ctx, key, group)
	if err == nil && !member {
		body := &compute.InstanceGroupsAddInstancesRequest{Instances: references(key)}
		add := c.api().InstanceGroups.AddInstances(key.Project, key.Zone, group, body)
		err = c.writeAndWait(ctx, instanceGroupsAddInstances, locationOf(key), sending(add))
	}
	if err != nil && !isClass(err, AlreadyExists) {
		return err
	}
	return c.addBackend(ctx, key, found.SelfLink, service)
}

// InBackendService reports whether the VM is where JoinBackendService puts it.
func (c *Client) InBackendService(ctx context.Context, key names.Instance, group, service string) (bool, error) {
	if member, err := c.inGroup(ctx, key, group); !member {
		return false, err
	}
	_, isBackend, err := c.readService(ctx, key, group, service)
	return isBackend, err
}

// LeaveInstanceGroup returns once the VM is out of the group, or the group is gone.
func (c *Client) LeaveInstanceGroup(ctx context.Context, key names.Instance, group string) error {
	member, err := c.inGroup(ctx, key, group)
	if member {
		body := &compute.InstanceGroupsRemoveInstancesRequest{Instances: references(key)}
		remove := c.api().InstanceGroups.RemoveInstances(key.Project, key.Zone, group, body)
		err = c.writeAndWait(ctx, instanceGroupsRemoveInstances, locationOf(key), sending(remove))
	}
	if isMissing(err, "/instanceGroups/"+group) || isMissing(err, "/instances/"+key.Name) {
		return nil
	}
	return err
}

func (c *Client) ensureGroup(ctx context.Context, key names.Instance, name string) (*compute.InstanceGroup, error) {
	get := c.api().InstanceGroups.Get(key.Project, key.Zone, name)
	group, err := do(ctx, c, instanceGroupsGet, locationOf(key), get)
	if !isMissing(err, "/instanceGroups/"+name) {
		return group, err
	}
	if err := c.insertGroup(ctx, key, name); err != nil && !isClass(err, AlreadyExists) {
		return nil, err
	}
	return do(ctx, c, instanceGroupsGet, locationOf(key), get)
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
	return c.writeAndWait(ctx, instanceGroupsInsert, locationOf(key), sending(c.api().InstanceGroups.Insert(key.Project, key.Zone, group)))
}

func (c *Client) inGroup(ctx context.Context, key names.Instance, group string) (bool, error) {
	body := &compute.InstanceGroupsListInstancesRequest{InstanceState: "ALL"}
	list := c.api().InstanceGroups.ListInstances(key.Project, key.Zone, group, body)
	for page, err := range listPages(ctx, c, instanceGroupsListInstances, locationOf(key), list) {
		if err != nil {
			return false, err
		}
		if slices.ContainsFunc(page.Items, func(item *compute.InstanceWithNamedPorts) bool { return linksTo(item.Instance, key) }) {
			return true, nil
		}
	}
	return false, nil
}

// readService also reports whether the service has that group, of the VM's zone, as a backend.
func (c *Client) readService(ctx context.Context, key names.Instance, group, name string) (*compute.BackendService, bool, error) {
	service, err := do(ctx, c, backendServicesGet, locationOf(key), c.api().RegionBackendServices.Get(key.Project, key.Region(), name))
	return service, err == nil && slices.ContainsFunc(service.Backends, func(backend *compute.Backend) bool {
		return strings.HasSuffix(backend.Group, "/zones/"+key.Zone+"/instanceGroups/"+group)
	}), err
}

func (c *Client) addBackend(ctx context.Context, key names.Instance, groupLink, name string) error {
	var service *compute.BackendService
	isBackend := func() (has bool, err error) {
		service, has, err = c.readService(ctx, key, names.LastSegment(groupLink), name)
		return has, err
	}
	add := func(ctx context.Context, conn *connection) (*compute.Operation, error) {
		patch := &compute.BackendService{
			Fingerprint: service.Fingerprint,
			Backends:    append(service.Backends, &compute.Backend{Group: groupLink, BalancingMode: "CONNECTION"}),
		}
		return conn.compute.RegionBackendServices.Patch(key.Project, key.Region(), name, patch).Context(ctx).Do()
	}
	return c.writeAndConfirm(ctx, backendServicesPatch, key, isBackend, add)
}
