package companion

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/gceactuator/gce-actuator/pkg/apis/cnrm"
	"github.com/gceactuator/gce-actuator/pkg/apis/records"
	"github.com/gceactuator/gce-actuator/pkg/cloud"
)

const (
	firstRetry = 400 * time.Millisecond
	// A refusal may end by itself, as when an overlapping range is deleted, so even those are retried.
	slowestRetry, slowestRefusedRetry = 30 * time.Second, 5 * time.Minute
	// quietFailures is how often a passing error may recur before the reason calls it a failure.
	quietFailures = 5
	// visibilityLag is how long a resource may stay unreadable after its insert has succeeded.
	visibilityLag = time.Minute
	maxMessage    = 1024
)

// An outcome is how a pass ends. The zero value leaves the condition alone and waits for a wake-up.
type outcome struct {
	reason, message string
	after           time.Duration
}

// A pass is one reconcile of one object.
type pass[O object, R any] struct {
	*reconciler[O, R]
	*memory[R]
	key    client.ObjectKey
	object O
	record *record
	// seen, if set, is copied to the status at the end.
	seen  *sighting[R]
	notes []string
}

func (p *pass[O, R]) deleting() bool { return p.object.GetDeletionTimestamp() != nil }

func (p *pass[O, R]) run(ctx context.Context) (outcome, error) {
	if p.task != nil {
		select {
		case <-p.task.done:
			p.task.takeIn()
			p.task = nil
		default:
			return outcome{}, nil
		}
	}
	if p.verdict != nil {
		if err := p.save(ctx, p.verdict.record); err != nil {
			return outcome{}, err
		}
		p.verdict = nil
	}

	work := p.apply
	if p.deleting() {
		work = p.delete
	}
	out, err := work(ctx)
	if blocked, ok := errors.AsType[*problem](err); ok {
		out, err = outcome{reason: blocked.reason, message: blocked.message, after: pollAfter(&p.blockedSince)}, nil
		if p.deleting() && out.reason != cnrm.ReasonDeleting {
			out.reason = cnrm.ReasonDeleteFailed
		}
	} else if out.reason != "" {
		p.blockedSince = time.Time{}
	}
	return out, err
}

// start runs call off the worker, and has the next pass after it run takeIn.
func (p *pass[O, R]) start(call func(context.Context) error, takeIn func(error)) {
	var err error
	started := &task{done: make(chan struct{}), takeIn: func() { takeIn(err) }}
	p.task = started
	go func() {
		err = call(p.lifetime)
		close(started.done)
		p.wake(p.key)
	}()
}

// working reports a write under way. A retry keeps showing the failure before it, so the condition does not flap.
func (p *pass[O, R]) working(format string, args ...any) outcome {
	if p.failure != nil {
		return outcome{reason: p.failure.reason, message: p.failure.message}
	}
	out := outcome{reason: cnrm.ReasonUpdating, message: fmt.Sprintf(format, args...)}
	if p.deleting() {
		out.reason = cnrm.ReasonDeleting
	}
	return out
}

// fail plans a retry, from a fresh read, and returns what to report until then.
func (p *pass[O, R]) fail(doing string, err error) outcome {
	out, slowest := outcome{reason: cnrm.ReasonUpdateFailed}, slowestRetry
	if blocked, ok := errors.AsType[*problem](err); ok {
		out.reason, out.message = blocked.reason, blocked.message
	} else {
		failure := cloud.Classify(err)
		out.message = fmt.Sprintf("While %s: %s. %s", doing, strings.TrimSuffix(failure.Error(), "."), remedy(failure.Class))
		switch {
		case passing(failure) && p.failures < quietFailures:
			out.reason = cnrm.ReasonUpdating
		case failure.Class == cloud.NotFound:
			out.reason = cnrm.ReasonDependencyNotFound
		case failure.Class == cloud.Invalid:
			slowest = slowestRefusedRetry
		}
	}
	if p.goal == deletion && out.reason == cnrm.ReasonUpdating {
		out.reason = cnrm.ReasonDeleting
	} else if p.goal == deletion {
		out.reason = cnrm.ReasonDeleteFailed
	}
	out.after = wait.Jitter(min(firstRetry<<min(p.failures, 10), slowest), 0.3)
	p.failures++
	p.failure, p.retryAt = &out, time.Now().Add(out.after)
	p.since = time.Now()
	return out
}

