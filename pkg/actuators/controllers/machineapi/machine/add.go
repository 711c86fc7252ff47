// Package machine is the actuator for OpenShift's Machine API. machine-api-operator's controller owns
// phases, drain and hooks; this package translates between its Actuator contract and the life cycle
// in package instance.
package machine

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	configv1 "github.com/openshift/api/config/v1"
	machinev1 "github.com/openshift/api/machine/v1beta1"
	machinecontroller "github.com/openshift/machine-api-operator/pkg/controller/machine"
	"k8s.io/apimachinery/pkg/types"
	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/component-base/featuregate"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/gceactuator/gce-actuator/pkg/actuators/engine/instance"
	"github.com/gceactuator/gce-actuator/pkg/actuators/model/machines"
	"github.com/gceactuator/gce-actuator/pkg/actuators/support/fresh"
)

const (
	kind            = "Machine"
	providerIDIndex = "gce-actuator.providerID"
)

// A Machine that waits for its VM goes before any number that have one. Among those that wait, the
// steps up to the insert come first, one Machine after the other, so that VMs boot meanwhile.
const (
	routinePriority = iota
	waitingPriority
	newPriority
	begunPriority
)

// Options configure the Machine controller.
type Options struct {
	Instances *instance.Engine
	// Gate must know the feature MachineAPIMigration.
	Gate    featuregate.MutableFeatureGate
	Workers int
}

// Add adds machine-api-operator's Machine and drain controllers, with this actuator, to mgr.
func Add(ctx context.Context, mgr manager.Manager, options Options) error {
	// A scheme has no lock, so one that is complete is left untouched.
	if scheme := mgr.GetScheme(); !scheme.Recognizes(configv1.GroupVersion.WithKind("Infrastructure")) {
		if err := configv1.Install(scheme); err != nil {
			return err
		}
	}
	err := mgr.GetFieldIndexer().IndexField(ctx, &machinev1.Machine{}, providerIDIndex, func(object client.Object) []string {
		if machine, ok := object.(*machinev1.Machine); ok && machine.Spec.ProviderID != nil {
			return []string{*machine.Spec.ProviderID}
		}
		return nil
	})
	if err != nil {
		return fmt.Errorf("indexing Machines: %w", err)
	}

	a := &actuator{
		instances:      options.Instances,
		client:         fresh.NewClient[*machinev1.Machine](mgr.GetClient()),
		events:         mgr.GetEventRecorderFor("gcpcontroller"), // The stock role may write only core events.
		infrastructure: &infrastructure{reader: mgr.GetAPIReader()},
	}
	informer, err := mgr.GetCache().GetInformer(ctx, &machinev1.Machine{})
	if err != nil {
		return fmt.Errorf("watching Machines: %w", err)
	}
	if _, err := informer.AddEventHandler(toolscache.ResourceEventHandlerFuncs{
		AddFunc:    a.notice,
		UpdateFunc: func(_, object any) { a.notice(object) },
	}); err != nil {
		return fmt.Errorf("watching Machines: %w", err)
	}

	return machinecontroller.AddWithActuatorOpts(libraryManager{mgr, &libraryClient{a.client, a}}, a, controller.Options{
		MaxConcurrentReconciles: options.Workers,
		// Errors are the API server's alone, so there is no reason to stay away for long.
		RateLimiter: workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](20*time.Millisecond, 30*time.Second),
		NewQueue:    a.queue.create,
	}, options.Gate)
}

// notice acts on what cannot wait for a pass, or what the library would never pass on.
func (a *actuator) notice(object any) {
	machine, ok := object.(*machinev1.Machine)
	if !ok {
		return
	}
	name := client.ObjectKeyFromObject(machine)
	switch authority := machine.Status.AuthoritativeAPI; {
	case authority == machinev1.MachineAuthorityClusterAPI, authority == machinev1.MachineAuthorityMigrating:
		a.instances.Forget(keyOf(name))
	case machine.DeletionTimestamp != nil:
		a.instances.CancelUnsentInsert(keyOf(name))
	case machine.Spec.ProviderID != nil || ptr.Deref(machine.Status.Phase, "") == machinev1.PhaseFailed:
	case len(machine.Finalizers) == 0:
		a.queue.wake(name, newPriority)
	default:
		a.queue.wake(name, begunPriority)
	}
}

func keyOf(name types.NamespacedName) machines.Key {
	return machines.Key{Kind: kind, Namespace: name.Namespace, Name: name.Name}
}

// libraryManager hands the library's controllers our client.
type libraryManager struct {
	manager.Manager
	client client.Client
}

func (m libraryManager) GetClient() client.Client { return m.client }

// queue is the library's work queue, through which background work wakes a Machine.
type queue struct {
	current atomic.Pointer[priorityqueue.PriorityQueue[reconcile.Request]]
}

func (q *queue) create(name string, limiter workqueue.TypedRateLimiter[reconcile.Request]) workqueue.TypedRateLimitingInterface[reconcile.Request] {
	created := priorityqueue.New(name, func(options *priorityqueue.Opts[reconcile.Request]) { options.RateLimiter = limiter })
	q.current.Store(&created)
	return fadingQueue{created}
}

// fadingQueue lowers the priority of a Machine that the library puts back to wait. A wake-up takes
// that entry's place, and with it any higher priority.
type fadingQueue struct {
	priorityqueue.PriorityQueue[reconcile.Request]
}

func (q fadingQueue) AddWithOpts(options priorityqueue.AddOpts, requests ...reconcile.Request) {
	if options.After > 0 && ptr.Deref(options.Priority, routinePriority) > waitingPriority {
		options.Priority = new(waitingPriority)
	}
	q.PriorityQueue.AddWithOpts(options, requests...)
}

// Before the controller starts there is no queue, and every Machine is about to get a pass anyway.
func (q *queue) wake(name types.NamespacedName, priority int) {
	if current := q.current.Load(); current != nil {
		(*current).AddWithOpts(priorityqueue.AddOpts{Priority: &priority}, reconcile.Request{NamespacedName: name})
	}
}

// passes carries what one call from the library found to its next call in the same pass.
type passes struct {
	mu      sync.Mutex
	current map[types.NamespacedName]*findings
}

type findings struct {
	// machine tells the pass apart from the drain controller's, which has a copy of its own.
	machine *machinev1.Machine
	status  instance.Status
}

func (p *passes) put(machine *machinev1.Machine, status instance.Status) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.current == nil {
		p.current = map[types.NamespacedName]*findings{}
	}
	p.current[client.ObjectKeyFromObject(machine)] = &findings{machine, status}
}

func (p *passes) take(machine *machinev1.Machine) (instance.Status, bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	name := client.ObjectKeyFromObject(machine)
	found := p.current[name]
	if found == nil || found.machine != machine {
		return instance.Status{}, false
	}
	delete(p.current, name)
	return found.status, true
}
