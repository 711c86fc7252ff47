package cloud

import (
	"cmp"
	"context"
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

const (
	maxPageSize = 500
	// newestFirst finds recent things without a filter, whose cost grows with all it leaves out.
	newestFirst = "creationTimestamp desc"

	operationListFields = "nextPageToken,items(name,status,error,httpErrorStatusCode,httpErrorMessage)"
	operationDone       = "DONE"
)

// Wait blocks until op has ended, and returns its error. An error without OperationFailed says only
// that the outcome is not known yet: unless its code is CodeOperationGone, wait again.
func (c *Client) Wait(ctx context.Context, op *compute.Operation) error {
	if op.Status == operationDone {
		return asError(operationError(op))
	}
	return c.tracker(operationLocation(op)).wait(ctx, op.Name)
}

// asError keeps a nil *Error from becoming an error that is not nil.
func asError(failure *Error) error {
	if failure == nil {
		return nil
	}
	return failure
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

// FindOperation returns the operation on a VM that was started with requestID, or nil if none shows.
// Google may run a request again after it has failed, so a failed operation is the last choice.
func (c *Client) FindOperation(ctx context.Context, key names.Instance, requestID string) (*compute.Operation, error) {
	var found *compute.Operation
	for pageToken := ""; ; {
		page, err := call(ctx, c, zoneOperationsList.filtered(), locationOf(key), func(ctx context.Context, conn *connection) (*compute.OperationList, error) {
			list := conn.compute.ZoneOperations.List(key.Project, key.Zone).Filter("targetLink eq .*/instances/" + regexp.QuoteMeta(key.Name))
			return fromPage(list, pageToken).Context(ctx).Do()
		})
		if err != nil {
			return nil, err
		}
		for _, op := range page.Items {
			if op.ClientOperationId == requestID && (found == nil || found.Error != nil) {
				found = op
			}
		}
		if pageToken = page.NextPageToken; pageToken == "" {
			return found, nil
		}
	}
}

func fromPage[L interface{ PageToken(string) L }](list L, pageToken string) L {
	if pageToken == "" {
		return list
	}
	return list.PageToken(pageToken)
}

func (c *Client) getOperation(ctx context.Context, where location, name string) (*compute.Operation, error) {
	switch {
	case where.zone != "":
		return call(ctx, c, zoneOperationsGet, where, func(ctx context.Context, conn *connection) (*compute.Operation, error) {
			return conn.compute.ZoneOperations.Get(where.project, where.zone, name).Context(ctx).Do()
		})
	case where.region != "":
		return call(ctx, c, regionOperationsGet, where, func(ctx context.Context, conn *connection) (*compute.Operation, error) {
			return conn.compute.RegionOperations.Get(where.project, where.region, name).Context(ctx).Do()
		})
	}
	return call(ctx, c, globalOperationsGet, where, func(ctx context.Context, conn *connection) (*compute.Operation, error) {
		return conn.compute.GlobalOperations.Get(where.project, name).Context(ctx).Do()
	})
}

func (c *Client) recentOperations(ctx context.Context, where location, size int64, pageToken string) (*compute.OperationList, error) {
	switch {
	case where.zone != "":
		return call(ctx, c, zoneOperationsList, where, func(ctx context.Context, conn *connection) (*compute.OperationList, error) {
			list := fromPage(conn.compute.ZoneOperations.List(where.project, where.zone), pageToken)
			return list.OrderBy(newestFirst).MaxResults(size).Fields(operationListFields).Context(ctx).Do()
		})
	case where.region != "":
		return call(ctx, c, regionOperationsList, where, func(ctx context.Context, conn *connection) (*compute.OperationList, error) {
			list := fromPage(conn.compute.RegionOperations.List(where.project, where.region), pageToken)
			return list.OrderBy(newestFirst).MaxResults(size).Fields(operationListFields).Context(ctx).Do()
		})
	}
	return call(ctx, c, globalOperationsList, where, func(ctx context.Context, conn *connection) (*compute.OperationList, error) {
		list := fromPage(conn.compute.GlobalOperations.List(where.project), pageToken)
		return list.OrderBy(newestFirst).MaxResults(size).Fields(operationListFields).Context(ctx).Do()
	})
}