func passing(failure *cloud.Error) bool {
	return failure.Class == cloud.Transient || failure.Class == cloud.Throttled || failure.Class == cloud.Stale
}

func remedy(class cloud.ErrorClass) string {
	switch class {
	case cloud.Denied:
		return "Grant the permission, turn on the API or correct the credentials; it then goes on by itself."
	case cloud.NotFound:
		return "Create what is missing, or correct the project or the reference; it then goes on by itself."
	case cloud.Quota, cloud.Capacity:
		return "Free some up or ask for more; it then goes on by itself."
	case cloud.InUse:
		return "It goes on by itself once that use has ended."
	case cloud.Invalid:
		return "Correct the spec."
	}
	return "It will be tried again."
}

// backingOff reports whether the last failure's pause still lasts. When it ends, what was read during it is void.
func (p *pass[O, R]) backingOff() (outcome, bool) {
	if left := time.Until(p.retryAt); left > 0 {
		return outcome{reason: p.failure.reason, message: p.failure.message, after: left}, true
	}
	if p.since.Before(p.retryAt) {
		p.since = p.retryAt
	}
	return outcome{}, false
}

// observe returns the resource as it was at most about maxAge ago, or false if a read is under way.
func (p *pass[O, R]) observe(c *cloud.Client, id identity, maxAge time.Duration) (sighting[R], bool) {
	if p.direct {
		p.get(c, id)
		return sighting[R]{}, false
	}
	newest := p.inventory.latest(id)
	if p.sighting.at.After(newest.at) || p.reading && !p.sighting.at.IsZero() && !p.sighting.at.Before(p.since) {
		newest = p.sighting
	}
	// The bound is fixed once, so that a list slower than maxAge still satisfies it.
	if bound := time.Now().Add(-maxAge / 2); !p.reading && time.Since(newest.at) >= maxAge && p.since.Before(bound) {
		p.since = bound
	}
	if p.reading = newest.at.IsZero() || newest.at.Before(p.since); p.reading {
		if p.since.IsZero() {
			p.since = time.Now()
		}
		p.inventory.request(c, id, p.since, p.key)
	}
	return newest, !p.reading
}

// get starts a direct read, whose answer the next observe returns.
func (p *pass[O, R]) get(c *cloud.Client, id identity) {
	seen := sighting[R]{at: time.Now(), direct: true}
	p.direct, p.reading, p.since = false, true, seen.at
	p.start(func(ctx context.Context) (err error) {
		seen.have, err = p.kind.get(ctx, c, id)
		return err
	}, func(err error) {
		seen.err = err
		p.sighting = seen
	})
}

// surprising reports whether a list contradicts the record, which takes a get to believe.
func (p *pass[O, R]) surprising(seen sighting[R]) bool {
	return !seen.direct && p.record != nil && (seen.have == nil || p.replaced(seen.have))
}

// replaced reports whether have merely has the name of the resource on record.
func (p *pass[O, R]) replaced(have *R) bool {
	return p.record.ID != "" && p.record.ID != p.kind.facts(have).id
}

// lagging reports whether a resource that seems absent was inserted too recently to believe that.
func (p *pass[O, R]) lagging(seen sighting[R]) bool {
	if seen.have != nil {
		p.insertedAt = time.Time{}
	}
	return time.Since(p.insertedAt) < visibilityLag
}

