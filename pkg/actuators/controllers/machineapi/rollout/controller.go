// Package rollout reports on each MachineSet how its Machines compare with its template, and replaces them if the set asks
// for that. model/pool decides each step, and this package reads the objects and carries the step out.
package rollout

import (
	"context"
	"fmt"
	"sync"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/record"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/gceactuator/gce-actuator/pkg/actuators/model/pool"
	"github.com/gceactuator/gce-actuator/pkg/actuators/support/async"
	"github.com/gceactuator/gce-actuator/pkg/apis/condition"
)

const (
	controllerName = "machineset-rollout"
	setIndex       = "gce-actuator.set"
)

// A reconcile goes through all of a set's Machines, so changes that come close together share one.
const (
	rolloutDelay, reportDelay = 100 * time.Millisecond, time.Second
	delayPerMachine           = 500 * time.Microsecond
)

// Options configure the controller.
type Options struct {
	// Workers is how many MachineSets are handled at once; 1 if zero.
	Workers int
	// NameSuffix returns the end of a new Machine's name. It is random if this is nil.
	NameSuffix func() string
}

type reconciler struct {
	client   client.Client
	uncached client.Reader
	cache    cache.Cache
	events   record.EventRecorder
	waker    async.Waker
	suffix   func() string

	nodeWatch struct {
		sync.Mutex
		started bool
	}

	mu   sync.Mutex
	sets map[types.NamespacedName]*setState
	// cachedUpTo holds, for each namespace, the highest resourceVersion of a Machine that the cache has seen.
	cachedUpTo map[string]string
}

// setState is what the controller remembers of a set. None of it needs to survive a restart.
type setState struct {
	// These two are read by event handlers, under the reconciler's lock.
	delay      time.Duration
	needsNodes bool

	writes     ownWrites
	admittedAt time.Time
	published  []condition.Condition
}

// Add adds the controller to mgr.
func Add(ctx context.Context, mgr manager.Manager, options Options) error {
	err := mgr.GetFieldIndexer().IndexField(ctx, &machinev1.Machine{}, setIndex, func(object client.Object) []string {
		return []string{setOf(object.(*machinev1.Machine))}
	})
	if err != nil {
		return fmt.Errorf("indexing Machines: %w", err)
	}
	r := &reconciler{
		client: mgr.GetClient(), uncached: mgr.GetAPIReader(), cache: mgr.GetCache(),
		events:     mgr.GetEventRecorderFor(controllerName), // OpenShift's stock role allows only core events.
		sets:       map[types.NamespacedName]*setState{},
		cachedUpTo: map[string]string{},
	}
	if r.suffix = options.NameSuffix; r.suffix == nil {
		r.suffix = randomSuffix
	}
	type queue = workqueue.TypedRateLimitingInterface[reconcile.Request]
	changes := handler.Funcs{
		CreateFunc: func(_ context.Context, e event.CreateEvent, q queue) { r.onChange(q, e.Object) },
		UpdateFunc: func(_ context.Context, e event.UpdateEvent, q queue) { r.onChange(q, e.ObjectOld, e.ObjectNew) },
		DeleteFunc: func(_ context.Context, e event.DeleteEvent, q queue) { r.onChange(q, e.Object) },
	}
	return builder.ControllerManagedBy(mgr).Named(controllerName).
		Watches(&machinev1.MachineSet{}, changes).
		Watches(&machinev1.Machine{}, changes).
		WatchesRawSource(&r.waker).
		WithOptions(controller.Options{MaxConcurrentReconciles: options.Workers, RateLimiter: async.QuickRetries()}).
		Complete(r)
}

// onChange asks for a reconcile of the set that the versions of a MachineSet or a Machine belong to.
func (r *reconciler) onChange(queue workqueue.TypedRateLimitingInterface[reconcile.Request], versions ...client.Object) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, object := range versions {
		set := client.ObjectKeyFromObject(object)
		if machine, ok := object.(*machinev1.Machine); ok {
			r.cachedUpTo[set.Namespace] = newer(r.cachedUpTo[set.Namespace], machine.ResourceVersion)
			set.Name = setOf(machine)
		}
		delay := rolloutDelay
		if state := r.sets[set]; state != nil {
			delay = state.delay
		}
		if set.Name != "" {
			queue.AddAfter(reconcile.Request{NamespacedName: set}, delay)
		}
	}
}

func (r *reconciler) stateOf(set types.NamespacedName) *setState {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.sets[set] == nil {
		r.sets[set] = &setState{delay: rolloutDelay}
	}
	return r.sets[set]
}

// follow says which changes wake the set from now on, and how soon.
func (r *reconciler) follow(state *setState, p *pool.Pool) {
	delay, needsNodes := reportDelay, p.NeedsNodes()
	if p.Policy.Active() {
		delay = rolloutDelay
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	state.delay, state.needsNodes = delay+time.Duration(len(p.Members))*delayPerMachine, needsNodes
}

func (r *reconciler) forget(set types.NamespacedName) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.sets, set)
}
