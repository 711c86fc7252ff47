package clusterapi

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/gceactuator/gce-actuator/pkg/actuators/support/catalogue"
	"github.com/gceactuator/gce-actuator/pkg/apis/condition"
	infrav1 "github.com/gceactuator/gce-actuator/pkg/apis/infrastructure/v1alpha1"
	"github.com/gceactuator/gce-actuator/pkg/cloud"
	"github.com/gceactuator/gce-actuator/pkg/cloud/names"
)

// clusterReconciler reconciles GCEClusters. They own nothing in the cloud, and so need no finalizer.
type clusterReconciler struct {
	base
	uncached client.Reader
	zones    *catalogue.Lookups[regionQuery, region]
	// choosing is held from the check that an endpoint is free until it has been written.
	choosing sync.Mutex
}

// regionQuery is catalogue.Region with the project in its answer, since only the credentials may know that.
type regionQuery string

type region struct {
	project string
	zones   []string
}

// Run implements catalogue.Query.
func (q regionQuery) Run(ctx context.Context, client *cloud.Client, project string) catalogue.Answer[region] {
	answer := catalogue.Region(q).Run(ctx, client, project)
	return catalogue.Answer[region]{Value: region{project: project, zones: answer.Value}, Problem: answer.Problem}
}

func addClusters(ctx context.Context, mgr manager.Manager, options Options) error {
	r := &clusterReconciler{uncached: mgr.GetAPIReader()}
	r.zones = catalogue.New[regionQuery](ctx, clusterKind, options.Secrets, r.waker.Wake)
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

	zones, err := r.zones.Get(ctx, name, catalogue.Request[regionQuery]{
		Query: regionQuery(object.Spec.Region), Secret: secretName(object.Spec.CredentialsSecret), Project: object.Spec.ProjectID,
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

	if awaitsAddress(next) {
		r.choosing.Lock()
		defer r.choosing.Unlock()
	}
	problem, err := r.completeEndpoint(ctx, next, zones.Value.project)
	switch {
	case err != nil:
		return 0, err
	case problem != nil:
		return addressPoll, report(problem)
	case next.Spec.ControlPlaneEndpoint != object.Spec.ControlPlaneEndpoint:
		return 0, r.client.Patch(ctx, next, lockedPatch(object)) // The change causes the next reconcile.
	}

	domains, problem := failureDomains(object.Spec, zones.Value.zones)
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
