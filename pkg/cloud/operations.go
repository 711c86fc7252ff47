package cloud

import (
	"cmp"
	"context"
	"iter"
	"regexp"
	"strings"

	"google.golang.org/api/compute/v1"

	"github.com/gceactuator/gce-actuator/pkg/cloud/names"
)

var (
	zoneOperationsGet    = declare("zoneOperations.get", reads, "compute.zoneOperations.get")
	zoneOperationsList   = declare("zoneOperations.list", reads, "compute.zoneOperations.list")
	regionOperationsGet  = declare("regionOperations.get", reads, "compute.regionOperations.get")
	regionOperationsList = declare("regionOperations.list", reads, "compute.regionOperations.list")
	globalOperationsGet  = declare("globalOperations.get", reads, "compute.globalOperations.get")
	globalOperationsList = declare("globalOperations.list", reads, "compute.globalOperations.list")
)

const operationDone = "DONE"

// Wait blocks until op has ended, and returns its error. An error without OperationFailed says only
// that the outcome is not known yet: unless its code is CodeOperationGone, wait again.
func (c *Client) Wait(ctx context.Context, op *compute.Operation) error {
	failure := operationError(op)
	if op.Status != operationDone {
		failure = c.tracker(operationLocation(op)).wait(ctx, op.Name)
	}
	if failure == nil {
		return nil
	}
	logFailedOperation(ctx, c, op.Name, op.TargetLink, failure)
	return failure
}

func (c *Client) writeAndWait(ctx context.Context, method Method, where location,
	send func(context.Context, *connection) (*compute.Operation, error),
) error {
	op, err := call(ctx, c, method, where, send)
	if err != nil {
		return err
	}
	return c.Wait(ctx, op)
}

func operationLocation(op *compute.Operation) location {
	_, path, _ := strings.Cut(cmp.Or(op.SelfLink, op.TargetLink), "/projects/")
	project, _, _ := strings.Cut(path, "/")
	switch {
	case op.Zone != "":
		return zonal(project, names.LastSegment(op.Zone))
	case op.Region != "":
		return regional(project, names.LastSegment(op.Region))
	}
	return global(project)
}

// FindOperation returns the operation on a VM that was started with requestID, or nil if Google lists none.
// Google may run a request again after it has failed, so a failed operation is the last choice.
func (c *Client) FindOperation(ctx context.Context, key names.Instance, requestID string) (*compute.Operation, error) {
	var found *compute.Operation
	for page, err := range listPages(ctx, c, zoneOperationsList.filtered(), locationOf(key), c.operationsOn(key)) {
		if err != nil {
			return nil, err
		}
		for _, op := range page.Items {
			if op.ClientOperationId == requestID && (found == nil || found.Error != nil) {
				found = op
			}
		}
	}
	return found, nil
}

// RecentInstanceOperations returns one page of the operations that Google remembers on VMs of that name.
func (c *Client) RecentInstanceOperations(ctx context.Context, key names.Instance) ([]*compute.Operation, error) {
	page, err := do(ctx, c, zoneOperationsList.filtered(), locationOf(key), c.operationsOn(key))
	if err != nil {
		return nil, err
	}
	return page.Items, nil
}

func (c *Client) operationsOn(key names.Instance) *compute.ZoneOperationsListCall {
	return c.api().ZoneOperations.List(key.Project, key.Zone).Filter("targetLink eq .*/instances/" + regexp.QuoteMeta(key.Name))
}

func (c *Client) getOperation(ctx context.Context, where location, name string) (*compute.Operation, error) {
	switch {
	case where.zone != "":
		return do(ctx, c, zoneOperationsGet, where, c.api().ZoneOperations.Get(where.project, where.zone, name))
	case where.region != "":
		return do(ctx, c, regionOperationsGet, where, c.api().RegionOperations.Get(where.project, where.region, name))
	}
	return do(ctx, c, globalOperationsGet, where, c.api().GlobalOperations.Get(where.project, name))
}

func (c *Client) newestOperations(ctx context.Context, where location, pageSize int64) iter.Seq2[*compute.OperationList, error] {
	const fields = "nextPageToken,items(name,status,error,httpErrorStatusCode,httpErrorMessage)"
	switch {
	case where.zone != "":
		list := c.api().ZoneOperations.List(where.project, where.zone)
		return listPages(ctx, c, zoneOperationsList, where, list.OrderBy(newestFirst).MaxResults(pageSize).Fields(fields))
	case where.region != "":
		list := c.api().RegionOperations.List(where.project, where.region)
		return listPages(ctx, c, regionOperationsList, where, list.OrderBy(newestFirst).MaxResults(pageSize).Fields(fields))
	}
	list := c.api().GlobalOperations.List(where.project)
	return listPages(ctx, c, globalOperationsList, where, list.OrderBy(newestFirst).MaxResults(pageSize).Fields(fields))
}
