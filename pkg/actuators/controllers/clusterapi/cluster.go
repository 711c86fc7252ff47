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

	computev1beta1 "github.com/gceactuator/gce-actuator/pkg/apis/compute/v1beta1"
	"github.com/gceactuator/gce-actuator/pkg/apis/condition"
	infrav1 "github.com/gceactuator/gce-actuator/pkg/apis/infrastructure/v1alpha1"
	"github.com/gceactuator/gce-actuator/pkg/cloud"
)

const (
	defaultAPIPort = 6443
	// An address is awaited once in a cluster's life, and its kind may not be installed, so it is not watched.
	addressPoll = 2 * time.Second
)

// clusters reconciles GCEClusters. They own nothing in the cloud, and so need no finalizer.
type clusters struct {
	base
	uncached client.Reader
	regions  lookups[string, []string]
}

func addClusters(ctx context.Context, mgr manager.Manager, options Options) error {
	r := &clusters{uncached: mgr.GetAPIReader()}
	r.regions = lookups[string, []string]{ctx: ctx, base: &r.base, kind: clusterKind, ask: askZones}
	controller := setUp(&r.base, mgr, options, &infrav1.GCECluster{})
	return r.followClusters(controller, func() client.ObjectList { return &infrav1.GCEClusterList{} }).Complete(r)
}

func askZones(ctx context.Context, client *cloud.Client, project, region string) ([]string, *condition.Problem) {
	zones, err := client.Zones(ctx, project, region)
	if err != nil {
		return nil, catalogueProblem("region", err)
	}
	return zones, nil
}

func (r *clusters) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	var object infrav1.GCECluster
	ours, err := r.load(ctx, request.NamespacedName, &object)
	if _, external := object.Annotations[clusterv1.ManagedByAnnotation]; !ours || external || object.DeletionTimestamp != nil {
		r.regions.forget(request.NamespacedName)
		return finish(0, err)
	}
	return finish(r.reconcile(ctx, &object))
}

func (r *clusters) reconcile(ctx context.Context, object *infrav1.GCECluster) (time.Duration, error) {
	name := client.ObjectKeyFromObject(object)
	cluster, err := find[clusterv1.Cluster](ctx, r.client, name.Namespace, ownerName(object, clusterv1.ClusterKind))
	if err != nil {
		return 0, err
	}
	next := object.DeepCopy()
	report := func(problem *condition.Problem) error {
		return r.publish(ctx, object, next, &next.Status.Conditions, conditionOf(clusterv1.ReadyCondition, problem, reasonReady), pausedCondition(false))
	}
	switch left := graceLeft(object); {
	case isPaused(cluster, object):
		r.regions.forget(name)
		return 0, r.publish(ctx, object, next, &next.Status.Conditions, pausedCondition(true))
	case cluster == nil && left > 0:
		return left, nil
	case cluster == nil:
		return 0, report(condition.Problemf(reasonWaitingForCluster, "No Cluster owns this object yet. Name it in a Cluster's spec.infrastructureRef."))
	}

	if problem, err := r.completeEndpoint(ctx, next); err != nil {
		return 0, err
	} else if problem != nil {
		return addressPoll, report(problem)
	} else if next.Spec.ControlPlaneEndpoint != object.Spec.ControlPlaneEndpoint {
		return 0, r.client.Patch(ctx, next, lockedPatch(object)) // The change brings the next pass.
	}

	zones, err := r.regions.get(ctx, name, secretName(object.Spec.CredentialsSecret), object.Spec.ProjectID, object.Spec.Region)
	if zones == nil {
		return 0, err
	}
	if zones.problem != nil {
		// A Cluster whose infrastructure is not ready loses its health checks, so a passing fault is no news.
		if reason := zones.problem.Reason; object.Status.Initialization.Provisioned && (reason == condition.ReasonCloudUnavailable || reason == condition.ReasonThrottled) {
			return 0, r.publish(ctx, object, next, &next.Status.Conditions, pausedCondition(false))
		}
		return 0, report(zones.problem)
	}
	domains, problem := failureDomains(object.Spec, zones.value)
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
	zones := known
	if len(spec.Zones) > 0 {
		zones = slices.Sorted(slices.Values(spec.Zones))
	}
	var domains []clusterv1.FailureDomain
	for _, zone := range zones {
		if !slices.Contains(known, zone) {
			return nil, condition.Problemf(condition.ReasonInvalidSpec, "zones: %s has no zone %q; choose from %s.", spec.Region, zone, strings.Join(known, ", "))
		}
		domains = append(domains, clusterv1.FailureDomain{Name: zone, ControlPlane: new(true)})
	}
	return domains, nil
}

// completeEndpoint fills in what the endpoint lacks. The contract has it in the spec, and Cluster API
// reads it only once, so a host that is there is never changed.
func (r *clusters) completeEndpoint(ctx context.Context, object *infrav1.GCECluster) (*condition.Problem, error) {
	endpoint := &object.Spec.ControlPlaneEndpoint
	if reference := object.Spec.ControlPlaneAddress; endpoint.Host == "" && reference != nil {
		var address computev1beta1.ComputeAddress
		err := r.uncached.Get(ctx, client.ObjectKey{Namespace: object.Namespace, Name: reference.Name}, &address)
		switch {
		case apierrors.IsNotFound(err):
			return condition.Problemf(condition.ReasonCompanionNotFound, "controlPlaneAddress: there is no ComputeAddress %q in this namespace. Create it; work then resumes by itself.", reference.Name), nil
		case meta.IsNoMatchError(err):
			return condition.Problemf(condition.ReasonCompanionNotFound, "controlPlaneAddress: the kind ComputeAddress is not installed. Install the companions or Config Connector, or set controlPlaneEndpoint."), nil
		case err != nil:
			return nil, err
		case address.Status.Ready().Status != "True" || address.Status.ObservedState.Address == "":
			return condition.Problemf(condition.ReasonCompanionNotReady, "controlPlaneAddress: ComputeAddress %q has no IP yet; see its Ready condition.", reference.Name), nil
		}
		endpoint.Host = address.Status.ObservedState.Address
	}
	if endpoint.Host != "" {
		endpoint.Port = cmp.Or(endpoint.Port, defaultAPIPort)
	}
	return nil, nil
}
