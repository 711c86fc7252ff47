package cloud

import (
	"cmp"
	"context"
	"iter"
	"net/url"
	"regexp"
	"strconv"
	"strings"

	"google.golang.org/api/compute/v1"

	"github.com/gceactuator/gce-actuator/pkg/cloud/names"
)

// operationMethods read the operations of one scope.
type operationMethods struct{ get, list Method }

func declareOperations(name string) operationMethods {
	return operationMethods{declare(name+".get", reads, "compute."+name+".get"), declare(name+".list", reads, "compute."+name+".list")}
}

var (
	zoneOperations   = declareOperations("zoneOperations")
	regionOperations = declareOperations("regionOperations")
	globalOperations = declareOperations("globalOperations")
)

func operationsIn(where location) operationMethods {
	switch {
	case where.zone != "":
		return zoneOperations
	case where.region != "":
		return regionOperations
	}
	return globalOperations
}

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
	operations, err := c.InstanceOperations(ctx, key)
	var found *compute.Operation
	for _, op := range operations {
		if op.ClientOperationId == requestID && (found == nil || found.Error != nil) {
			found = op
		}
	}
	return found, err
}

// InstanceOperations returns the operations that Google remembers on VMs of that name.
func (c *Client) InstanceOperations(ctx context.Context, key names.Instance) ([]*compute.Operation, error) {
	return listAll[compute.Operation](ctx, c, operationsOn(locationOf(key), "instances", key.Name))
}

func operationsOn(where location, segment, name string) rawRequest {
	filter := url.Values{"filter": {"targetLink eq .*/" + segment + "/" + regexp.QuoteMeta(name)}}
	return rawRequest{method: operationsIn(where).list.filtered(), where: where, path: "operations", query: filter}
}

func (c *Client) getOperation(ctx context.Context, where location, name string) (*compute.Operation, error) {
	get := rawRequest{method: operationsIn(where).get, where: where, path: "operations/" + url.PathEscape(name)}
	return send[compute.Operation](ctx, c, get)
}

func (c *Client) newestOperations(ctx context.Context, where location, pageSize int64) iter.Seq2[[]*compute.Operation, error] {
	const fields = "nextPageToken,items(name,status,error,httpErrorStatusCode,httpErrorMessage)"
	query := url.Values{"orderBy": {newestFirst}, "maxResults": {strconv.FormatInt(pageSize, 10)}, "fields": {fields}}
	return rawPages[compute.Operation](ctx, c, rawRequest{method: operationsIn(where).list, where: where, path: "operations", query: query})
}
