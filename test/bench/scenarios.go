package main

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/gceactuator/gce-actuator/internal/emulator"
)

var scenarios = map[string]func(context.Context, settings) error{
	"fleet":       fleetScenario,
	"drain":       drainScenario,
	"drain-scale": drainScaleScenario,
	"rollout":     rolloutScenario,
	"quota":       quotaScenario,
	"scale":       scaleScenario,
	"resync":      resyncScenario,
	"clusterapi":  callsScenario(gceMachines),
	"companions":  callsScenario(addresses),
}

// standard returns the setup of a run with OpenShift's settings.
func (s settings) standard(size int) setup {
	return setup{
		settings: s, title: "gce-actuator", binary: s.controller, kind: machines,
		objects: cmp.Or(s.size, size), workers: 10, userData: 4 << 10,
	}
}

func fleetScenario(ctx context.Context, s settings) error {
	plan := s.standard(1000)
	ours, err := plan.measure(ctx, create, join, touch, restart, remove)
	if err != nil || s.peer == "" {
		return err
	}
	plan.title, plan.binary = "peer", s.peer
	peer, err := plan.measure(ctx, create, join, touch, restart, remove)
	if err != nil {
		return err
	}
	plan.workers = 50
	wide, err := plan.measure(ctx, create)
	if err != nil {
		return err
	}
	printRatios(ours, peer, wide)
	return nil
}

// busy returns the setup of a run whose Nodes have pods.
func (s settings) busy(size int) setup {
	plan := s.standard(size)
	plan.objects += heldNodes
	return plan
}

func drainScenario(ctx context.Context, s settings) error {
	plan := s.busy(100)
	ours, err := plan.measure(ctx, create, join, populate, drain, unblock)
	if err != nil || s.peer == "" {
		return err
	}
	// The peer is not unblocked, since by then its retries are up to 1,000 s apart.
	plan.title, plan.binary = "peer", s.peer
	peer, err := plan.measure(ctx, create, join, populate, drain)
	if err != nil {
		return err
	}
	printHeader("figure", "ours", "peer", "peer/ours")
	compare(drain.name, ours.stage(drain).last, peer.stage(drain).last, seconds)
	return nil
}

func drainScaleScenario(ctx context.Context, s settings) error {
	large := s.busy(1000)
	large.otherPods = 50_000
	small := large
	small.objects = max((large.objects-heldNodes)/10, 1) + heldNodes
	return compareSizes(ctx, small, large, create, join, populate, drain)
}

func compareSizes(ctx context.Context, small, large setup, stages ...*stage) error {
	few, err := small.measure(ctx, stages...)
	if err != nil {
		return err
	}
	many, err := large.measure(ctx, stages...)
	if err != nil {
		return err
	}
	printGrowth(few, many)
	return nil
}

func quotaScenario(ctx context.Context, s settings) error {
	plan := s.standard(2000)
	plan.limits = emulator.Limits{CallsPerMinute: 1500, OperationsInFlight: 500}
	result, err := plan.measure(ctx, create)
	if err != nil {
		return err
	}
	made, least := result.stage(create), leastTime(plan.objects, plan.limits)
	fmt.Printf("\nAll arrived in %.1f s, %.2f times the %.1f s that the quota allows. %d of %d calls were refused (%.1f%%).\n",
		made.last.Seconds(), made.last.Seconds()/least.Seconds(), least.Seconds(),
		made.refused, made.calls.total(), 100*float64(made.refused)/float64(made.calls.total()))
	return nil
}

// leastTime is how long that many inserts take from the start of a clock minute, for a client that
// makes no other call and never idles.
func leastTime(inserts int, limits emulator.Limits) time.Duration {
	accepted := make([]time.Duration, inserts)
	for i := range accepted {
		accepted[i] = max(latencies.Insert, time.Duration(i/limits.CallsPerMinute)*time.Minute)
		if earlier := i - limits.OperationsInFlight; earlier >= 0 {
			accepted[i] = max(accepted[i], accepted[earlier]+latencies.Boot)
		}
	}
	return accepted[inserts-1] + latencies.Boot
}

func scaleScenario(ctx context.Context, s settings) error {
	large := s.standard(5000)
	large.userData, large.foreignVMs = 200<<10, 20_000
	small := large
	small.objects = max(large.objects/10, 1)
	return compareSizes(ctx, small, large, create, join, touch, restart, newcomer, remove)
}

func resyncScenario(ctx context.Context, s settings) error {
	_, err := s.standard(5000).measure(ctx, create, join, newcomer)
	return err
}

func callsScenario(k kind) func(context.Context, settings) error {
	return func(ctx context.Context, s settings) error {
		plan := s.standard(1000)
		plan.kind = k
		_, err := plan.measure(ctx, create, touch, restart, remove)
		return err
	}
}
