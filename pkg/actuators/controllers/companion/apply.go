package companion

import (
	"context"
	"maps"
	"strings"
	"time"

	"github.com/google/uuid"
	corev1 "k8s.io/api/core/v1"

	"github.com/gceactuator/gce-actuator/pkg/apis/cnrm"
	"github.com/gceactuator/gce-actuator/pkg/cloud"
)

// planLife is the age beyond which a list is not trusted to plan a write.
const planLife = 5 * time.Second

// A target is what the spec asks for, resolved.
type target[R any] struct {
	identity
	want  *R
	links map[string]link
	cloud *cloud.Client
}

// apply takes the cloud resource one step towards the spec.
func (p *pass[O, R]) apply(ctx context.Context) (outcome, error) {
	settings, err := settingsOf(p.object)
	if err != nil {
		return outcome{}, err
	}
	t, err := p.aim(ctx)
	if err != nil {
		return outcome{}, err
	}
	applied := p.record != nil && p.record.Origin != intended && p.record.Applied == p.goal
	frozen := settings.interval == 0 && applied && isReady(p.object)
	if frozen && p.kind.about().refresh == 0 {
		return outcome{}, nil
	}
	if out, waiting := p.backingOff(); waiting {
		return out, nil
	}
	if t.cloud, err = p.signIn(ctx); err != nil {
		return outcome{}, err
	}
	// Whatever became of an intent, Google answers its request id with the truth.
	if p.record != nil && p.record.Origin == intended && time.Since(p.record.Since) < requestLife {
		return p.insert(t), nil
	}

	maxAge := p.maxAge(ctx, settings.interval)
	seen, ok := p.observe(t.cloud, t.identity, maxAge)
	if !ok {
		return outcome{}, nil
	}
	nextLook := max(maxAge-time.Since(seen.at), maxAge/4)
	switch {
	case seen.err != nil && applied && isReady(p.object) && passing(cloud.Classify(seen.err)):
		// A failed look says nothing against the resource, and Machines would wait for it.
		p.fail("reading "+p.describe(t.identity), seen.err)
		p.failure.reason = ""
		return *p.failure, nil
	case seen.err != nil:
		return p.fail("reading "+p.describe(t.identity), seen.err), nil
	case frozen:
		if seen.have != nil && !p.replaced(seen.have) {
			p.seen = &seen
		}
		return outcome{after: nextLook}, nil
	case p.surprising(seen):
		p.get(t.cloud, t.identity)
		return outcome{}, nil
	case p.lagging(seen):
		return p.awaitVisibility(t.identity), nil
	case seen.have == nil:
		p.seen = &seen
		return p.create(ctx, t)
	}
	out, err := p.update(ctx, t, seen)
	if out.reason == cnrm.ReasonUpToDate {
		out.after = nextLook
	}
	return out, err
}

// aim resolves the spec, and makes sure that no other object has the same resource.
func (p *pass[O, R]) aim(ctx context.Context) (t target[R], err error) {
	refs := newReferences(p.cluster, p.object, p.record)
	if t.identity, err = p.kind.locate(ctx, refs, p.object); err != nil {
		return t, err
	}
	if p.record != nil && !p.record.sameAs(t.identity) {
		return t, problemf(cnrm.ReasonUpdateFailed, "This object holds %s, but now names %s. The annotation %s, the location and the name are immutable: undo the edit.",
			p.describe(p.record.identity), p.describe(t.identity), cnrm.ProjectAnnotation)
	}
	if err := p.checkRivals(ctx, t.identity); err != nil {
		return t, err
	}
	if t.want, err = p.kind.build(ctx, refs, p.object, t.identity); err != nil {
		return t, err
	}
	t.links, p.notes = refs.immutable, refs.assumptions()
	// After a restart, any recent list will do for an object that is as it was left.
	goal := digest(t.want)
	if p.aimAt(goal) && (p.record == nil || p.record.Applied != goal) {
		p.since = time.Now()
	}
	if p.record == nil && p.located != t.identity {
		p.located, p.progress, p.since, p.sighting = t.identity, progress{}, time.Now(), sighting[R]{}
	}
	return t, nil
}

// maxAge is how old a read may be before it is made again.
func (p *pass[O, R]) maxAge(ctx context.Context, interval time.Duration) time.Duration {
	if interval == 0 {
		interval = defaultInterval
	}
	if refresh := p.kind.about().refresh; refresh > 0 {
		interval = min(interval, refresh)
	}
	if !p.usage.expectsChange(ctx, p.object) {
		p.expectingSince = time.Time{}
		return interval
	}
	return min(interval, pollAfter(&p.expectingSince))
}

// hold saves a record, unless another object has just taken the same resource.
func (p *pass[O, R]) hold(ctx context.Context, next *record) error {
	if other, taken := p.holders.take(next.identity, p.key); taken && p.record == nil {
		return p.conflict(other, next.identity)
	}
	return p.save(ctx, next)
}

