package instance

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/gceactuator/gce-actuator/pkg/apis/condition"
)

// task is cloud work that runs off the worker, and wakes its object when it ends.
type task[R any] struct {
	started time.Time
	cancel  context.CancelFunc
	*progress
	result atomic.Pointer[R]
}

// progress lets a running task say what holds it up.
type progress struct {
	name    string
	wake    func()
	trouble atomic.Pointer[condition.Problem]
	tries   int
}

func start[R any](m *memory, work func(context.Context, *progress) R) *task[R] {
	ctx, cancel := context.WithCancel(m.ctx)
	t := &task[R]{started: time.Now(), cancel: cancel, progress: &progress{name: m.key.String(), wake: m.wake}}
	go func() {
		defer cancel()
		result := work(ctx, t.progress)
		t.result.Store(&result)
		t.wake()
	}()
	return t
}

// outcome returns the result, or nil while the task runs.
func (t *task[R]) outcome() *R { return t.result.Load() }

// report shows a problem, or with nil, that there is none any more.
func (p *progress) report(problem *condition.Problem) {
	old := p.trouble.Swap(problem)
	if (old == nil) != (problem == nil) || old != nil && old.Reason != problem.Reason {
		p.wake()
	}
}

// pause waits longer each time, up to longest. It reports whether ctx is still alive.
func (p *progress) pause(ctx context.Context, longest time.Duration) bool {
	timer := time.NewTimer(min(backoff(p.name, p.tries), longest))
	defer timer.Stop()
	p.tries++
	select {
	case <-timer.C:
		return true
	case <-ctx.Done():
		return false
	}
}

// stumble reports a problem and pauses. One failed call is not yet worth a write to the API server.
func (p *progress) stumble(ctx context.Context, problem *condition.Problem) bool {
	if quiet := problem.Reason == condition.ReasonCloudUnavailable || problem.Reason == condition.ReasonThrottled; !quiet || p.tries > 0 {
		p.report(problem)
	}
	return p.pause(ctx, lastRetry/2)
}
