package clusterapi

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/gceactuator/gce-actuator/pkg/actuators/engine/cluster"
	"github.com/gceactuator/gce-actuator/pkg/actuators/support/async"
	"github.com/gceactuator/gce-actuator/pkg/apis/condition"
	infrav1 "github.com/gceactuator/gce-actuator/pkg/apis/infrastructure/v1alpha1"
	"github.com/gceactuator/gce-actuator/pkg/apis/records"
)

// clusterState is what is kept of one GCECluster between reconciles. Only its worker touches it.
type clusterState struct {
	uid  types.UID
	life *cluster.Lifecycle
	// record is the newest that has been seen, in case `kubectl replace` takes the object's away.
	record *records.Cluster
	// machines spaces out the looks at the machines for which a deletion waits.
	machines async.Poll
}

func (r *clusterReconciler) stateOf(object *infrav1.GCECluster) *clusterState {
	name := client.ObjectKeyFromObject(object)
	r.mu.Lock()
	defer r.mu.Unlock()
	state := r.states[name]
	if state != nil && state.uid == object.UID {
		return state
	}
	if state != nil {
		state.life.Stop()
	}
	life := r.engine.Start(name.String(), r.log.WithValues("object", name), r.waker.For(name))
	r.states[name] = &clusterState{uid: object.UID, life: life}
	return r.states[name]
}

// forget ends all work for a GCECluster.
func (r *clusterReconciler) forget(name types.NamespacedName) {
	r.mu.Lock()
	state := r.states[name]
	delete(r.states, name)
	r.mu.Unlock()
	if state != nil {
		state.life.Stop()
	}
	r.zones.Forget(name)
	r.Secrets.Release(secretUser(name))
}

func secretUser(name types.NamespacedName) string { return clusterKind + " resources/" + name.String() }

// restoreRecord returns a copy of the newest record, or an empty one. It puts a record or a finalizer back that the object has lost.
func (r *clusterReconciler) restoreRecord(ctx context.Context, object *infrav1.GCECluster) (*records.Cluster, error) {
	state := r.stateOf(object)
	stored, err := records.ClusterOf(object.Namespace, object.Name, object.Annotations)
	switch {
	case err != nil && state.record == nil:
		return nil, condition.Problemf(condition.ReasonRecordUnreadable,
			"The annotation %s cannot be read: %v. Nothing is created, changed or deleted until it is restored from a backup or removed.",
			records.Annotation, err)
	case stored == nil && state.record == nil:
		empty := &records.Cluster{Version: records.ClusterVersion, Object: client.ObjectKeyFromObject(object).String()}
		return empty, r.restoreFinalizer(ctx, object)
	case stored != nil && (state.record == nil || stored.Revision >= state.record.Revision):
		state.record = stored
	}
	if state.record != stored || object.DeletionTimestamp == nil && !controllerutil.ContainsFinalizer(object, infrav1.ClusterFinalizer) {
		if err := r.saveRecord(ctx, object, state.record); err != nil {
			return nil, err
		}
	}
	return state.record.Clone(), nil
}

// restoreFinalizer holds on to an object that has lost its record, if its status shows that it has resources.
func (r *clusterReconciler) restoreFinalizer(ctx context.Context, object *infrav1.GCECluster) error {
	built := slices.ContainsFunc(object.Status.Resources, func(resource infrav1.ClusterResource) bool { return resource.Ready })
	if !built || object.DeletionTimestamp != nil || controllerutil.ContainsFinalizer(object, infrav1.ClusterFinalizer) {
		return nil
	}
	return patch(ctx, r.client, object, func(next *infrav1.GCECluster) { controllerutil.AddFinalizer(next, infrav1.ClusterFinalizer) })
}

// saveRecord stores a record together with the finalizer. The engine saves before it asks for anything in the cloud.
func (r *clusterReconciler) saveRecord(ctx context.Context, object *infrav1.GCECluster, record *records.Cluster) error {
	err := patch(ctx, r.client, object, func(next *infrav1.GCECluster) {
		metav1.SetMetaDataAnnotation(&next.ObjectMeta, records.Annotation, record.Encode())
		if next.DeletionTimestamp == nil {
			controllerutil.AddFinalizer(next, infrav1.ClusterFinalizer)
		}
	})
	if err == nil {
		r.stateOf(object).record = record
	}
	return err
}

// forEngine signs in, and returns the object as the engine sees it.
// A deletion may use the last good credentials, since a namespace that is deleted loses its Secrets first.
func (r *clusterReconciler) forEngine(ctx context.Context, object *infrav1.GCECluster, record *records.Cluster) (*cluster.Owner, error) {
	name, signIn := client.ObjectKeyFromObject(object), r.Secrets.Client
	if object.DeletionTimestamp != nil {
		signIn = r.Secrets.LastClient
	}
	secret := types.NamespacedName{Namespace: object.Namespace, Name: secretName(object.Spec.CredentialsSecret)}
	signedIn, err := signIn(ctx, secret, secretUser(name), r.waker.For(name))
	return &cluster.Owner{
		UID: string(object.UID), Record: record, Client: signedIn,
		Save:      func(ctx context.Context, record *records.Cluster) error { return r.saveRecord(ctx, object, record) },
		HolderOf:  func(ctx context.Context, id uint64) (string, error) { return r.holderOf(ctx, object, id) },
		OnRepair:  func(message string) { r.events.Event(object, corev1.EventTypeWarning, "Repair", message) },
		OnAbandon: func(message string) { r.events.Event(object, corev1.EventTypeWarning, eventResourceLeft, message) },
	}, err
}

// holderOf returns the name of another GCECluster whose record has the resource with that numeric id, or "".
func (r *clusterReconciler) holderOf(ctx context.Context, object *infrav1.GCECluster, id uint64) (string, error) {
	var all infrav1.GCEClusterList
	err := r.client.List(ctx, &all)
	for _, other := range all.Items {
		record, _ := records.ClusterOf(other.Namespace, other.Name, other.Annotations) // The other reports a damaged record.
		if _, external := other.Annotations[clusterv1.ManagedByAnnotation]; record == nil || external || other.UID == object.UID {
			continue
		}
		for _, resource := range record.Resources {
			if resource.Held() != nil && resource.ID == id {
				return record.Object, nil
			}
		}
	}
	return "", err
}

// runEngine takes the next step towards the goal.
func (r *clusterReconciler) runEngine(
	ctx context.Context, object *infrav1.GCECluster, owner *cluster.Owner, goal cluster.Goal,
) (cluster.Status, error) {
	if object.Spec.AdoptExisting {
		r.adopting.Lock()
		defer r.adopting.Unlock()
	}
	return r.stateOf(object).life.Ensure(ctx, owner, goal)
}
