package clusterapi

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/gceactuator/gce-actuator/pkg/actuators/engine/instance"
	"github.com/gceactuator/gce-actuator/pkg/actuators/model/machines"
	"github.com/gceactuator/gce-actuator/pkg/apis/condition"
	infrav1 "github.com/gceactuator/gce-actuator/pkg/apis/infrastructure/v1alpha1"
	"github.com/gceactuator/gce-actuator/pkg/apis/records"
)

const providerIDIndex = "gce-actuator.providerID"

// machines reconciles GCEMachines.
type machineReconciler struct{ base }

func addMachines(ctx context.Context, mgr manager.Manager, options Options) error {
	err := mgr.GetFieldIndexer().IndexField(ctx, &infrav1.GCEMachine{}, providerIDIndex, func(object client.Object) []string {
		return []string{object.(*infrav1.GCEMachine).Spec.ProviderID}
	})
	if err != nil {
		return fmt.Errorf("indexing GCEMachines: %w", err)
	}
	// The pass may be behind a long queue, and an insert may leave meanwhile.
	withdraw := predicate.NewPredicateFuncs(func(object client.Object) bool {
		if object.GetDeletionTimestamp() != nil {
			options.Instances.CancelUnsentInsert(keyOf(client.ObjectKeyFromObject(object)))
		}
		return true
	})
	r := &machineReconciler{}
	controller := setUp(&r.base, mgr, options, &infrav1.GCEMachine{}, builder.WithPredicates(withdraw)).
		Watches(&clusterv1.Machine{}, handler.EnqueueRequestsFromMapFunc(infrastructureOf),
			builder.WithPredicates(predicate.Or(predicate.GenerationChangedPredicate{}, predicate.LabelChangedPredicate{})))
	return r.followClusters(controller, func() client.ObjectList { return &infrav1.GCEMachineList{} }).Complete(r)
}

func infrastructureOf(_ context.Context, object client.Object) []reconcile.Request {
	name := referred(object.(*clusterv1.Machine).Spec.InfrastructureRef, machineKind)
	if name == "" {
		return nil
	}
	return []reconcile.Request{{NamespacedName: client.ObjectKey{Namespace: object.GetNamespace(), Name: name}}}
}

func (r *machineReconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	var object infrav1.GCEMachine
	if ours, err := r.load(ctx, request.NamespacedName, &object); err != nil {
		return finish(0, err)
	} else if !ours {
		r.Instances.Forget(keyOf(request.NamespacedName))
		return finish(0, nil)
	}
	around, err := r.surroundingsOf(ctx, &object)
	switch {
	case err != nil:
		return finish(0, err)
	case isPaused(around.cluster, &object):
		r.Instances.Forget(keyOf(request.NamespacedName))
		next := object.DeepCopy()
		return finish(0, r.publish(ctx, &object, next, &next.Status.Conditions, pausedCondition(true)))
	case object.DeletionTimestamp != nil:
		return finish(0, r.delete(ctx, &object, around))
	}
	return finish(r.ensure(ctx, &object, around))
}

func (r *machineReconciler) ensure(ctx context.Context, object *infrav1.GCEMachine, around surroundings) (time.Duration, error) {
	if machines.IdentifyGCEMachine(object).CopiedProviderID() {
		// Cluster API would link this Machine to the original's Node.
		return 0, r.patch(ctx, object, func(next *infrav1.GCEMachine) { next.Spec.ProviderID = "" })
	}
	if awaited := around.awaited(object); awaited != nil {
		r.Instances.CancelUnsentInsert(keyOf(client.ObjectKeyFromObject(object)))
		if left := graceLeft(object); around.machine == nil && left > 0 {
			return left, nil
		}
		status := instance.Status{Outcome: instance.Pending, Conditions: []condition.Condition{conditionOf(condition.InstanceReady, awaited, "")}}
		if object.Spec.ProviderID != "" {
			status.Outcome = instance.Unknown
		}
		return 0, r.publishStatus(ctx, object, &status)
	}

	status, err := r.Instances.Ensure(ctx, r.subject(object, around))
	if err != nil {
		return 0, err
	}
	if err := r.publishIdentity(ctx, object, &status); err != nil {
		return 0, err
	}
	return 0, r.publishStatus(ctx, object, &status)
}

