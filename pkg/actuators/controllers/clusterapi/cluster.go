package clusterapi

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/gceactuator/gce-actuator/pkg/actuators/support/catalogue"
	computev1beta1 "github.com/gceactuator/gce-actuator/pkg/apis/compute/v1beta1"
	"github.com/gceactuator/gce-actuator/pkg/apis/condition"
	infrav1 "github.com/gceactuator/gce-actuator/pkg/apis/infrastructure/v1alpha1"
	"github.com/gceactuator/gce-actuator/pkg/cloud/names"
)

const (
	defaultAPIPort = 6443
	// The address is polled and not watched, because a cluster waits for it only once and its kind may not be installed.
	addressPoll = 2 * time.Second
)

// clusterReconciler reconciles GCEClusters. They own nothing in the cloud, and so need no finalizer.
type clusterReconciler struct {
	base
	uncached client.Reader
	zones    *catalogue.Lookups[catalogue.Region, []string]
}

func addClusters(ctx context.Context, mgr manager.Manager, options Options) error {
	r := &clusterReconciler{uncached: mgr.GetAPIReader()}
	r.zones = catalogue.New[catalogue.Region](ctx, clusterKind, options.Secrets, r.waker.Wake)
	controller := setUp(&r.base, mgr, options, &infrav1.GCECluster{})
	return r.followClusters(controller, func() client.ObjectList { return &infrav1.GCEClusterList{} }).Complete(r)
}

func (r *clusterReconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	var object infrav1.GCECluster
	ours, err := r.load(ctx, request.NamespacedName, &object)
	if _, external := object.Annotations[clusterv1.ManagedByAnnotation]; !ours || external || object.DeletionTimestamp != nil {
		r.zones.Forget(request.NamespacedName)
		return finish(0, err)
	}
	return finish(r.reconcile(ctx, &object))
}

func (r *clusterReconciler) reconcile(ctx context.Context, object *infrav1.GCECluster) (time.Duration, error) {
	name := client.ObjectKeyFromObject(object)
	cluster, err := find[clusterv1.Cluster](ctx, r.client, name.Namespace, ownerName(object, clusterv1.ClusterKind))
	if err != nil {
		return 0, err
	}
	next := object.DeepCopy()
	report := func(problem *condition.Problem) error {
		ready := conditionOf(clusterv1.ReadyCondition, problem, reasonReady)
		return r.publish(ctx, object, next, &next.Status.Conditions, ready, pausedCondition(false))
	}
	switch left := graceLeft(object); {
	case isPaused(cluster, object):
		r.zones.Forget(name)
		return 0, r.publish(ctx, object, next, &next.Status.Conditions, pausedCondition(true))
	case cluster == nil && left > 0:
		return left, nil
	case cluster == nil:
		return 0, report(condition.Problemf(reasonWaitingForCluster,
			"No Cluster owns this object yet. Name it in a Cluster's spec.infrastructureRef."))
	}

	problem, err := r.completeEndpoint(ctx, next)
	switch {
	case err != nil:
		return 0, err
	case problem != nil:
		return addressPoll, report(problem)
	case next.Spec.ControlPlaneEndpoint != object.Spec.ControlPlaneEndpoint:
		return 0, r.client.Patch(ctx, next, lockedPatch(object)) // The change causes the next reconcile.
	}

	zones, err := r.zones.Get(ctx, name, catalogue.Request[catalogue.Region]{
		Query: catalogue.Region(object.Spec.Region), Secret: secretName(object.Spec.CredentialsSecret), Project: object.Spec.ProjectID,
	})
	switch {
	case zones == nil:
		return 0, err
	case zones.Transient() && object.Status.Initialization.Provisioned:
		// Ready keeps its value, because Cluster API stops the health checks of a Cluster that is not ready.
		return 0, r.publish(ctx, object, next, &next.Status.Conditions, pausedCondition(false))
	case zones.Problem != nil:
		return 0, report(zones.Problem)
	}
	domains, problem := failureDomains(object.Spec, zones.Value)
	if problem == nil {
		next.Status.FailureDomains, next.Status.Initialization.Provisioned = domains, true
	}
	return 0, report(problem)
}

func secretName(reference *infrav1.LocalReference) string {
	if reference == nil {
		return ""
	}
	return reference.Name
}

func failureDomains(spec infrav1.GCEClusterSpec, known []string) ([]clusterv1.FailureDomain, *condition.Problem) {
	// AI zones are meant for GPUs and TPUs, and have little capacity or quota for other machines.
	zones := slices.DeleteFunc(slices.Clone(known), names.IsAIZone)
	if len(spec.Zones) > 0 {
		zones = slices.Sorted(slices.Values(spec.Zones))
	}
	var domains []clusterv1.FailureDomain
	for _, zone := range zones {
		if !slices.Contains(known, zone) {
			return nil, condition.Problemf(condition.ReasonInvalidSpec,
				"zones: %s has no zone %q; choose from %s.", spec.Region, zone, strings.Join(known, ", "))
		}
		domains = append(domains, clusterv1.FailureDomain{Name: zone, ControlPlane: new(true)})
	}
	return domains, nil
}

// completeEndpoint fills in what the endpoint lacks. The contract has it in the spec, and Cluster API
// reads it only once, so a host that is there is never changed.
func (r *clusterReconciler) completeEndpoint(ctx context.Context, object *infrav1.GCECluster) (*condition.Problem, error) {
	endpoint := &object.Spec.ControlPlaneEndpoint
	if reference := object.Spec.ControlPlaneAddress; endpoint.Host == "" && reference != nil {
		var address computev1beta1.ComputeAddress
		err := r.uncached.Get(ctx, client.ObjectKey{Namespace: object.Namespace, Name: reference.Name}, &address)
		switch {
		case apierrors.IsNotFound(err):
			return condition.Problemf(condition.ReasonCompanionNotFound,
				"controlPlaneAddress: there is no ComputeAddress %q in this namespace. Create it; work then resumes by itself.",
				reference.Name), nil
		case meta.IsNoMatchError(err):
			return condition.Problemf(condition.ReasonCompanionNotFound, "controlPlaneAddress: the kind ComputeAddress is not installed. "+
				"Install the companions or Config Connector, or set controlPlaneEndpoint."), nil
		case err != nil:
			return nil, err
		case address.Status.Ready().Status != "True" || address.Status.ObservedState.Address == "":
			return condition.Problemf(condition.ReasonCompanionNotReady,
				"controlPlaneAddress: ComputeAddress %q has no IP yet; see its Ready condition.", reference.Name), nil
		}
		endpoint.Host = address.Status.ObservedState.Address
	}
	if endpoint.Host != "" {
		endpoint.Port = cmp.Or(endpoint.Port, defaultAPIPort)
	}
	return nil, nil
}
