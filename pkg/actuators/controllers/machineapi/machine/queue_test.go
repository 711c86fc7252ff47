package machine

import (
	"testing"
	"testing/synctest"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue"
)

// This is the queue's half of fact 7 in library.go.
func TestAWakeUpEndsTheWaitOfARequeuedMachineAtALowerPriority(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var q queue
		defer q.create("", workqueue.DefaultTypedControllerRateLimiter[request]()).ShutDown()
		name, start := types.NamespacedName{Name: "ash"}, time.Now()
		requeue := priorityqueue.AddOpts{After: 30 * time.Second, Priority: new(topPriority)}
		q.current.Load().AddWithOpts(requeue, request{NamespacedName: name})
		q.wake(name, routinePriority)

		got, priority, _ := q.current.Load().GetWithPriority()
		if got.NamespacedName != name || priority != waitingPriority || time.Since(start) > 0 {
			t.Errorf("got %v at priority %d after %v", got, priority, time.Since(start))
		}
		synctest.Wait()
	})
}
