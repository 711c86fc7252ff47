package machine

import (
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// Machines that wait for a VM go before those that have one. A Machine that has its finalizer goes before a new one,
// so that inserts are sent one after the other and the first VMs boot meanwhile.
const (
	routinePriority = iota
	waitingPriority
	newPriority
	topPriority
)

// queue holds on to the Machine controller's work queue, so that background work can wake a Machine.
type queue struct {
	current atomic.Pointer[demotingQueue]
}

type request = reconcile.Request

func (q *queue) create(name string, limiter workqueue.TypedRateLimiter[request]) workqueue.TypedRateLimitingInterface[request] {
	created := &demotingQueue{priorityqueue.New(name, func(options *priorityqueue.Opts[request]) { options.RateLimiter = limiter })}
	q.current.Store(created)
	return created
}

// wake does nothing before the controller starts, when every Machine is about to be reconciled anyway.
func (q *queue) wake(name types.NamespacedName, priority int) {
	if current := q.current.Load(); current != nil {
		current.AddWithOpts(priorityqueue.AddOpts{Priority: &priority}, request{NamespacedName: name})
	}
}

func (q *queue) wakeAfter(name types.NamespacedName, delay time.Duration) {
	if current := q.current.Load(); current != nil {
		current.AddWithOpts(priorityqueue.AddOpts{After: delay}, request{NamespacedName: name})
	}
}

// demotingQueue lowers the priority of a Machine that the library requeues to wait. Otherwise every later wake-up
// would inherit the high priority of that entry.
type demotingQueue struct {
	priorityqueue.PriorityQueue[request]
}

func (q *demotingQueue) AddWithOpts(options priorityqueue.AddOpts, requests ...request) {
	if options.After > 0 && ptr.Deref(options.Priority, routinePriority) > waitingPriority {
		options.Priority = new(waitingPriority)
	}
	q.PriorityQueue.AddWithOpts(options, requests...)
}
