package clusterapi

import (
	"context"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/klog/v2"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gceactuator/gce-actuator/pkg/apis/condition"
)

const conditionCapacityKnown = "CapacityKnown"

// The reasons that only Cluster API has. docs/cluster-api.md explains each.
const (
	reasonReady                   condition.Reason = "Ready"
	reasonKnown                   condition.Reason = "Known"
	reasonWaitingForMachine       condition.Reason = "WaitingForMachine"
	reasonWaitingForCluster       condition.Reason = "WaitingForCluster"
	reasonWaitingForInfra         condition.Reason = "WaitingForClusterInfrastructure"
	reasonWaitingForBootstrapData condition.Reason = "WaitingForBootstrapData"
	reasonWaitingForFailureDomain condition.Reason = "WaitingForFailureDomain"
)

// ownerGrace is how long Cluster API gets to adopt a new object before its waiting is worth a write.
const ownerGrace = 3 * time.Second

func graceLeft(object client.Object) time.Duration {
	return min(time.Until(object.GetCreationTimestamp().Add(ownerGrace)), ownerGrace)
}

// conditionOf is false with the problem's reason or, if there is no problem, true with reason fine.
func conditionOf(conditionType string, problem *condition.Problem, fine condition.Reason) condition.Condition {
	if problem == nil {
		return condition.Condition{Type: conditionType, Status: metav1.ConditionTrue, Reason: fine}
	}
	return condition.Condition{Type: conditionType, Status: metav1.ConditionFalse, Reason: problem.Reason, Message: problem.Message}
}

func pausedCondition(paused bool) condition.Condition {
	if paused {
		return condition.Condition{Type: clusterv1.PausedCondition, Status: metav1.ConditionTrue, Reason: clusterv1.PausedReason,
			Message: "The Cluster has spec.paused, or this object the annotation " + clusterv1.PausedAnnotation + "."}
	}
	return condition.Condition{Type: clusterv1.PausedCondition, Status: metav1.ConditionFalse, Reason: clusterv1.NotPausedReason}
}

func troubling(condition condition.Condition) bool {
	return condition.Status != metav1.ConditionTrue && condition.Type != clusterv1.PausedCondition &&
		!condition.Reason.Routine() && !strings.HasPrefix(string(condition.Reason), "WaitingFor")
}

// publish puts found in conditions, which belong to next, and saves next's status unless it equals
// old's. It then tells of new trouble in an event.
func (b *base) publish(ctx context.Context, old, next client.Object, conditions *[]metav1.Condition, found ...condition.Condition) error {
	var news []condition.Condition
	told := map[condition.Reason]bool{}
	for _, condition := range found {
		earlier := meta.FindStatusCondition(*conditions, condition.Type)
		if troubling(condition) && !told[condition.Reason] && (earlier == nil || earlier.Reason != string(condition.Reason)) {
			news, told[condition.Reason] = append(news, condition), true
		}
		meta.SetStatusCondition(conditions, metav1.Condition{
			Type: condition.Type, Status: condition.Status, Reason: string(condition.Reason), Message: condition.Message,
			ObservedGeneration: next.GetGeneration(),
		})
	}
	if equality.Semantic.DeepEqual(old, next) {
		return nil
	}
	if err := b.client.Status().Patch(ctx, next, lockedPatch(old)); err != nil {
		return err
	}
	for _, condition := range news {
		b.events.Event(next, corev1.EventTypeWarning, string(condition.Reason), condition.Message)
		klog.FromContext(ctx).Info("Object needs attention", "reason", condition.Reason, "message", condition.Message)
	}
	return nil
}

// lockedPatch fails if the object has changed since old was read.
func lockedPatch(old client.Object) client.Patch {
	return client.MergeFromWithOptions(old, client.MergeFromWithOptimisticLock{})
}
