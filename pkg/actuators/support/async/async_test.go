package async_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/gceactuator/gce-actuator/pkg/actuators/support/async"
)

func TestATaskWakesItsObjectOnceItsResultIsReady(t *testing.T) {
	woken := make(chan struct{})
	task := async.Start(t.Context(), func() { close(woken) }, func(ctx context.Context) (int, error) {
		<-ctx.Done()
		return 7, ctx.Err()
	})
	if result := task.Result(); result != nil {
		t.Fatalf("a running task has the result %+v", result)
	}
	task.Cancel()
	<-woken
	if result := task.Result(); result == nil || result.Value != 7 || !errors.Is(result.Err, context.Canceled) {
		t.Errorf("got %+v", result)
	}
}

func TestAPanicBecomesTheTasksError(t *testing.T) {
	woken := make(chan struct{})
	task := async.Start(t.Context(), func() { close(woken) }, func(context.Context) (int, error) { panic("a bug") })
	<-woken
	if err := task.Result().Err; !errors.Is(err, async.ErrPanic) {
		t.Errorf("got %v", err)
	}
}

func TestBackoffDoublesUpToItsLimitAndRepeatsForOneName(t *testing.T) {
	backoff, twin, other := async.Backoff{Name: "a"}, async.Backoff{Name: "a"}, async.Backoff{Name: "b"}
	var total, otherTotal time.Duration
	for failures := range 80 {
		full, delay := min(async.MinDelay<<min(failures, 20), async.MaxDelay), backoff.Next()
		if delay > full || delay < full*3/4 || delay != twin.Next() {
			t.Fatalf("delay %d is %v; want up to a quarter less than %v", failures, delay, full)
		}
		total, otherTotal = total+delay, otherTotal+other.Next()
	}
	if total == otherTotal {
		t.Error("two names have the same jitter")
	}
	backoff.Reset()
	if delay := backoff.Next(); delay > async.MinDelay {
		t.Errorf("the delay after a reset is %v", delay)
	}
}

func TestAWakerQueuesOnceItsControllerHasStarted(t *testing.T) {
	var waker async.Waker
	object := types.NamespacedName{Namespace: "ns", Name: "a"}
	wake := waker.For(object)
	wake()

	queue := workqueue.NewTypedRateLimitingQueue(workqueue.DefaultTypedControllerRateLimiter[reconcile.Request]())
	defer queue.ShutDown()
	if err := waker.Start(t.Context(), queue); err != nil {
		t.Fatal(err)
	}
	wake()
	if request, _ := queue.Get(); request.NamespacedName != object {
		t.Errorf("got %v", request)
	}
}
