package drain

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gceactuator/gce-actuator/pkg/actuators/support/async"
	"github.com/gceactuator/gce-actuator/pkg/apis/condition"
)

const (
	// Pods that are stopping are looked at after a tenth of the drain's age, within these bounds.
	minPoll, maxPoll = time.Second, 10 * time.Second
	// maxBudgetRetry is how long a drain can take to notice that a disruption budget allows an eviction.
	maxBudgetRetry = 5 * time.Second
	// maxNodeRetry is the longest wait after the Node could not be read or cordoned, or had to wait for another.
	maxNodeRetry = 20 * time.Second
	// passingFailures is how many steps in a row may fail before the condition says so.
	passingFailures = 2
)

// drain is one Machine's drain. Its fields only save time and requests: after a restart, the cordon, the pods and
// the condition Drained are enough to go on.
type drain struct {
	*reconciler
	name types.NamespacedName
	uid  types.UID
	node string

	sinceCordon
	// failures spaces out the steps that end in an error, and refusals the evictions that are refused.
	failures, refusals async.Backoff
	// reported is when the condition was last written.
	reported time.Time
}

// sinceCordon is what starts afresh if somebody uncordons the Node.
type sinceCordon struct {
	// cordonedAt is when this process cordoned the Node or found it so.
	cordonedAt time.Time
	// batchState says whether the drain has waited for the Nodes that were deleted with this one.
	batchState batchState
	rounds
	// evictedFrom is the version of a list of pods of which one has been evicted, or "".
	evictedFrom string
}

type batchState int

const (
	beforeBatch batchState = iota
	inBatch
	afterBatch
)

// progress is the result of one step.
type progress struct {
	done, nodeMissing bool
	// left are the pods that are still on the Node although the drain is done.
	left []corev1.Pod
	// problem is the reason and message for the condition, or nil to leave that as it is.
	problem *condition.Problem
	wait    time.Duration
}

func newDrain(r *reconciler, machine *machinev1.Machine) *drain {
	name := client.ObjectKeyFromObject(machine)
	d := &drain{reconciler: r, name: name, uid: machine.UID, node: machine.Status.NodeRef.Name}
	d.cordonedAt, d.failures.Name, d.refusals.Name = time.Now(), name.String(), name.String()
	shown := drainedCondition(machine)
	if reason := condition.Reason(shown.Reason); reason != condition.ReasonDrainQueued && reason != condition.ReasonControlPlaneCordoned {
		d.firstEvictionAt, d.cutoff = shown.LastTransitionTime.Time, shown.LastTransitionTime.Time
	}
	return d
}

// step does whatever can be done now, without waiting.
func (d *drain) step(ctx context.Context) progress {
	// The Node is cordoned and has pods, so there is nothing to ask the API server until the batch is complete.
	if d.batchState == inBatch && !d.batch.isComplete(d.cordonedAt) {
		return progress{wait: batchPoll}
	}
	node, err := d.nodes.get(ctx, d.node)
	if apierrors.IsNotFound(err) {
		return progress{done: true, nodeMissing: true}
	}
	if err == nil && !node.Spec.Unschedulable {
		d.sinceCordon = sinceCordon{cordonedAt: time.Now()}
		err = d.nodes.cordon(ctx, node)
	}
	if err != nil {
		return d.fail(err)
	}
	remaining, err := d.remainingPods(ctx, node)
	switch {
	case err != nil:
		return d.fail(err)
	case len(remaining.Items) == 0:
		return progress{done: true}
	case d.roundsAreOver(remaining.Items) && !slices.ContainsFunc(dryRun(ctx, d.Evict, remaining.Items), podState.mustStay):
		return progress{done: true, left: remaining.Items}
	}
	d.failures.Reset()
	if waiting := d.waitToEvict(ctx, node, remaining.Items); waiting != nil {
		return *waiting
	}
	return d.evict(ctx, node, remaining)
}

func (d *drain) fail(err error) progress {
	wait := d.failures.NextUpTo(maxNodeRetry)
	other, waits := errors.AsType[*otherCordoned](err)
	if d.failures.Failures() <= passingFailures && (!waits || !other.confirmed) {
		d.slots.leaveQueue(d.name)
		return progress{wait: wait}
	}
	// Another Node may need the slot, even the one that this Node waits for.
	d.slots.release(d.name)
	d.batchState = beforeBatch
	return progress{problem: explainError(d.node, err), wait: wait}
}

// remainingPods returns the pods that have to leave the Node. It asks the API server's cache, since with some versions of
// etcd any other list reads every pod of the cluster. That cache may lag, so only one of its answers can end a drain: that
// the Node is empty, once it has seen a pod go that was evicted after the cordon. In a later round not even that can, since the
// cache may have yet to see the pod that was put back for it.
func (d *drain) remainingPods(ctx context.Context, node *corev1.Node) (*corev1.PodList, error) {
	remaining, err := d.pods.toRemove(ctx, node, cmp.Or(d.evictedFrom, anyVersion))
	if err != nil || slices.ContainsFunc(remaining.Items, d.isInRound) || len(remaining.Items) == 0 && d.evictedFrom != "" &&
		!d.laterRound {
		return remaining, err
	}
	return d.pods.toRemove(ctx, node, latestVersion)
}

// waitToEvict returns nil if the Node's pods may be evicted now.
func (d *drain) waitToEvict(ctx context.Context, node *corev1.Node, pods []corev1.Pod) *progress {
	started := !d.firstEvictionAt.IsZero()
	if d.batchState == beforeBatch && started && slices.ContainsFunc(pods, isStopping) {
		// This Node had a slot before a restart or an error.
		d.slots.hold(d.name)
	}
	switch {
	case isUnreachable(node) || isBeingPreempted(node):
		// Its pods are down already, or will be within seconds.
		d.batchState = afterBatch
		d.slots.release(d.name)
		return nil
	case d.batchState != afterBatch && !d.batch.isComplete(d.cordonedAt):
		d.batchState = inBatch
		return &progress{wait: batchPoll}
	}
	d.batchState = afterBatch
	if d.slots.acquire(d.name, started) {
		return nil
	}
	if started {
		// It gave up its slot because it was blocked. For as long as that is so, the condition names the cause.
		if states := dryRun(ctx, d.Evict, pods); slices.ContainsFunc(states, podState.blocked) {
			return &progress{problem: explainPods(node, states), wait: maxBudgetRetry}
		}
	}
	return &progress{problem: explainQueue(d.node, d.Limit, pods), wait: maxPoll}
}

// evict sends the evictions that are due.
func (d *drain) evict(ctx context.Context, node *corev1.Node, remaining *corev1.PodList) progress {
	pods := remaining.Items
	d.advanceRound(pods)
	states := evictAll(ctx, d.Evict, pods, isUnreachable(node), d.isDue)
	for i, state := range states {
		if state.accepted && d.isInRound(pods[i]) {
			d.evictedFrom = remaining.ResourceVersion
		}
	}
	// A Node on which nothing moves must not hold up the others.
	if !slices.ContainsFunc(states, func(s podState) bool { return s.kind == stopping }) {
		d.slots.release(d.name)
	}
	return progress{problem: explainPods(node, states), wait: d.nextLook(states)}
}

func (d *drain) nextLook(states []podState) time.Duration {
	if slices.ContainsFunc(states, podState.refused) {
		return max(d.refusals.NextUpTo(maxBudgetRetry), minPoll)
	}
	d.refusals.Reset()
	return min(max(time.Since(d.firstEvictionAt)/10, minPoll), maxPoll)
}
