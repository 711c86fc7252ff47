package async

import (
	"context"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// Waker lets background work ask for a reconcile. Pass it to the controller's WatchesRawSource.
// It takes no lock, so it may be called while holding any.
type Waker struct {
	queue atomic.Pointer[workqueue.TypedRateLimitingInterface[reconcile.Request]]
}

// Start implements source.Source.
func (w *Waker) Start(_ context.Context, queue workqueue.TypedRateLimitingInterface[reconcile.Request]) error {
	w.queue.Store(&queue)
	return nil
}

// String names the source in the controller's log.
func (w *Waker) String() string { return "background work" }

// Wake asks for a reconcile of the object. Before the controller starts it does nothing, since every object is
// then about to be reconciled anyway.
func (w *Waker) Wake(object types.NamespacedName) {
	if queue := w.queue.Load(); queue != nil {
		(*queue).Add(reconcile.Request{NamespacedName: object})
	}
}

// WakeAfter is Wake with a delay. Calls that come during the delay lead to the same reconcile.
func (w *Waker) WakeAfter(object types.NamespacedName, delay time.Duration) {
	if queue := w.queue.Load(); queue != nil {
		(*queue).AddAfter(reconcile.Request{NamespacedName: object}, delay)
	}
}

// For returns a function that wakes the object.
func (w *Waker) For(object types.NamespacedName) func() {
	return func() { w.Wake(object) }
}
