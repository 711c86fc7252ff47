package companion

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/gceactuator/gce-actuator/pkg/apis/cnrm"
	"github.com/gceactuator/gce-actuator/pkg/cloud"
)

const (
	// deletion is the goal of an object that is being deleted.
	deletion = "deletion"
	// unsettledFor is how long an insert of unknown outcome may yet take effect.
	unsettledFor = 5 * time.Minute
	namedUsers   = 5
)

// errReleased ends a pass whose object may be gone, with nothing to report.
var errReleased = errors.New("the finalizers were removed")

// delete needs only the record and credentials: it reads no spec and resolves no reference.
func (p *pass[O, R]) delete(ctx context.Context) (outcome, error) {
	if p.aimAt(deletion) {
		p.since, p.direct = time.Now(), false
	}
	if p.record == nil || p.deleted {
		return p.release(ctx)
	}
	policy, err := deletionPolicyOf(p.object)
	if err != nil {
		return outcome{}, err
	}
	id := p.record.identity
	if policy == cnrm.DeletionPolicyAbandon || p.cluster.uninstalling(ctx, p.kind.about()) {
		return p.release(ctx)
	}
	if rival, err := p.rival(ctx, id); err != nil {
		return outcome{}, err
	} else if rival != nil {
		return p.release(ctx)
	}
	users, err := p.usage.users(ctx, p.object)
	if err != nil {
		return outcome{}, err
	}
	if len(users) > 0 {
		p.since = time.Now()
		return outcome{}, inUse(users)
	}
	mayDelete := func(origin origin) bool { return origin != acquired || policy == cnrm.DeletionPolicyDelete }
	if !mayDelete(p.record.Origin) || p.record.Origin == intended && p.unsent == p.record.Request {
		return p.release(ctx)
	}

	if out, waiting := p.backingOff(); waiting {
		return out, nil
	}
	c, err := p.signIn(ctx)
	if err != nil {
		return outcome{}, err
	}
	seen, ok := p.observe(c, id, pollAfter(&p.expectingSince))
	switch {
	case !ok:
		return outcome{}, nil
	case seen.err != nil:
		return p.fail("reading "+p.describe(id), seen.err), nil
	case p.surprising(seen):
		p.get(c, id)
		return outcome{}, nil
	case p.lagging(seen):
		return p.awaitVisibility(id), nil
	case seen.have == nil && p.unsettled():
		return outcome{}, problemf(cnrm.ReasonDeleting, "A request to create %s got no answer and may still take effect. Waiting up to %s to be sure.", p.describe(id), unsettledFor)
	case seen.have == nil || p.replaced(seen.have):
		return p.release(ctx)
	}
	found := p.kind.facts(seen.have)
	if p.record.Origin == intended && !mayDelete(p.record.originOf(found)) {
		return p.release(ctx)
	}
	if p.seen = &seen; len(found.users) > 0 {
		return outcome{}, inUse(found.users)
	}
	return p.remove(ctx, c, seen.have)
}

func (p *pass[O, R]) remove(ctx context.Context, c *cloud.Client, have *R) (outcome, error) {
	// The cache may not show yet that the object goes only because its CRD does.
	if uninstalling, err := p.cluster.uninstallingNow(ctx, p.kind.about()); err != nil {
		return outcome{}, err
	} else if uninstalling {
		return p.release(ctx)
	}
	id := p.record.identity
	p.start(func(ctx context.Context) error { return p.kind.remove(ctx, c, id, have) }, func(err error) {
		if p.deleted = err == nil; err != nil {
			p.fail("deleting "+p.describe(id), err)
		}
	})
	return p.working("Deleting %s.", p.describe(id)), nil
}

func (p *pass[O, R]) unsettled() bool {
	return p.record.Origin == intended && min(time.Since(p.record.Since), time.Since(p.sentAt)) < unsettledFor
}

// release lets the object go. Nobody else would remove the defender from an object taken over from Config Connector.
func (p *pass[O, R]) release(ctx context.Context) (outcome, error) {
	err := p.patchMetadata(ctx, func() {
		controllerutil.RemoveFinalizer(p.object, finalizer)
		controllerutil.RemoveFinalizer(p.object, defenderFinalizer)
	})
	if err != nil {
		return outcome{}, err
	}
	p.holders.release(p.key)
	return outcome{}, errReleased
}

func inUse(users []string) error {
	users = slices.Sorted(slices.Values(users))
	names := strings.Join(users[:min(len(users), namedUsers)], ", ")
	if len(users) > namedUsers {
		names += fmt.Sprintf(" and %d more", len(users)-namedUsers)
	}
	return problemf(cnrm.ReasonDeleting, "In use by %s. It is deleted once they have gone.", names)
}