func (r *machineReconciler) delete(ctx context.Context, object *infrav1.GCEMachine, around surroundings) error {
	if !controllerutil.ContainsFinalizer(object, machines.GCEMachineFinalizer) {
		return nil
	}
	status, err := r.Instances.Delete(ctx, r.subject(object, around))
	if err != nil {
		return err
	}
	if status.Outcome == instance.Gone {
		return r.patch(ctx, object, func(next *infrav1.GCEMachine) { controllerutil.RemoveFinalizer(next, machines.GCEMachineFinalizer) })
	}
	return r.publishStatus(ctx, object, &status)
}

// patch edits an object's metadata and spec, and fails if it has changed since it was read.
func (r *machineReconciler) patch(ctx context.Context, object *infrav1.GCEMachine, edit func(*infrav1.GCEMachine)) error {
	next := object.DeepCopy()
	edit(next)
	if err := r.client.Patch(ctx, next, lockedPatch(object)); err != nil {
		return err
	}
	*object = *next
	return nil
}

// hold stores a record, if there is one, with the finalizer. The life cycle saves its record before
// it asks for anything, so the finalizer needs no write of its own.
func hold(object *infrav1.GCEMachine, record string) {
	if record != "" {
		metav1.SetMetaDataAnnotation(&object.ObjectMeta, records.Annotation, record)
	}
	if object.DeletionTimestamp == nil && (object.Annotations[records.Annotation] != "" || object.Spec.ProviderID != "") {
		controllerutil.AddFinalizer(object, machines.GCEMachineFinalizer)
	}
}

// publishIdentity writes the record and the providerID in one patch, if either has changed.
func (r *machineReconciler) publishIdentity(ctx context.Context, object *infrav1.GCEMachine, status *instance.Status) error {
	edit := func(next *infrav1.GCEMachine) {
		if status.Outcome == instance.Exists {
			next.Spec.ProviderID = status.ProviderID
		}
		hold(next, status.Record)
	}
	next := object.DeepCopy()
	if edit(next); equality.Semantic.DeepEqual(object, next) {
		return nil
	}
	first := object.Spec.ProviderID == "" && status.Outcome == instance.Exists
	if err := r.patch(ctx, object, edit); err != nil || !first {
		return err
	}
	r.events.Eventf(object, corev1.EventTypeNormal, "Create", "Created VM %s", status.Location)
	if status.Fallback != "" {
		r.events.Eventf(object, corev1.EventTypeNormal, "Fallback", "The spec's VM could not be had, so fallback %s was built", status.Fallback)
	}
	return nil
}

func (r *machineReconciler) publishStatus(ctx context.Context, object *infrav1.GCEMachine, status *instance.Status) error {
	if status.Outcome == instance.Deleting && len(status.Conditions) == 0 && !meta.IsStatusConditionFalse(object.Status.Conditions, clusterv1.ReadyCondition) {
		status.Conditions = []condition.Condition{conditionOf(condition.InstanceReady, condition.Problemf(condition.ReasonDeleting, "The VM is being deleted."), "")}
	}
	next := object.DeepCopy()
	switch current := &next.Status; status.Outcome {
	case instance.Exists:
		current.Initialization.Provisioned, current.FailureDomain = true, status.Location.Zone
		current.InstanceState, current.MachineType, current.Interruptible = status.VM.Status, status.VM.MachineType, status.VM.Interruptible
		current.Addresses = nil
		for _, address := range status.Addresses() {
			current.Addresses = append(current.Addresses, clusterv1.MachineAddress{Type: clusterv1.MachineAddressType(address.Type), Address: address.Address})
		}
	case instance.Lost:
		current.InstanceState = ""
	}
	found := append(status.Conditions, pausedCondition(false))
	if ready, news := readiness(object, status); news {
		found = append(found, ready)
	}
	return r.publish(ctx, object, next, &next.Status.Conditions, found...)
}

// readiness derives Ready, which Cluster API mirrors and health checks act on, from InstanceReady.
// They cannot tell reasons apart, so a VM that merely cannot be seen must not turn it false: an
// outage or a revoked key would have them replace every Machine.
func readiness(object *infrav1.GCEMachine, status *instance.Status) (ready condition.Condition, news bool) {
	for _, reported := range status.Conditions {
		if reported.Type == condition.InstanceReady {
			ready, news = reported, true
		}
	}
	ready.Type = clusterv1.ReadyCondition
	if status.Outcome != instance.Unknown {
		return ready, news
	}
	ready.Status = metav1.ConditionUnknown
	earlier := meta.FindStatusCondition(object.Status.Conditions, clusterv1.ReadyCondition)
	return ready, news && (earlier == nil || earlier.Status == metav1.ConditionUnknown || !object.Status.Initialization.Provisioned)
}
