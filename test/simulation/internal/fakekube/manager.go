package fakekube

import (
	"context"
	"fmt"
	"reflect"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/events"
	"k8s.io/client-go/tools/record"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/config"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// Event is a Kubernetes event.
type Event struct{ Object, Type, Reason, Message string }

// Process says how one controller process sees the store.
type Process struct {
	Name    string
	Network Network
	// Lag returns how long the next change to an object takes to reach the cache.
	Lag     func(kind, name string) time.Duration
	OnEvent func(Event)
	// OnFailure is called for a controller that panicked or could not start.
	OnFailure func(error)
}

// Manager runs the controllers that are added to it, with their own queues and workers. It panics
// on the methods that no controller here uses.
type Manager struct {
	manager.Manager
	ctx       context.Context
	store     *Store
	process   Process
	cache     *laggingCache
	runnables []manager.Runnable
}

// NewManager returns a manager whose process lives until ctx ends.
func (s *Store) NewManager(ctx context.Context, process Process) *Manager {
	return &Manager{ctx: ctx, store: s, process: process, cache: s.newCache(ctx, process.Lag)}
}

type (
	queue    = workqueue.TypedRateLimitingInterface[reconcile.Request]
	newQueue = func(string, workqueue.TypedRateLimiter[reconcile.Request]) queue
)

// Add wraps each controller's queue and reconciler. It needs reflection, because controller-runtime keeps the type private.
func (m *Manager) Add(runnable manager.Runnable) error {
	m.runnables = append(m.runnables, runnable)
	if _, isController := runnable.(reconcile.Reconciler); !isController {
		return nil
	}
	fields := reflect.ValueOf(runnable).Elem()
	create, hasQueue := fields.FieldByName("NewQueue").Addr().Interface().(*newQueue)
	reconciler, hasReconciler := fields.FieldByName("Do").Addr().Interface().(*reconcile.Reconciler)
	if !hasQueue || !hasReconciler {
		return fmt.Errorf("the fields of %T have changed", runnable)
	}
	// Drop the name, because a named queue updates its metrics twice in each virtual second, which is slow.
	named, unguarded := *create, *reconciler
	*create = func(_ string, limiter workqueue.TypedRateLimiter[reconcile.Request]) queue {
		return named("", limiter)
	}
	*reconciler = reconcile.Func(func(_ context.Context, request reconcile.Request) (reconcile.Result, error) {
		if m.ctx.Err() != nil {
			return reconcile.Result{}, nil
		}
		defer func() {
			if cause := recover(); cause != nil {
				m.process.OnFailure(fmt.Errorf("the reconcile of %s panicked: %v", request.Name, cause))
			}
		}()
		return unguarded.Reconcile(m.ctx, request)
	})
	return nil
}

// Linger is how long a manager's goroutines outlive its context, doing nothing. controller-runtime's
// queue can block for good if it is shut down while it hands out an item.
const Linger = time.Minute + time.Nanosecond

// Launch starts the controllers.
func (m *Manager) Launch() {
	ctx, stop := context.WithCancel(context.Background())
	context.AfterFunc(m.ctx, func() { time.AfterFunc(Linger, stop) })
	for _, runnable := range m.runnables {
		go func() {
			if err := runnable.Start(ctx); err != nil && ctx.Err() == nil {
				m.process.OnFailure(err)
			}
		}()
	}
}

// Over returns a manager whose clients use another network. Nothing may be added to it.
func (m *Manager) Over(network Network) *Manager {
	other := *m
	other.process.Network = network
	return &other
}

// GetClient returns a client that reads from the cache.
func (m *Manager) GetClient() client.Client {
	return &storeClient{store: m.store, name: m.process.Name, network: m.process.Network, cache: m.cache}
}

// GetAPIReader returns a reader that asks the store.
func (m *Manager) GetAPIReader() client.Reader {
	return &storeClient{store: m.store, name: m.process.Name, network: m.process.Network, serverCache: m.cache}
}

// GetCache returns the process's cache.
func (m *Manager) GetCache() cache.Cache { return m.cache }

// GetFieldIndexer returns the process's cache.
func (m *Manager) GetFieldIndexer() client.FieldIndexer { return m.cache }

// GetScheme returns the store's scheme.
func (m *Manager) GetScheme() *runtime.Scheme { return m.store.scheme }

// GetRESTMapper returns a mapper for which every kind has a namespace.
func (m *Manager) GetRESTMapper() meta.RESTMapper { return everyKind{} }

// GetConfig returns nil: there is no server to dial.
func (m *Manager) GetConfig() *rest.Config { return nil }

// GetLogger returns a logger that writes nothing.
func (m *Manager) GetLogger() logr.Logger { return logr.Discard() }

// GetControllerOptions lets every process use the same names for its controllers.
func (m *Manager) GetControllerOptions() config.Controller {
	return config.Controller{SkipNameValidation: new(true)}
}

// GetEventRecorderFor returns a recorder that calls Process.OnEvent.
func (m *Manager) GetEventRecorderFor(string) record.EventRecorder {
	return recorder(m.process.OnEvent)
}

// GetEventRecorder is GetEventRecorderFor for the newer API of events.
func (m *Manager) GetEventRecorder(string) events.EventRecorder {
	return newRecorder{m.process.OnEvent}
}

type newRecorder struct{ recorder }

func (r newRecorder) Eventf(object, _ runtime.Object, kind, reason, _, format string, args ...any) {
	r.recorder.Eventf(object, kind, reason, format, args...)
}

type recorder func(Event)

func (r recorder) Event(object runtime.Object, kind, reason, message string) {
	if named, ok := object.(client.Object); ok {
		r(Event{named.GetName(), kind, reason, message})
	}
}

func (r recorder) Eventf(object runtime.Object, kind, reason, format string, args ...any) {
	r.Event(object, kind, reason, fmt.Sprintf(format, args...))
}

func (r recorder) AnnotatedEventf(object runtime.Object, _ map[string]string, kind, reason, format string, args ...any) {
	r.Eventf(object, kind, reason, format, args...)
}
