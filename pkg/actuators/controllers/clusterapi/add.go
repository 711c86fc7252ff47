// Package clusterapi is the infrastructure provider for Cluster API, contract v1beta2. It translates
// between that contract and the life cycle in package instance.
package clusterapi

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/record"
	"k8s.io/client-go/util/workqueue"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/gceactuator/gce-actuator/pkg/actuators/engine/instance"
	"github.com/gceactuator/gce-actuator/pkg/actuators/support/credentials"
	"github.com/gceactuator/gce-actuator/pkg/actuators/support/fresh"
	"github.com/gceactuator/gce-actuator/pkg/cloud"
)

//go:generate go tool controller-gen rbac:roleName=gce-actuator-clusterapi paths=. output:rbac:dir=../../../../config/clusterapi/rbac

// +kubebuilder:rbac:groups=infrastructure.gce-actuator.dev,resources=gceclusters;gcemachines,verbs=get;list;watch;patch
// +kubebuilder:rbac:groups=infrastructure.gce-actuator.dev,resources=gcemachinetemplates,verbs=get;list;watch
// +kubebuilder:rbac:groups=infrastructure.gce-actuator.dev,resources=gceclusters/status;gcemachines/status;gcemachinetemplates/status,verbs=patch
// +kubebuilder:rbac:groups=cluster.x-k8s.io,resources=clusters;machines,verbs=get;list;watch
// +kubebuilder:rbac:groups=compute.cnrm.cloud.google.com,resources=computeaddresses,verbs=get;list;watch;patch
// +kubebuilder:rbac:groups=compute.cnrm.cloud.google.com,resources=computeresourcepolicies;computesubnetworks,verbs=get;list;watch
// +kubebuilder:rbac:groups="",resources=secrets,verbs=get;list;watch
// +kubebuilder:rbac:groups="",resources=events,verbs=create;patch

// Options configure the controllers.
type Options struct {
	Instances *instance.Engine
	Pool      *cloud.Clients
	Secrets   *credentials.Source
	Workers   int
	// WatchFilter, if set, limits the controllers to objects whose label cluster.x-k8s.io/watch-filter has that value.
	WatchFilter string
}

// Add adds the controllers of GCECluster, GCEMachine and GCEMachineTemplate to mgr. Its scheme must
// hold those kinds, Cluster API's own, and ComputeAddress. Background work ends with ctx.
func Add(ctx context.Context, mgr manager.Manager, options Options) error {
	return errors.Join(addClusters(ctx, mgr, options), addMachines(ctx, mgr, options), addTemplates(ctx, mgr, options))
}

// base is what each of the three controllers has.
type base struct {
	Options
	client client.Client
	events record.EventRecorder
	queue  atomic.Pointer[workqueue.TypedRateLimitingInterface[reconcile.Request]]
}

// setUp starts the controller for kind.
func setUp[T client.Object](b *base, mgr manager.Manager, options Options, kind T, own ...builder.ForOption) *builder.Builder {
	b.Options, b.client = options, fresh.NewClient[T](mgr.GetClient())
	b.events = mgr.GetEventRecorderFor("gce-actuator") //nolint:staticcheck // Core events, as for Machine API.
	return builder.ControllerManagedBy(mgr).For(kind, own...).
		WithOptions(controller.Options{
			MaxConcurrentReconciles: options.Workers,
			// Errors are the API server's alone, so there is no reason to stay away for long.
			RateLimiter: workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](20*time.Millisecond, 30*time.Second),
		}).
		WatchesRawSource(source.Func(func(_ context.Context, queue workqueue.TypedRateLimitingInterface[reconcile.Request]) error {
			b.queue.Store(&queue)
			return nil
		}))
}

// waker returns a function that asks for a pass over that object. Only a pass calls for one, so the queue is there.
func (b *base) waker(name types.NamespacedName) func() {
	return func() { (*b.queue.Load()).Add(reconcile.Request{NamespacedName: name}) }
}

// load reads an object, and reports whether it exists and passes the watch filter.
func (b *base) load(ctx context.Context, name types.NamespacedName, object client.Object) (bool, error) {
	if err := b.client.Get(ctx, name, object); err != nil {
		return false, client.IgnoreNotFound(err)
	}
	return b.WatchFilter == "" || object.GetLabels()[clusterv1.WatchLabel] == b.WatchFilter, nil
}

// finish keeps a lost race out of the log. The change that won it usually brings another pass, but
// it may have been to another object, such as an address that was being claimed.
func finish(again time.Duration, err error) (reconcile.Result, error) {
	if apierrors.IsConflict(err) || apierrors.IsNotFound(err) {
		return reconcile.Result{RequeueAfter: time.Second}, nil
	} else if err != nil {
		return reconcile.Result{}, err
	}
	return reconcile.Result{RequeueAfter: again}, nil
}