func (p *pass[O, R]) create(ctx context.Context, t target[R]) (outcome, error) {
	before := p.record
	intent := &record{
		Object: p.key.String(), identity: t.identity, Links: t.links, Applied: p.goal,
		Origin: intended, Request: uuid.NewString(), Since: time.Now().UTC().Truncate(time.Second),
	}
	if err := p.hold(ctx, intent); err != nil {
		return outcome{}, err
	}
	p.unsent, p.displaced = intent.Request, nil
	if before != nil && before.Origin != intended {
		p.displaced = before
		p.events.Eventf(p.object, nil, corev1.EventTypeWarning, cnrm.ReasonUpdating, "Create", "%s was deleted behind the controller's back, and is being made again.", p.describe(t.identity))
	}
	return p.insert(t), nil
}

func (p *pass[O, R]) insert(t target[R]) outcome {
	intent, doing := p.record, "creating "+p.describe(t.identity)
	first := p.unsent == intent.Request
	p.unsent = ""
	var id uint64
	p.start(func(ctx context.Context) (err error) {
		id, err = p.kind.insert(ctx, t.cloud, t.identity, t.want, intent.Request)
		return err
	}, func(err error) {
		failure := cloud.Classify(err)
		switch {
		case failure == nil:
			p.verdict = &verdict{intent.settled(created, formatID(id))}
			p.failure, p.since, p.insertedAt = nil, time.Now(), time.Now()
			return
		case failure.Class == cloud.AlreadyExists:
			// Another request made it, so the next read decides whose it is.
			p.verdict, p.direct = &verdict{p.displaced}, true
			err = &cloud.Error{Class: cloud.Transient, Code: failure.Code, Message: failure.Message}
		case failure.OperationFailed, first && !failure.Uncertain && !passing(failure):
			// An intent left standing would make ours whatever takes the name later.
			p.verdict = &verdict{p.displaced}
		case failure.Uncertain:
			p.sentAt = time.Now()
		case first:
			p.unsent = intent.Request
		}
		p.fail(doing, err)
	})
	return p.working("Creating %s.", p.describe(t.identity))
}

// update handles a resource that exists: it settles whose that is, and sends the next step.
func (p *pass[O, R]) update(ctx context.Context, t target[R], seen sighting[R]) (outcome, error) {
	found, held := p.kind.facts(seen.have), p.recordFor(t, seen.have)
	history := edited
	if held.Applied == "" {
		history = neverApplied
	} else if held.Applied == p.goal || p.whole {
		history = unchanged
	}
	if history == neverApplied && t.Beta && !seen.direct {
		p.get(t.cloud, t.identity)
		return outcome{}, nil
	}
	step, refusal := p.kind.next(p.object, t.identity, t.want, seen.have, history)
	if refusal != nil && (p.record == nil || p.replaced(seen.have)) {
		p.seen = &sighting[R]{} // What does not match is not acquired, and its values are not ours to publish.
		return p.fail("", refusal), nil
	}
	if refusal == nil && step == nil && found.busy == "" {
		held.Applied = p.goal
	}
	if err := p.hold(ctx, held); err != nil {
		return outcome{}, err
	}

	p.seen = &seen
	switch {
	case refusal != nil:
		return p.fail("", refusal), nil
	case found.busy != "":
		return p.fail("reading "+p.describe(t.identity), &cloud.Error{Class: cloud.Transient, Message: "its status is " + found.busy}), nil
	case step == nil:
		p.progress = progress{}
		return outcome{reason: cnrm.ReasonUpToDate, message: p.upToDate(found)}, nil
	case !seen.direct && time.Since(seen.at) > planLife:
		p.get(t.cloud, t.identity)
		return outcome{}, nil
	case step.doing == p.lastStep:
		p.lastStep = ""
		return p.fail(step.doing, &cloud.Error{Class: cloud.Transient, Message: "Google accepted the change, but it does not show"}), nil
	}
	if history == unchanged && isReady(p.object) {
		p.events.Eventf(p.object, nil, corev1.EventTypeNormal, cnrm.ReasonUpdating, "Repair", "Repairing drift by %s.", clip(step.doing))
	}
	p.start(func(ctx context.Context) error { return step.send(ctx, t.cloud) }, func(err error) {
		if err != nil {
			p.fail(step.doing, err)
			return
		}
		p.failure, p.lastStep, p.whole, p.direct = nil, step.doing, p.whole || step.whole, true
	})
	return p.working("Updating %s: %s.", p.describe(t.identity), step.doing), nil
}

// recordFor returns a new copy of the record as it should be, now that have has been seen.
func (p *pass[O, R]) recordFor(t target[R], have *R) *record {
	found := p.kind.facts(have)
	switch {
	case p.record == nil || p.replaced(have):
		return &record{Object: p.key.String(), identity: t.identity, Origin: acquired, ID: found.id, Links: maps.Clone(t.links)}
	case p.record.Origin == intended:
		return p.record.settled(p.record.originOf(found), found.id)
	}
	return p.record.settled(p.record.Origin, found.id)
}

func (p *pass[O, R]) upToDate(found facts) string {
	message := "The resource is up to date. "
	if p.record.Origin == acquired && p.object.GetAnnotations()[cnrm.DeletionPolicyAnnotation] != cnrm.DeletionPolicyDelete {
		message += "It existed before, so it will outlive this object. "
	}
	return strings.TrimSpace(message + found.remark)
}
