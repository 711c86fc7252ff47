package main

import (
	"context"
	"fmt"
	"net/http"
	"time"
)

const (
	// A stage that does not change the objects is timed by the controller's metrics, read this often.
	samplePeriod = 200 * time.Millisecond
	quietTime    = 2 * time.Second
)

type stage struct {
	name string
	run  func(context.Context, *run) (timing, error)
}

// timing holds the times from a stage's start until half of the objects had finished it, and until all had.
type timing struct {
	median, last time.Duration
	remark       string
}

var create = &stage{"create", func(ctx context.Context, r *run) (timing, error) {
	times, err := r.drive(ctx, provisioned, func(ctx context.Context, i int) error { return r.kind.create(ctx, r, i) })
	if err != nil {
		return times, err
	}
	return times, r.requireInCloud(ctx, r.objects)
}}

var join = &stage{"join", func(ctx context.Context, r *run) (timing, error) {
	times, err := r.drive(ctx, running, r.joinNode)
	if err == nil {
		// The reconciles that this stage caused must not be counted in the next stage.
		_, err = r.awaitQuiet(ctx)
	}
	return times, err
}}

var touch = &stage{"touch", func(ctx context.Context, r *run) (timing, error) {
	before, err := r.controller.activity(ctx)
	if err != nil {
		return timing{}, err
	}
	start, touched := time.Now(), make(chan error, 1)
	go func() {
		touched <- inParallel(ctx, r.objects, func(ctx context.Context, i int) error {
			return r.cluster.send(ctx, http.MethodPatch, r.kind.path(objectName(i)),
				`{"metadata":{"annotations":{"bench.example/touched":"true"}}}`, nil)
		})
	}()
	return r.timeReconciles(ctx, start, before.reconciles, touched)
}}

var restart = &stage{"restart", func(ctx context.Context, r *run) (timing, error) {
	start, err := r.controller.restart(ctx)
	if err != nil {
		return timing{}, err
	}
	return r.timeReconciles(ctx, start, 0, nil)
}}

var remove = &stage{"delete", func(ctx context.Context, r *run) (timing, error) {
	times, err := r.drive(ctx, deleted, r.deleteObject)
	if err != nil {
		return times, err
	}
	return times, r.requireInCloud(ctx, 0)
}}

func (r *run) deleteObject(ctx context.Context, i int) error {
	return r.cluster.send(ctx, http.MethodDelete, r.kind.path(objectName(i)), "", nil)
}

// newcomer creates one object just as a restarted controller has begun on all the others.
var newcomer = &stage{"newcomer", func(ctx context.Context, r *run) (timing, error) {
	if _, err := r.controller.restart(ctx); err != nil {
		return timing{}, err
	}
	if err := r.controller.awaitWorkers(ctx); err != nil {
		return timing{}, err
	}
	ahead, err := r.controller.activity(ctx)
	if err != nil {
		return timing{}, err
	}
	start := time.Now()
	if err := r.kind.create(ctx, r, r.objects); err != nil {
		return timing{}, err
	}
	if _, err := r.fleet.await(ctx, recorded, r.objects+1); err != nil {
		return timing{}, err
	}
	waited := time.Since(start)
	behind, err := r.controller.activity(ctx)
	if err != nil {
		return timing{}, err
	}
	times, err := r.fleet.await(ctx, provisioned, r.objects+1)
	if err != nil {
		return timing{}, err
	}
	took := times[r.objects].Sub(start)
	r.objects++
	remark := fmt.Sprintf("created with %d others in the queue; recorded for its insert after %.2f s, with %d still in the queue",
		ahead.busy, waited.Seconds(), behind.busy)
	return timing{median: took, last: took, remark: remark}, nil
}}

// drive acts on every object, and waits until each has reached the milestone.
func (r *run) drive(ctx context.Context, goal milestone, act func(context.Context, int) error) (timing, error) {
	start := time.Now()
	if err := inParallel(ctx, r.objects, act); err != nil {
		return timing{}, err
	}
	times, err := r.fleet.await(ctx, goal, r.objects)
	if err != nil {
		return timing{}, err
	}
	return timingOf(times, start), nil
}

func timingOf(times []time.Time, start time.Time) timing {
	return timing{median: times[len(times)/2].Sub(start), last: times[len(times)-1].Sub(start)}
}

// timeReconciles waits until the controller has reconciled each object and is idle again.
// cause, unless nil, delivers the result of the requests that cause the reconciles.
func (r *run) timeReconciles(ctx context.Context, start time.Time, before int, cause <-chan error) (timing, error) {
	var times timing
	for reconciles := 0; reconciles < r.objects || cause != nil; {
		select {
		case err := <-cause:
			cause = nil
			if err != nil {
				return times, err
			}
		case <-ctx.Done():
			return times, context.Cause(ctx)
		case <-time.After(samplePeriod):
		}
		now, err := r.controller.activity(ctx)
		if err != nil {
			return times, err
		}
		reconciles = now.reconciles - before
		if times.median == 0 && 2*reconciles >= r.objects {
			times.median = time.Since(start)
		}
	}
	last, err := r.awaitQuiet(ctx)
	times.last = last.Sub(start)
	return times, err
}

// awaitQuiet waits for quietTime without a reconcile or a call to the cloud, and returns when it saw the last reconcile.
func (r *run) awaitQuiet(ctx context.Context) (time.Time, error) {
	lastReconcile, lastCall := time.Now(), time.Now()
	for reconciles, calls := -1, -1; time.Since(lastReconcile) < quietTime || time.Since(lastCall) < quietTime; {
		now, err := r.controller.activity(ctx)
		if err != nil {
			return lastReconcile, err
		}
		if now.reconciles != reconciles || now.busy > 0 {
			reconciles, lastReconcile = now.reconciles, time.Now()
		}
		stats, err := r.cloud.Stats(ctx)
		if err != nil {
			return lastReconcile, err
		}
		if stats.Calls.Total() != calls {
			calls, lastCall = stats.Calls.Total(), time.Now()
		}
		if err := sleep(ctx, samplePeriod); err != nil {
			return lastReconcile, err
		}
	}
	return lastReconcile, nil
}

// requireInCloud checks the cloud itself, because a controller could report work that it has not done.
func (r *run) requireInCloud(ctx context.Context, want int) error {
	count, err := r.kind.inCloud(r.cloud, ctx)
	if err == nil && count != want {
		err = fmt.Errorf("the cloud holds %d resources, and should hold %d", count, want)
	}
	return err
}
