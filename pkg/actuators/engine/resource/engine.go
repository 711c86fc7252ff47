// Package resource creates, repairs and deletes a cloud resource other than a VM. It sees no Kubernetes object.
//
// Four rules keep it from harming what is not its own:
//
//   - The intent to create is saved before the insert is sent (create.go).
//   - A resource is ours only on proof that our insert made it (ownership.go).
//   - Every write names the resource by its numeric id (cloud.Collection).
//   - Only a direct read proves that a resource is absent or has been replaced (reads.go).
//
// No method waits on the cloud. Calls run in the background, and wake the owner when they end.
package resource

import (
	"cmp"
	"context"
	"time"

	"github.com/go-logr/logr"

	"github.com/gceactuator/gce-actuator/pkg/actuators/model/kinds"
	"github.com/gceactuator/gce-actuator/pkg/actuators/support/async"
	"github.com/gceactuator/gce-actuator/pkg/apis/records"
	"github.com/gceactuator/gce-actuator/pkg/cloud"
)

// Engine is what the life cycles of one kind of resource share.
type Engine struct {
	ctx      context.Context
	api      kinds.API
	lists    *listCache
	projects *projectAnswers
}

// New returns an Engine whose background work ends with ctx.
func New(ctx context.Context, api kinds.API) *Engine {
	lists := &listCache{ctx: ctx, api: api, scopes: map[listScope]*sharedList{}}
	return &Engine{ctx: ctx, api: api, lists: lists, projects: newProjectAnswers()}
}

// Lifecycle is the state of one resource between reconciles, which must not overlap. Losing it costs calls and time,
// but never safety: all that must last is in the record.
type Lifecycle struct {
	engine *Engine
	name   string
	log    logr.Logger
	wake   func()
	ctx    context.Context
	cancel context.CancelFunc

	// call is the cloud call that is under way, or that has ended since the last reconcile.
	call *call
	// unsaved is the record that a call's result demands. It is kept until it has been saved.
	unsaved *records.Resource

	goal     goalKey
	reads    reads
	retry    retry
	creation creation
	update   update
	deletion deletion
}

type call struct {
	task *async.Task[struct{}]
	// onDone runs in the next reconcile after the task has ended.
	onDone func(error)
}

// Start returns the life cycle of the owner with that name. wake asks for a reconcile, and must not block.
func (e *Engine) Start(name string, log logr.Logger, wake func()) *Lifecycle {
	ctx, cancel := context.WithCancel(logr.NewContext(e.ctx, log))
	return &Lifecycle{
		engine: e, name: name, log: log, wake: wake, ctx: ctx, cancel: cancel,
		retry: retry{backoff: async.Backoff{Name: name}},
		// An earlier process may have sent an insert just before it ended.
		creation: creation{lastUncertainSend: time.Now()},
	}
}

// Stop ends all work, and keeps a write that has not left yet from being sent. It is as safe as a crash.
func (l *Lifecycle) Stop() { l.cancel() }

// Resume must come first in each reconcile. It takes in the result of the last cloud call, which may change the
// record. If it returns false, that call is still under way, and the reconcile should end.
func (l *Lifecycle) Resume(ctx context.Context, owner *Owner) (bool, error) {
	if l.call != nil {
		result := l.call.task.Result()
		if result == nil {
			return false, nil
		}
		onDone := l.call.onDone
		l.call = nil
		onDone(result.Err)
	}
	record := cmp.Or(l.unsaved, owner.Stored)
	if record == nil {
		return true, nil
	}
	if isUnsettled(record) && !l.creation.insertMayArrive() {
		record = new(*record)
		record.Unsettled = time.Time{}
	}
	// This also upgrades a record that has no version. It writes nothing if nothing has changed.
	if err := owner.save(ctx, record); err != nil {
		return false, err
	}
	l.unsaved = nil
	return true, nil
}

func (l *Lifecycle) startCall(work func(context.Context) error, onDone func(error)) {
	task := async.Start(l.ctx, l.wake, func(ctx context.Context) (struct{}, error) { return struct{}{}, work(ctx) })
	l.call = &call{task: task, onDone: onDone}
}

// reconcile is one call of Ensure or Delete, from the point where it has a cloud client.
type reconcile struct {
	life   *Lifecycle
	owner  *Owner
	client *cloud.Client
	api    kinds.API
	where  records.Location
	// what names the resource in messages.
	what string
}

func (l *Lifecycle) newReconcile(ctx context.Context, owner *Owner, where records.Location) (*reconcile, error) {
	client, err := owner.SignIn(ctx)
	api := l.engine.api
	return &reconcile{life: l, owner: owner, client: client, api: api, where: where, what: api.Describe(where)}, err
}
