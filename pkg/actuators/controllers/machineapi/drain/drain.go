package drain

import (
	"cmp"
	"context"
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
	// A pod that arrives during a drain may live for as long as the drain had lasted by then, within these bounds.
	minGap, maxGap = 5 * time.Second, 1000 * time.Second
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
	// began is when this process cordoned the Node or found it so, and started when evictions began, or zero.
	began, started time.Time
	// batchState says whether the drain has waited for the Nodes that were deleted with this one.
	batchState batchState
	// A workload that ignores the cordon answers each eviction with a new pod, so a drain that waited for every pod would
	// never end. It waits for those that it found, and in a last round for those that have come since. The pods of the
	// present round are those created up to cutoff.
	cutoff    time.Time
	lastRound bool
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
	// problem is the reason and message for the condition, or nil to leave that as it is.
	problem *condition.Problem
	wait    time.Duration
}

func newDrain(r *reconciler, machine *machinev1.Machine) *drain {
	name := client.ObjectKeyFromObject(machine)
	d := &drain{reconciler: r, name: name, uid: machine.UID, node: machine.Status.NodeRef.Name}
	d.began, d.failures.Name, d.refusals.Name = time.Now(), name.String(), name.String()
	shown := drainedCondition(machine)
	if reason := condition.Reason(shown.Reason); reason != condition.ReasonDrainQueued && reason != condition.ReasonControlPlaneCordoned {
		d.started, d.cutoff = shown.LastTransitionTime.Time, shown.LastTransitionTime.Time
	}
	return d
}

// step does whatever can be done now, without waiting.
func (d *drain) step(ctx context.Context) progress {
	// The Node is cordoned and has pods, so there is nothing to ask the API server until the batch is complete.
	if d.batchState == inBatch && !d.batch.isComplete(d.began) {
		return progress{wait: batchPoll}
	}
	node, err := d.nodes.get(ctx, d.node)
	if apierrors.IsNotFound(err) {
		return progress{done: true, nodeMissing: true}
	}
	if err == nil && !node.Spec.Unschedulable {
		d.sinceCordon = sinceCordon{began: time.Now()}
		err = d.nodes.cordon(ctx, node)
	}
	if err != nil {
		return d.fail(err)
	}
	remaining, err := d.remainingPods(ctx, node)
	switch {
	case err != nil:
		return d.fail(err)
	case len(remaining.Items) == 0, d.lastRound && !slices.ContainsFunc(remaining.Items, d.awaits):
		return progress{done: true}
	}
	d.failures.Reset()
	if waiting := d.awaitTurn(node, remaining.Items); waiting != nil {
		return *waiting
	}
	return d.evict(ctx, node, remaining)
}

func (d *drain) fail(err error) progress {
	d.slots.leaveQueue(d.name)
	wait := d.failures.NextUpTo(maxNodeRetry)
	if d.failures.Failures() <= passingFailures {
		return progress{wait: wait}
	}
	return progress{problem: explainError(d.node, err), wait: wait}
}

// remainingPods returns the pods that have to leave the Node. It asks the API server's cache, since with some versions of
// etcd any other list reads every pod of the cluster. That cache may lag, so it is believed to have no pod to wait for only
// if it has seen one go that was evicted after the cordon.
func (d *drain) remainingPods(ctx context.Context, node *corev1.Node) (*corev1.PodList, error) {
	remaining, err := d.pods.toRemove(ctx, node, cmp.Or(d.evictedFrom, anyVersion))
	if err == nil && d.evictedFrom == "" && !slices.ContainsFunc(remaining.Items, d.awaits) {
		return d.pods.toRemove(ctx, node, latestVersion)
	}
	return remaining, err
}

// awaits reports whether the drain lasts until the pod is gone.
func (d *drain) awaits(pod corev1.Pod) bool {
	return d.cutoff.IsZero() || !pod.CreationTimestamp.After(d.cutoff)
}

// awaitTurn returns nil if the Node's pods may be evicted now.
func (d *drain) awaitTurn(node *corev1.Node, pods []corev1.Pod) *progress {
	started := !d.started.IsZero()
	if d.batchState == beforeBatch && started && slices.ContainsFunc(pods, isStopping) {
		// An earlier process had given this Node a slot.
		d.slots.hold(d.name)
	}
	switch {
	case isUnreachable(node) || isBeingPreempted(node):
		// Its pods are down already, or will be within seconds.
		d.batchState = afterBatch
		d.slots.release(d.name)
		return nil
	case d.batchState != afterBatch && !d.batch.isComplete(d.began):
		d.batchState = inBatch
		return &progress{wait: batchPoll}
	}
	d.batchState = afterBatch
	switch {
	case d.slots.acquire(d.name, started):
		return nil
	case started:
		// The condition goes on naming what blocked it.
		return &progress{wait: maxPoll}
	}
	return &progress{problem: explainQueue(d.node, d.Limit, pods), wait: maxPoll}
}

// evict sends the evictions that are due.
func (d *drain) evict(ctx context.Context, node *corev1.Node, remaining *corev1.PodList) progress {
	pods := remaining.Items
	switch {
	case d.started.IsZero():
		d.started, d.cutoff = time.Now(), newestCreation(pods)
	case !slices.ContainsFunc(pods, d.awaits):
		d.lastRound, d.cutoff = true, newestCreation(pods)
	}

	states := evictAll(ctx, d.Evict, pods, isUnreachable(node), d.isDue)
	for i, state := range states {
		if state.evictedNow && d.awaits(pods[i]) {
			d.evictedFrom = remaining.ResourceVersion
		}
	}
	// A Node on which nothing moves must not hold up the others.
	if !slices.ContainsFunc(states, func(s podState) bool { return s.kind == stopping }) {
		d.slots.release(d.name)
	}
	return progress{problem: explainPods(d.node, states), wait: d.nextLook(states)}
}

// isDue reports whether it is time to evict the pod. OpenShift's operators put short-lived pods on control-plane Nodes, and
// put them back when they are evicted. A budget may be waiting for one to finish, so each gets longer than the last.
func (d *drain) isDue(pod corev1.Pod) bool {
	age := time.Since(pod.CreationTimestamp.Time)
	if d.awaits(pod) {
		return !d.lastRound || age >= minGap
	}
	return age >= min(max(pod.CreationTimestamp.Sub(d.started), minGap), maxGap)
}

func (d *drain) nextLook(states []podState) time.Duration {
	if slices.ContainsFunc(states, podState.refused) {
		return max(d.refusals.NextUpTo(maxBudgetRetry), minPoll)
	}
	d.refusals.Reset()
	return min(max(time.Since(d.started)/10, minPoll), maxPoll)
}

func newestCreation(pods []corev1.Pod) time.Time {
	return slices.MaxFunc(pods, func(a, b corev1.Pod) int { return a.CreationTimestamp.Compare(b.CreationTimestamp.Time) }).
		CreationTimestamp.Time
}