func (p *pass[O, R]) awaitVisibility(id identity) outcome {
	return p.fail("reading "+p.describe(id), &cloud.Error{Class: cloud.Transient, Message: "it was created, but does not show yet"})
}

func (p *pass[O, R]) describe(id identity) string { return id.describe(p.kind.about().collection) }

// save writes the record, or drops it if that is nil. The lock makes sure that nothing is created for an object that has changed.
func (p *pass[O, R]) save(ctx context.Context, next *record) error {
	err := p.patchMetadata(ctx, func() {
		annotations := p.object.GetAnnotations()
		if next == nil {
			delete(annotations, records.Annotation)
			return
		}
		if annotations == nil {
			annotations = map[string]string{}
		}
		encoded, _ := json.Marshal(next) // It has only strings and a time.
		annotations[records.Annotation] = string(encoded)
		if next.Origin != intended && next.Feature == "" && annotations[cnrm.ProjectAnnotation] == "" {
			annotations[cnrm.ProjectAnnotation] = next.Project
		}
		p.object.SetAnnotations(annotations)
		if !p.deleting() {
			controllerutil.AddFinalizer(p.object, finalizer)
		}
	})
	if err != nil {
		return err
	}
	if p.record = next; next == nil {
		p.holders.release(p.key)
	}
	return nil
}

func (p *pass[O, R]) patchMetadata(ctx context.Context, change func()) error {
	before := p.object.DeepCopyObject().(O)
	change()
	if equality.Semantic.DeepEqual(before, p.object) {
		return nil
	}
	return p.noteWrite(before, p.client.Patch(ctx, p.object, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{})))
}

func (p *pass[O, R]) noteWrite(before O, err error) error {
	if err == nil && before.GetResourceVersion() != p.object.GetResourceVersion() {
		p.superseded = append(p.superseded, before.GetResourceVersion())
	}
	return err
}

// publish is the one place where the status is written, and only if it has changed.
func (p *pass[O, R]) publish(ctx context.Context, out outcome) error {
	before := p.object.DeepCopyObject().(O)
	if p.seen != nil {
		p.kind.report(p.object, p.seen.have)
	}
	status := p.object.CommonStatus()
	old := status.Ready()
	ready := old
	if out.reason != "" {
		ready = cnrm.Condition{
			Type: cnrm.ConditionReady, Status: string(metav1.ConditionFalse), Reason: out.reason, LastTransitionTime: old.LastTransitionTime,
			Message: clip(strings.Join(slices.Insert(p.notes, 0, out.message), " ")),
		}
		if out.reason == cnrm.ReasonUpToDate {
			ready.Status = string(metav1.ConditionTrue)
		}
		if ready.Reason != old.Reason {
			ready.LastTransitionTime = time.Now().UTC().Format(time.RFC3339)
		}
		*status = cnrm.Status{Conditions: []cnrm.Condition{ready}, ObservedGeneration: p.object.GetGeneration()}
	}
	if equality.Semantic.DeepEqual(before, p.object) {
		return nil
	}
	err := p.noteWrite(before, p.client.Status().Patch(ctx, p.object, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{})))
	if err != nil || ready.Reason == old.Reason {
		return err
	}
	log.FromContext(ctx).V(1).Info("The Ready condition has changed", "reason", ready.Reason, "message", ready.Message)
	switch ready.Reason {
	case cnrm.ReasonUpdateFailed, cnrm.ReasonDeleteFailed, cnrm.ReasonDependencyInvalid, cnrm.ReasonManagementConflict:
		p.events.Eventf(p.object, nil, corev1.EventTypeWarning, ready.Reason, "Reconcile", "%s", ready.Message)
	}
	return nil
}

// clip hides passwords, since Google quotes the URLs that it refuses, and keeps a message within an event's limit.
func clip(message string) string {
	if message = hideUserinfo(message); len(message) > maxMessage {
		return strings.ToValidUTF8(message[:maxMessage-3], "") + "..."
	}
	return message
}
