package companion

import (
	"cmp"
	"context"
	"strings"
	"sync"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/gceactuator/gce-actuator/pkg/actuators/model/kinds"
	"github.com/gceactuator/gce-actuator/pkg/apis/cnrm"
	"github.com/gceactuator/gce-actuator/pkg/apis/condition"
	"github.com/gceactuator/gce-actuator/pkg/apis/records"
	"github.com/gceactuator/gce-actuator/pkg/cloud/names"
)

// holders says which object has taken each resource, sooner than the cache can.
type holders struct {
	mu         sync.Mutex
	byResource map[records.Location]client.ObjectKey
	byObject   map[client.ObjectKey]records.Location
}

// take gives the resource to the object, unless another has it.
func (h *holders) take(where records.Location, key client.ObjectKey) (other client.ObjectKey, taken bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	where = where.Identity()
	if holder, held := h.byResource[where]; held {
		return holder, holder != key
	}
	delete(h.byResource, h.byObject[key])
	h.byResource[where], h.byObject[key] = key, where
	return key, false
}

func (h *holders) release(key client.ObjectKey) {
	h.mu.Lock()
	defer h.mu.Unlock()
	delete(h.byResource, h.byObject[key])
	delete(h.byObject, key)
}

// shortNames returns the short names of the resource that an object names, and of the one that it holds.
func (r *reconciler) shortNames(o client.Object) []string {
	object := o.(kinds.Object)
	shortNames := []string{r.kind.Place(object).ShortName}
	if record := kinds.RecordOf(object); record != nil && names.LastSegment(record.Name) != shortNames[0] {
		shortNames = append(shortNames, names.LastSegment(record.Name))
	}
	return shortNames
}

// conflictingOwner returns the object that has a better right to the resource than this one, or nil.
func (c *companion) conflictingOwner(ctx context.Context, where records.Location) (*client.ObjectKey, error) {
	candidates, err := c.reconciler.list(ctx, client.MatchingFields{shortNameIndex: names.LastSegment(where.Name)})
	var best kinds.Object
	for _, other := range candidates {
		if other.GetUID() != c.object.GetUID() && c.hasPriority(ctx, other, where) && (best == nil || older(other, best)) {
			best = other
		}
	}
	if best == nil {
		return nil, err
	}
	return new(client.ObjectKeyFromObject(best)), nil
}

// hasPriority reports whether the other object comes before this one for the resource. An object that holds the
// resource comes before one that only names it, and between equals the older comes first.
func (c *companion) hasPriority(ctx context.Context, other kinds.Object, where records.Location) bool {
	deleting := other.GetDeletionTimestamp() != nil
	if deleting && !controllerutil.ContainsFinalizer(other, finalizer) {
		return false
	}
	if record := kinds.RecordOf(other); record != nil {
		return record.Identity() == where.Identity() && (c.owner.Record() == nil || older(other, c.object))
	}
	if deleting || c.owner.Record() != nil || !older(other, c.object) {
		return false
	}
	named, err := c.reconciler.kind.Locate(ctx, kinds.NewReferences(c.reconciler.shared.cluster, other, nil), other)
	return err == nil && named.Identity() == where.Identity()
}

func older(a, b client.Object) bool {
	return cmp.Or(
		a.GetCreationTimestamp().Compare(b.GetCreationTimestamp().Time),
		strings.Compare(a.GetNamespace(), b.GetNamespace()),
		strings.Compare(a.GetName(), b.GetName()),
	) < 0
}

func (c *companion) conflict(other client.ObjectKey, where records.Location) error {
	kind := c.reconciler.kind
	return condition.Problemf(cnrm.ReasonManagementConflict,
		"The %s %s came first to %s. Delete this object, which changes nothing in the cloud. To hand the resource over instead, "+
			"annotate the other with %s=abandon and delete that; without the annotation, the resource may go with it.",
		kind.Kind, other, kind.Describe(where), cnrm.DeletionPolicyAnnotation)
}
