// Package cluster builds, repairs and deletes the network and the load balancer of a cluster. It sees no Kubernetes object.
//
// Package layout says which parts a cluster has. Each part has a life cycle of package resource, with that package's proofs
// of ownership. This package only orders them, and keeps their records in one.
//
// No method waits on the cloud. Calls run in the background, and wake the owner when they end.
package cluster

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/go-logr/logr"
	"google.golang.org/api/compute/v1"

	"github.com/gceactuator/gce-actuator/pkg/actuators/engine/resource"
	"github.com/gceactuator/gce-actuator/pkg/actuators/model/layout"
	"github.com/gceactuator/gce-actuator/pkg/cloud"
)

// Engine is what the life cycles of all clusters share.
type Engine struct {
	ctx context.Context

	mu     sync.Mutex
	byKind map[*layout.Kind]*resource.Engine
}

// New returns an Engine whose background work ends with ctx.
func New(ctx context.Context) *Engine {
	return &Engine{ctx: ctx, byKind: map[*layout.Kind]*resource.Engine{}}
}

func (e *Engine) forKind(kind *layout.Kind) *resource.Engine {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.byKind[kind] == nil {
		e.byKind[kind] = resource.New(e.ctx, kind.API)
	}
	return e.byKind[kind]
}

// Lifecycle is the state of one cluster between reconciles, which must not overlap. Losing it costs calls and time,
// but never safety: all that must last is in the record.
type Lifecycle struct {
	engine *Engine
	name   string
	log    logr.Logger
	wake   func()
	ctx    context.Context
	cancel context.CancelFunc

	parts map[layout.Role]*part

	existing, detachment, groups, leftovers job[struct{}]
	health                                  job[[]*compute.HealthStatus]
	strays                                  job[searchResult]
	// formerServices names the user's backend services that the spec has dropped, and formerSince is when that was first seen.
	formerServices string
	formerSince    time.Time
	// warnedOfSearch is set once the user has been told that a deletion may not search.
	warnedOfSearch bool
}

// Start returns the life cycle of the owner with that name. wake asks for a reconcile, and must not block.
func (e *Engine) Start(name string, log logr.Logger, wake func()) *Lifecycle {
	ctx, cancel := context.WithCancel(logr.NewContext(e.ctx, log))
	return &Lifecycle{engine: e, name: name, log: log, wake: wake, ctx: ctx, cancel: cancel, parts: map[layout.Role]*part{}}
}

// Stop ends all work, and keeps a write that has not left yet from being sent. It is as safe as a crash.
func (l *Lifecycle) Stop() {
	l.cancel()
	for _, role := range slices.Sorted(maps.Keys(l.parts)) {
		l.parts[role].life.Stop()
	}
}

// reconcile is one call of Ensure or Delete.
type reconcile struct {
	life   *Lifecycle
	owner  *Owner
	goal   Goal
	client *cloud.Client
	status Status
	// applied holds the wanted parts, of those visited so far, that have matched the present spec.
	applied []layout.Role
}

// period is how often the cloud is read while nothing changes.
func (r *reconcile) period() time.Duration { return 5 * r.client.InventoryPeriod() }

// againAfter asks for another reconcile after the delay at the latest. Zero asks for none.
func (r *reconcile) againAfter(delay time.Duration) {
	if delay > 0 && (r.status.After == 0 || delay < r.status.After) {
		r.status.After = delay
	}
}
