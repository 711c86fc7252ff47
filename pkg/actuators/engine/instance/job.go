package instance

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	"github.com/gceactuator/gce-actuator/pkg/actuators/support/async"
	"github.com/gceactuator/gce-actuator/pkg/apis/condition"
)

// job is cloud work that runs in the background, and can report what blocks it.
type job[T any] struct {
	task     *async.Task[T]
	progress *progress
}

// progress is a job's link to its machine.
type progress struct {
	state     *state
	blockedBy atomic.Pointer[condition.Problem]
	backoff   async.Backoff
}

func startJob[T any](s *state, work func(context.Context, *progress) T) *job[T] {
	p := &progress{state: s, backoff: async.Backoff{Name: s.key.String()}}
	task := async.Start(s.ctx, s.wake, func(ctx context.Context) (T, error) { return work(ctx, p), nil })
	return &job[T]{task: task, progress: p}
}

// result returns nil while the job runs. A job that panicked, or was cut short by a shutdown, never has a result:
// it may have stopped anywhere, so nothing may be concluded from it.
func (j *job[T]) result() *T {
	result, s := j.task.Result(), j.progress.state
	switch {
	case result == nil || s.ctx.Err() != nil:
		return nil
	case result.Err != nil:
		s.panicked = true
		return nil
	}
	return &result.Value
}

func (j *job[T]) blockedBy() *condition.Problem { return j.progress.blockedBy.Load() }

func (j *job[T]) cancel() {
	if j != nil {
		j.task.Cancel()
	}
}

// report sets or clears what blocks the job. It wakes the machine only if the reason has changed.
func (p *progress) report(problem *condition.Problem) {
	old := p.blockedBy.Swap(problem)
	if (old == nil) != (problem == nil) || old != nil && old.Reason != problem.Reason {
		p.state.wake()
	}
}

// backOff sleeps longer each time, up to longest. It returns false if ctx has ended.
func (p *progress) backOff(ctx context.Context, longest time.Duration) bool {
	return async.Sleep(ctx, min(p.backoff.Next(), longest))
}

// reportAndBackOff does not report a first transient failure, which is not worth a write to the API server.
func (p *progress) reportAndBackOff(ctx context.Context, problem *condition.Problem) bool {
	transient := []condition.Reason{condition.ReasonCloudUnavailable, condition.ReasonThrottled, condition.ReasonResourceBusy}
	if !slices.Contains(transient, problem.Reason) || p.backoff.Failures() > 0 {
		p.report(problem)
	}
	return p.backOff(ctx, async.MaxDelay/2)
}
