package attachment

import (
	"context"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/workqueue"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/gceactuator/gce-actuator/pkg/actuators/model/kinds"
	"github.com/gceactuator/gce-actuator/pkg/actuators/support/lazycache"
	computev1 "github.com/gceactuator/gce-actuator/pkg/apis/compute/v1beta1"
	infrav1 "github.com/gceactuator/gce-actuator/pkg/apis/infrastructure/v1alpha1"
)

const (
	// batchDelay turns a burst of changes into one check of the claims.
	batchDelay = 200 * time.Millisecond
	// probePeriod is how often a kind that cannot be read is tried again, while a machine waits for it.
	probePeriod = 10 * time.Second
)

// AddResolver returns a Resolver that reads through the manager's cache, wakes waiting machines by
// itself, and keeps the claims in step with the machines. It watches a kind only once that is
// installed and permitted, so it needs neither. namespace is the one that the cache is limited to, if it is.
func AddResolver(mgr manager.Manager, namespace string) (*Resolver, error) {
	schemes := runtime.NewSchemeBuilder(kinds.AddToScheme, machinev1.Install, clusterv1.AddToScheme, infrav1.AddToScheme)
	if err := schemes.AddToScheme(mgr.GetScheme()); err != nil {
		return nil, err
	}
	watcher := lazycache.New(mgr.GetClient(), mgr.GetCache(), namespace)
	r := NewResolver(watcher)
	r.live, r.watcher = mgr.GetAPIReader(), watcher

	namespaces := workqueue.NewTypedRateLimitingQueue(workqueue.DefaultTypedControllerRateLimiter[string]())
	watcher.Listen(func(o client.Object, deleted bool) {
		_, isMachine := claimantOf(o)
		if !isMachine || deleted {
			r.Notify(o)
		}
		_, claimed := claimOf(o)
		if address, isAddress := o.(*computev1.ComputeAddress); isMachine || claimed || isAddress && len(address.Status.Users) > 0 {
			namespaces.AddAfter(o.GetNamespace(), batchDelay)
		}
	})
	return r, mgr.Add(manager.RunnableFunc(func(ctx context.Context) error {
		context.AfterFunc(ctx, namespaces.ShutDown)
		// Claims may have expired while no controller ran. If this fails, the first machine to want an address tries again.
		_ = watcher.Watch(ctx, &computev1.ComputeAddress{})
		go wait.UntilWithContext(ctx, r.probe, probePeriod)
		r.followClaims(ctx, namespaces)
		return nil
	}))
}

// probe starts watching the kinds that have become readable, which wakes the machines that wait for them.
func (r *Resolver) probe(ctx context.Context) {
	for kind, example := range map[string]client.Object{
		kinds.Address.Kind:        &computev1.ComputeAddress{},
		kinds.Subnetwork.Kind:     &computev1.ComputeSubnetwork{},
		kinds.ResourcePolicy.Kind: &computev1.ComputeResourcePolicy{},
	} {
		if r.waiters.awaited(kind) {
			_ = r.watcher.Watch(ctx, example) // The machine's condition has the reason.
		}
	}
}

func (r *Resolver) followClaims(ctx context.Context, namespaces workqueue.TypedRateLimitingInterface[string]) {
	for {
		namespace, stopped := namespaces.Get()
		if stopped {
			return
		}
		err := r.correctClaims(ctx, namespace)
		if err == nil {
			namespaces.Forget(namespace)
		} else {
			namespaces.AddRateLimited(namespace)
		}
		if err != nil && !apierrors.IsConflict(err) && ctx.Err() == nil {
			log.FromContext(ctx).Error(err, "Cannot correct the claims on addresses", "namespace", namespace)
		}
		namespaces.Done(namespace)
	}
}
