package cloud

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/gceactuator/gce-actuator/pkg/cloud/names"
)

// callTimeout ends a call that hangs. It is far below the time for which an insert stays unsettled.
const callTimeout = time.Minute

// Method is one kind of call that this package makes.
type Method struct {
	// Name is the API's own, without the service: instances.insert.
	Name string
	// Permissions are the IAM permissions that every such call needs.
	Permissions []string

	quota rateQuota
}

var methods []Method

// declare enters a method in the table of calls. It is for package-level variables only.
func declare(name string, quota rateQuota, permissions ...string) Method {
	method := Method{Name: name, Permissions: permissions, quota: quota}
	methods = append(methods, method)
	return method
}

// filtered is the same list, drawing on the small quota that Google keeps for filters.
func (m Method) filtered() Method {
	m.quota = filteredLists
	return m
}

// Methods returns the table of every call that this package can make, sorted by name.
func Methods() []Method {
	return slices.SortedFunc(slices.Values(methods), func(a, b Method) int { return strings.Compare(a.Name, b.Name) })
}

// location is where a call acts: a zone, a region, or with neither, the whole project.
type location struct{ project, region, zone string }

func global(project string) location { return location{project: project} }

func regional(project, region string) location { return location{project: project, region: region} }

func zonal(project, zone string) location {
	return location{project: project, region: names.RegionOf(zone), zone: zone}
}

// call is the one path to Google. It paces, measures and classifies, and never retries. Its error is
// always an *Error.
func call[T any](ctx context.Context, c *Client, method Method, where location, send func(context.Context, *connection) (T, error)) (T, error) {
	var none T
	c.touch()
	// Bad credentials must not hold up a lane that other credentials share.
	if _, err := c.current.Load().tokens.token(ctx); err != nil {
		return none, err
	}
	lane := c.clients.limiter.lane(where, method.quota)
	ticket, err := lane.enter(ctx)
	if err != nil {
		return none, unsent(err)
	}

	// A write is seen through even if its caller loses interest: cut short, its outcome is unknown.
	if method.quota == writes {
		ctx = c.clients.ctx
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	start := time.Now()
	reply, err := send(ctx, c.current.Load())
	failure := Classify(err)
	lane.leave(ticket, failure)
	if c.clients.config.OnCall != nil {
		c.clients.config.OnCall(CallResult{Method: method.Name, Duration: time.Since(start), Err: failure})
	}
	if failure != nil {
		return none, failure
	}
	return reply, nil
}
