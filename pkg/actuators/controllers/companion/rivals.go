package companion

import (
	"cmp"
	"context"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/gceactuator/gce-actuator/pkg/apis/cnrm"
)

const shortNameIndex = "companion.shortName"

// holders says which object has taken each resource, sooner than the cache can.
type holders struct {
	mu       sync.Mutex
	byID     map[identity]client.ObjectKey
	byObject map[client.ObjectKey]identity
}

// take returns the other object that has the resource, if there is one.
func (h *holders) take(id identity, key client.ObjectKey) (other client.ObjectKey, taken bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	id.Beta = false
	if other, held := h.byID[id]; held && other != key {
		return other, true
	}
	if before, held := h.byObject[key]; held {
		delete(h.byID, before)
	}
	h.byID[id], h.byObject[key] = key, id
	return key, false
}

func (h *holders) release(key client.ObjectKey) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if id, held := h.byObject[key]; held {
		delete(h.byID, id)
		delete(h.byObject, key)
	}
}

func (r *reconciler[O, R]) shortNames(o client.Object) []string {
	names := []string{r.kind.shortName(o.(O))}
	if held := recordOf(o); held != nil && lastSegment(held.Name) != names[0] {
		names = append(names, lastSegment(held.Name))
	}
	return names
}

// listObjects returns the cache's own objects, which must not be changed.
func (r *reconciler[O, R]) listObjects(ctx context.Context, options ...client.ListOption) ([]O, error) {
	list := r.emptyList.DeepCopyObject().(client.ObjectList)
	if err := r.client.List(ctx, list, append(options, client.UnsafeDisableDeepCopy)...); err != nil {
		return nil, err
	}
	var objects []O
	err := meta.EachListItem(list, func(item runtime.Object) error {
		objects = append(objects, item.(O))
		return nil
	})
	return objects, err
}

// rival returns the object that has a better right to the resource: one that holds it already, else an older one.
func (p *pass[O, R]) rival(ctx context.Context, id identity) (*client.ObjectKey, error) {
	namesakes, err := p.listObjects(ctx, client.MatchingFields{shortNameIndex: lastSegment(id.Name)})
	if err != nil {
		return nil, err
	}
	var best client.Object
	for _, other := range namesakes {
		if other.GetUID() != p.object.GetUID() && p.outranks(ctx, other, id) && (best == nil || older(other, best)) {
			best = other
		}
	}
	if best == nil {
		return nil, nil
	}
	return new(client.ObjectKeyFromObject(best)), nil
}

func (p *pass[O, R]) outranks(ctx context.Context, other O, id identity) bool {
	leaving := other.GetDeletionTimestamp() != nil
	if leaving && !controllerutil.ContainsFinalizer(other, finalizer) {
		return false
	}
	if held := recordOf(other); held != nil {
		return held.sameAs(id) && (p.record == nil || older(other, p.object))
	}
	if leaving || p.record != nil || !older(other, p.object) {
		return false
	}
	named, err := p.kind.locate(ctx, newReferences(p.cluster, other, nil), other)
	return err == nil && named.sameAs(id)
}

func older(a, b client.Object) bool {
	return cmp.Or(
		a.GetCreationTimestamp().Compare(b.GetCreationTimestamp().Time),
		strings.Compare(a.GetNamespace(), b.GetNamespace()),
		strings.Compare(a.GetName(), b.GetName()),
	) < 0
}

func (p *pass[O, R]) checkRivals(ctx context.Context, id identity) error {
	rival, err := p.rival(ctx, id)
	if rival == nil {
		return err
	}
	return p.conflict(*rival, id)
}

func (p *pass[O, R]) conflict(rival client.ObjectKey, id identity) error {
	p.seen, p.located = &sighting[R]{}, identity{}
	return problemf(cnrm.ReasonManagementConflict, "The %s %s came first to %s. Delete this object, which changes nothing in the cloud. "+
		"To hand the resource over instead, annotate the other with %s=abandon and delete that; without the annotation, the resource may go with it.",
		p.kind.about().Kind, rival, p.describe(id), cnrm.DeletionPolicyAnnotation)
}
