package cloud

import (
	"context"
	"slices"
	"strings"
	"time"

	"google.golang.org/api/googleapi"

	"github.com/gceactuator/gce-actuator/pkg/cloud/names"
)

// callTimeout ends a call that hangs. It must stay far below the five minutes for which a lost insert is awaited.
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

// declare adds a method to the table that Methods returns. It is for package-level variables only.
func declare(name string, quota rateQuota, permissions ...string) Method {
	method := Method{Name: name, Permissions: permissions, quota: quota}
	methods = append(methods, method)
	return method
}

// filtered returns the same list method, counted against the small quota that Google keeps for filters.
func (m Method) filtered() Method {
	m.quota = filteredLists
	return m
}

// Methods returns every call that this package can make, sorted by name.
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

// call is the one path to Google. It waits for the limiter, measures the call, classifies its error, and logs it if
// it is a write. It never retries. Its error is always an *Error.
func call[T any](ctx context.Context, c *Client, method Method, where location,
	send func(context.Context, *connection) (T, error),
) (T, error) {
	var none T
	c.lastCall.Store(time.Now().UnixNano())
	// The token comes first, so that bad credentials cannot hold up a limiter that other credentials share.
	if _, err := c.current.Load().tokens.token(ctx); err != nil {
		return none, err
	}
	limiter := c.clients.limiter(where, method.quota)
	generation, err := limiter.acquire(ctx)
	if err != nil {
		return none, unsent(err)
	}

	logger := c.logger(ctx)
	var write sentWrite
	if method.quota == writes {
		// The caller cannot cancel a write that has started, because its outcome would then be unknown.
		ctx = context.WithValue(c.clients.ctx, sentWriteKey{}, &write)
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()

	var reply T
	start := time.Now()
	failure := Classify(catchPanic(logger, func() (err error) {
		reply, err = send(ctx, c.current.Load())
		return err
	}))
	limiter.release(generation, failure)
	if method.quota == writes {
		write.log(logger, method, reply, failure)
	}
	if onCall := c.clients.config.OnCall; onCall != nil {
		onCall(CallResult{Method: method.Name, Duration: time.Since(start), Err: failure})
	}
	if failure != nil {
		return none, c.withAccount(failure)
	}
	return reply, nil
}

// request is a request of the generated client that has been built and not yet sent. R is its own type.
type request[R, T any] interface {
	Context(context.Context) R
	Do(...googleapi.CallOption) (*T, error)
}

// do is call for a request of the generated client.
func do[R request[R, T], T any](ctx context.Context, c *Client, method Method, where location, built R) (*T, error) {
	return call(ctx, c, method, where, sending(built))
}

func sending[R request[R, T], T any](built R) func(context.Context, *connection) (*T, error) {
	return func(ctx context.Context, _ *connection) (*T, error) { return built.Context(ctx).Do() }
}
