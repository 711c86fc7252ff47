// Package companion reconciles the companion kinds: objects that each stand for one cloud resource other than a VM.
//
// One reconciler serves every row of kinds.All. It looks after finalizers, status, and conflicts between objects, and
// leaves the cloud resource to the engine in package resource.
package companion

import (
	"context"
	"errors"
	"strings"

	"k8s.io/apimachinery/pkg/util/cache"
	"k8s.io/client-go/tools/events"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/gceactuator/gce-actuator/pkg/actuators/engine/resource"
	"github.com/gceactuator/gce-actuator/pkg/actuators/model/kinds"
	"github.com/gceactuator/gce-actuator/pkg/actuators/support/credentials"
	"github.com/gceactuator/gce-actuator/pkg/actuators/support/fresh"
	"github.com/gceactuator/gce-actuator/pkg/apis/cnrm"
	"github.com/gceactuator/gce-actuator/pkg/apis/records"
)

// The indexes on each kind.
const (
	shortNameIndex = "companion.shortName"
	parentIndex    = "companion.parent"
	claimIndex     = "companion.claim"
)

// Options configure the companions' controllers.
type Options struct {
	Secrets *credentials.Source
	// Credentials names the Secret to sign in with. If it is zero, default credentials are used.
	Credentials client.ObjectKey
	Machines    Machines
	// Namespace is the one that the manager's cache is limited to, if it is.
	Namespace string
	// Workers is the number of objects of each kind that are reconciled at once.
	Workers int
}

// Machines tells the controllers how machines use companions.
type Machines interface {
	// Users names the machines that must go before the companion may.
	Users(context.Context, kinds.Object) ([]string, error)
	// ExpectsChange reports whether a machine is about to start or stop using the companion's resource.
	ExpectsChange(context.Context, kinds.Object) bool
	// OnDeleted registers a function to call for each machine that is deleted. The claim is as in cnrm.ClaimAnnotation.
	OnDeleted(func(namespace, claim string))
}

// shared is what the reconcilers of all kinds have in common.
type shared struct {
	options     Options
	events      events.EventRecorder
	cluster     *cluster
	reconcilers []*reconciler
}

// Add adds a controller for each kind. Their background work ends with ctx.
func Add(ctx context.Context, mgr manager.Manager, options Options) error {
	s := &shared{
		options: options,
		events:  mgr.GetEventRecorder("gce-actuator"),
		cluster: &cluster{cached: mgr.GetClient(), live: mgr.GetAPIReader(), namespace: options.Namespace, projects: cache.NewExpiring()},
	}
	var errs []error
	for _, kind := range kinds.All {
		r := &reconciler{
			shared: s, kind: kind, engine: resource.New(ctx, kind.API),
			client:  fresh.NewClient[kinds.Object](mgr.GetClient()),
			log:     mgr.GetLogger().WithValues("kind", kind.Kind),
			holders: holders{byResource: map[records.Location]client.ObjectKey{}, byObject: map[client.ObjectKey]records.Location{}},
			states:  map[client.ObjectKey]*state{}, deleting: map[client.ObjectKey]bool{},
		}
		s.reconcilers = append(s.reconcilers, r)
		errs = append(errs, r.addIndexes(ctx, mgr.GetFieldIndexer()), r.addController(mgr))
	}
	options.Machines.OnDeleted(func(namespace, claim string) {
		for _, r := range s.reconcilers {
			r.wakeDeleting(namespace)
			r.wakeAll(ctx, client.InNamespace(namespace), client.MatchingFields{claimIndex: claim})
		}
	})
	return errors.Join(errs...)
}

func (r *reconciler) addIndexes(ctx context.Context, indexer client.FieldIndexer) error {
	parent := func(o client.Object) []string {
		if parent := r.kind.Place(o.(kinds.Object)).Parent; parent.Name != "" {
			return []string{parent.String()}
		}
		return nil
	}
	claim := func(o client.Object) []string { return strings.Fields(o.GetAnnotations()[cnrm.ClaimAnnotation]) }
	return errors.Join(
		indexer.IndexField(ctx, r.kind.Example, shortNameIndex, r.shortNames),
		indexer.IndexField(ctx, r.kind.Example, parentIndex, parent),
		indexer.IndexField(ctx, r.kind.Example, claimIndex, claim),
	)
}

type workQueue = workqueue.TypedRateLimitingInterface[reconcile.Request]

func (r *reconciler) addController(mgr manager.Manager) error {
	return builder.ControllerManagedBy(mgr).
		Named(strings.ToLower(r.kind.Kind)).
		WithOptions(controller.Options{MaxConcurrentReconciles: r.shared.options.Workers}).
		For(r.kind.New()).
		WatchesRawSource(&r.waker).
		Watches(r.kind.New(), handler.Funcs{
			UpdateFunc: func(ctx context.Context, e event.UpdateEvent, _ workQueue) { r.wakeChildren(ctx, e.ObjectNew) },
			DeleteFunc: func(ctx context.Context, e event.DeleteEvent, _ workQueue) { r.onDeleted(ctx, e.Object) },
		}).
		WatchesMetadata(crdMetadata(), r.crdHandler()).
		Complete(r)
}

// onDeleted wakes the objects that were in conflict with a deleted one, and those whose deletion waited for it.
func (r *reconciler) onDeleted(ctx context.Context, deleted client.Object) {
	for _, name := range r.shortNames(deleted) {
		r.wakeAll(ctx, client.MatchingFields{shortNameIndex: name})
	}
	parent := r.kind.Place(deleted.(kinds.Object)).Parent
	for _, other := range r.shared.reconcilers {
		if other.kind.Kind == parent.Kind {
			other.wakeDeleting(parent.Namespace)
		}
	}
}

// wakeChildren wakes the objects that may be waiting for their parent to be Ready.
func (r *reconciler) wakeChildren(ctx context.Context, parent client.Object) {
	err := r.eachChild(ctx, parent, func(other *reconciler, child kinds.Object) {
		if !kinds.IsReady(child) {
			other.waker.Wake(client.ObjectKeyFromObject(child))
		}
	})
	if err != nil && ctx.Err() == nil {
		r.log.Error(err, "Cannot list the objects that refer to a companion")
	}
}

// eachChild visits the objects, of any kind, whose resource is made inside the parent's.
func (r *reconciler) eachChild(ctx context.Context, parent client.Object, visit func(*reconciler, kinds.Object)) error {
	ref := kinds.Ref{Kind: r.kind.Kind, NamespacedName: client.ObjectKeyFromObject(parent)}
	for _, other := range r.shared.reconcilers {
		children, err := other.list(ctx, client.MatchingFields{parentIndex: ref.String()})
		if err != nil {
			return err
		}
		for _, child := range children {
			visit(other, child)
		}
	}
	return nil
}
