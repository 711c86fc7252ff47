package cloud

import (
	"context"
	"slices"
	"strings"
	"time"

	"google.golang.org/api/compute/v1"

	"github.com/gceactuator/gce-actuator/pkg/cloud/names"
)

var (
	targetPoolsGet            = declare("targetPools.get", reads, "compute.targetPools.get")
	targetPoolsAddInstance    = declare("targetPools.addInstance", writes, "compute.targetPools.addInstance", "compute.instances.use")
	targetPoolsRemoveInstance = declare("targetPools.removeInstance", writes, "compute.targetPools.removeInstance")
)

// confirmTimeout bounds the wait for a regional change to show.
const confirmTimeout = time.Minute

// JoinTargetPool returns once the VM is in the pool of that name in its region.
func (c *Client) JoinTargetPool(ctx context.Context, key names.Instance, pool string) error {
	request := &compute.TargetPoolsAddInstanceRequest{Instances: references(key)}
	joined := func() (bool, error) { return c.inTargetPool(ctx, key, pool) }
	return c.writeAndConfirm(ctx, targetPoolsAddInstance, key, joined, func(ctx context.Context, conn *connection) (*compute.Operation, error) {
		return conn.compute.TargetPools.AddInstance(key.Project, key.Region(), pool, request).Context(ctx).Do()
	})
}

// LeaveTargetPool returns once the VM is out of the pool, or the pool is gone.
func (c *Client) LeaveTargetPool(ctx context.Context, key names.Instance, pool string) error {
	request := &compute.TargetPoolsRemoveInstanceRequest{Instances: references(key)}
	left := func() (bool, error) {
		member, err := c.inTargetPool(ctx, key, pool)
		return !member, err
	}
	err := c.writeAndConfirm(ctx, targetPoolsRemoveInstance, key, left, func(ctx context.Context, conn *connection) (*compute.Operation, error) {
		return conn.compute.TargetPools.RemoveInstance(key.Project, key.Region(), pool, request).Context(ctx).Do()
	})
	if isMissing(err, "/targetPools/"+pool) || isMissing(err, "/instances/"+key.Name) {
		return nil
	}
	return err
}

func (c *Client) inTargetPool(ctx context.Context, key names.Instance, pool string) (bool, error) {
	found, err := call(ctx, c, targetPoolsGet, locationOf(key), func(ctx context.Context, conn *connection) (*compute.TargetPool, error) {
		return conn.compute.TargetPools.Get(key.Project, key.Region(), pool).Context(ctx).Do()
	})
	if err != nil {
		return false, err
	}
	return slices.ContainsFunc(found.Instances, func(link string) bool { return linksTo(key, link) }), nil
}

func references(key names.Instance) []*compute.InstanceReference {
	return []*compute.InstanceReference{{Instance: key.String()}}
}

// Links spell the project by id even if we were given its number, so it is not compared.
func linksTo(k names.Instance, link string) bool {
	return strings.HasSuffix(link, "/zones/"+k.Zone+"/instances/"+k.Name)
}

// writeAndConfirm makes a regional change unless it is there already, and reads until it shows.
// OpenShift's stock role may not read regional operations.
func (c *Client) writeAndConfirm(ctx context.Context, method Method, key names.Instance, shows func() (bool, error),
	send func(context.Context, *connection) (*compute.Operation, error),
) error {
	if done, err := shows(); done || err != nil {
		return err
	}
	op, err := call(ctx, c, method, locationOf(key), send)
	if err != nil {
		return err
	}
	if failure := operationError(op); failure != nil {
		return failure
	}
	for pause, deadline := 200*time.Millisecond, time.Now().Add(confirmTimeout); time.Now().Before(deadline); pause = min(2*pause, 5*time.Second) {
		if err := sleep(ctx, pause); err != nil {
			return Classify(err)
		}
		done, err := shows()
		if failure := Classify(err); failure != nil {
			return &Error{Class: failure.Class, Code: failure.Code, Message: failure.Message, Uncertain: true}
		}
		if done {
			return nil
		}
	}
	return &Error{Class: Transient, Message: method.Name + " was accepted, but its change does not show", Uncertain: true}
}
