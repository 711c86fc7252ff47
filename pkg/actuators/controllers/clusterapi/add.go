// Package clusterapi is the infrastructure provider for Cluster API, contract v1beta2. It translates
// between that contract and the life cycle in package instance.
package clusterapi

import (
	"context"
	"errors"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/record"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/gceactuator/gce-actuator/pkg/actuators/engine/instance"
	"github.com/gceactuator/gce-actuator/pkg/actuators/support/async"
	"github.com/gceactuator/gce-actuator/pkg/actuators/support/credentials"
	"github.com/gceactuator/gce-actuator/pkg/actuators/support/fresh"
)

//go:generate go tool controller-gen rbac:roleName=gce-actuator-system-clusterapi paths=. output:rbac:dir=../../../../config/clusterapi/rbac

// +kubebuilder:rbac:groups=infrastructure.gce-actuator.dev,resources=gceclusters;gcemachines,verbs=get;list;watch;patch
// +kubebuilder:rbac:groups=infrastructure.gce-actuator.dev,resources=gcemachinetemplates,verbs=get;list;watch
// +kubebuilder:rbac:groups=infrastructure.gce-actuator.dev,resources=gceclusters/status;gcemachines/status,verbs=patch
// +kubebuilder:rbac:groups=infrastructure.gce-actuator.dev,resources=gcemachinetemplates/status,verbs=patch
// +kubebuilder:rbac:groups=cluster.x-k8s.io,resources=clusters;machines,verbs=get;list;watch
// +kubebuilder:rbac:groups=compute.cnrm.cloud.google.com,resources=computeaddresses,verbs=get;list;watch;patch
// +kubebuilder:rbac:groups=compute.cnrm.cloud.google.com,resources=computeresourcepolicies;computesubnetworks,verbs=get;list;watch
// +kubebuilder:rbac:groups="",resources=secrets,verbs=get;list;watch
// +kubebuilder:rbac:groups="",resources=events,verbs=create;patch

// Options configure the controllers.
type Options struct {
	Instances *instance.Engine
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

// base holds what the reconcilers have in common.
type base struct {
	Options
	client client.Client
	events record.EventRecorder
	waker  async.Waker
}

// setUp fills in b, and returns a builder of the controller for kind.
func setUp[T client.Object](b *base, mgr manager.Manager, options Options, kind T, own ...builder.ForOption) *builder.Builder {
	b.Options, b.client = options, fresh.NewClient[T](mgr.GetClient())
	b.events = mgr.GetEventRecorderFor("gce-actuator") // Core events, as for Machine API.
	return builder.ControllerManagedBy(mgr).For(kind, own...).
		WithOptions(controller.Options{
			MaxConcurrentReconciles: options.Workers,
			RateLimiter:             async.QuickRetries(),
		}).
		WatchesRawSource(&b.waker)
}

// load reads an object, and reports whether it exists and passes the watch filter.
func (b *base) load(ctx context.Context, name types.NamespacedName, object client.Object) (bool, error) {
	if err := b.client.Get(ctx, name, object); err != nil {
		return false, client.IgnoreNotFound(err)
	}
	return b.passesFilter(object), nil
}

func (b *base) passesFilter(object client.Object) bool {
	return b.WatchFilter == "" || object.GetLabels()[clusterv1.WatchLabel] == b.WatchFilter
}

// finish retries a conflict without logging it. The conflicting change usually causes another reconcile, but not if
// it was to another object, such as an address that was being claimed.
func finish(again time.Duration, err error) (reconcile.Result, error) {
	if apierrors.IsConflict(err) || apierrors.IsNotFound(err) {
		return reconcile.Result{RequeueAfter: time.Second}, nil
	} else if err != nil {
		return reconcile.Result{}, err
	}
	return reconcile.Result{RequeueAfter: again}, nil
}
