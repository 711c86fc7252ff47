package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/gceactuator/gce-actuator/internal/emulator"
	"github.com/gceactuator/gce-actuator/internal/sandbox"
)

// setup describes one run: one controller, on a cluster and a cloud that nothing else has used.
type setup struct {
	settings
	title, binary    string
	kind             kind
	objects, workers int
	// userData is the size of the user data, in bytes.
	userData   int
	foreignVMs int
	// otherPods run on Nodes that are not the benchmark's.
	otherPods int
	limits    emulator.Limits
}

type run struct {
	setup
	// initial is the number of objects before any stage added one.
	initial    int
	sandbox    *sandbox.Sandbox
	cluster    *cluster
	cloud      *cloud
	controller *controller
	fleet      *fleet
}

// measure goes through the stages, and prints each one's figures as it ends.
func (s setup) measure(ctx context.Context, stages ...*stage) (result results, err error) {
	printHeading(s)
	box, err := sandbox.Start(ctx, sandbox.Options{CRDs: s.kind.crds, Bare: true})
	if err != nil {
		return result, err
	}
	ctx, abort := context.WithCancelCause(ctx)
	r := &run{setup: s, initial: s.objects, sandbox: box}
	defer func() {
		if err != nil {
			err = fmt.Errorf("%w\nThe controller said:\n%s", cmp.Or(context.Cause(ctx), err), box.LogTail(controllerLog, 10))
		}
		abort(nil)
		err = errors.Join(err, r.keepLog(), box.Stop())
	}()
	if err := r.start(ctx, abort); err != nil {
		return result, err
	}

	result.objects = s.objects
	for _, stage := range stages {
		figures, err := r.measureStage(ctx, stage)
		if err != nil {
			return result, fmt.Errorf("stage %s: %w", stage.name, err)
		}
		result.stages = append(result.stages, figures)
		printStage(figures, s.objects)
	}
	r.controller.stop()
	printTotals(result)
	return result, nil
}

func (r *run) start(ctx context.Context, abort context.CancelCauseFunc) (err error) {
	r.cluster, err = newCluster(r.sandbox.Config)
	if err != nil {
		return err
	}
	r.cloud, err = startCloud(ctx, r.sandbox, r.setup)
	if err != nil {
		return err
	}
	if err := r.kind.prepare(ctx, r); err != nil {
		return err
	}
	r.fleet = newFleet()
	go func() { abort(r.fleet.watch(ctx, r.cluster, r.kind)) }()
	r.controller = &controller{run: r, abort: abort}
	if err := r.controller.start(ctx); err != nil {
		return err
	}
	if err := r.controller.awaitWorkers(ctx); err != nil {
		return err
	}
	if r.limits.CallsPerMinute > 0 {
		// The quota refills on the clock minute, so a run that started later in the minute would wait less.
		return sleep(ctx, time.Until(time.Now().Truncate(time.Minute).Add(time.Minute)))
	}
	return nil
}

func (r *run) measureStage(ctx context.Context, s *stage) (figures, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, r.patience, fmt.Errorf("it did not end within %s", r.patience))
	defer cancel()
	before, err := r.readMeters(ctx)
	if err != nil {
		return figures{}, err
	}
	if s == create {
		// What the controller asked of the cloud as it started counts too.
		before.calls, before.tokens = nil, 0
	}
	if r.profiles != "" {
		go r.profileAPIServer(ctx, s)
	}
	result := figures{stage: s}
	result.timing, err = s.run(ctx, r)
	if err == nil {
		err = sleep(ctx, time.Second) // Events are sent a little after what they report.
	}
	if err == nil {
		result.usage, err = r.readMeters(ctx)
	}
	if err != nil && ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	result.usage = result.since(before)
	return result, err
}

func sleep(ctx context.Context, duration time.Duration) error {
	select {
	case <-time.After(duration):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
