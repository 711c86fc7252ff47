package machine

import (
	"context"
	"encoding/json"
	"reflect"
	"slices"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"github.com/openshift/machine-api-operator/pkg/util/conditions"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gceactuator/gce-actuator/pkg/actuators/engine/instance"
	"github.com/gceactuator/gce-actuator/pkg/apis/condition"
)

// publishStatus patches the status where the library will not.
func (a *actuator) publishStatus(ctx context.Context, machine *machinev1.Machine, status *instance.Status) error {
	a.countProblem(machine, status)
	next := machine.DeepCopy()
	changed, newReasons := setStatus(next, status)
	if !changed {
		return nil
	}
	if err := a.client.Status().Patch(ctx, next, changesSince(machine)); err != nil {
		return ignoreConflictOrNotFound(err)
	}
	*machine = *next
	a.reportProblems(machine, newReasons)
	return nil
}

// saveStatus writes what has changed in the Machine's status, and reports whether it wrote anything. It drops the write
// of a stale reconcile, which could put one Machine's status onto the next of that name.
func (a *actuator) saveStatus(ctx context.Context, machine *machinev1.Machine) (bool, error) {
	var stored machinev1.Machine
	if err := a.client.Get(ctx, client.ObjectKeyFromObject(machine), &stored); err != nil {
		return false, client.IgnoreNotFound(err)
	}
	if stored.ResourceVersion != machine.ResourceVersion || reflect.DeepEqual(stored.Status, machine.Status) {
		return false, nil
	}
	data, err := client.MergeFrom(&machinev1.Machine{Status: stored.Status}).Data(&machinev1.Machine{Status: machine.Status})
	if err != nil || string(data) == "{}" {
		return false, err
	}
	if err := a.client.Status().Patch(ctx, machine, lockedPatch(data)); err != nil {
		return false, ignoreConflictOrNotFound(err)
	}
	timePhase(&stored, machine)
	return true, nil
}

// setStatus puts the engine's status in the Machine. It returns the conditions whose reason has changed.
func setStatus(machine *machinev1.Machine, status *instance.Status) (changed bool, newReasons []condition.Condition) {
	for _, found := range status.Conditions {
		next := &machinev1.Condition{
			Type: machinev1.ConditionType(found.Type), Status: corev1.ConditionStatus(found.Status),
			Reason: string(found.Reason), Message: found.Message, Severity: severity(found, status.Outcome),
		}
		old := conditions.Get(machine, next.Type)
		if old == nil || old.Reason != next.Reason {
			newReasons = append(newReasons, found)
		}
		if !conditions.IsEquivalentTo(old, next) {
			setCondition(machine, next)
			changed = true
		}
	}

	current := &machine.Status
	outdated := func(c machinev1.Condition) bool {
		return c.Type == condition.NodeApprovable && current.NodeRef != nil || status.Withdraws(string(c.Type))
	}
	if slices.ContainsFunc(current.Conditions, outdated) {
		current.Conditions, changed = slices.DeleteFunc(current.Conditions, outdated), true
	}
	switch status.Outcome {
	case instance.Exists:
		if addresses := status.Addresses(); !slices.Equal(addresses, current.Addresses) {
			current.Addresses, changed = addresses, true
		}
	case instance.Pending:
		// A Machine without a VM can only have been linked to a Node through a copied providerID.
		if current.NodeRef != nil {
			current.NodeRef, changed = nil, true
		}
	case instance.Failed, instance.Lost:
		if failed(machine) {
			setFailure(current, status.Conditions[0])
		}
	}
	changed = setProviderStatus(machine, status) || changed
	if changed {
		current.LastUpdated = new(metav1.Now())
	}
	return changed, newReasons
}

func severity(found condition.Condition, outcome instance.Outcome) machinev1.ConditionSeverity {
	switch {
	case found.Status != metav1.ConditionFalse:
		return machinev1.ConditionSeverityNone
	case found.Reason.Routine():
		return machinev1.ConditionSeverityInfo
	case outcome == instance.Failed || outcome == instance.Lost:
		return machinev1.ConditionSeverityError
	}
	return machinev1.ConditionSeverityWarning
}

// setFailure gives the real cause. The library knows only two: an invalid spec and a missing VM.
func setFailure(status *machinev1.MachineStatus, cause condition.Condition) {
	status.ErrorMessage = &cause.Message
	switch cause.Reason {
	case condition.ReasonStockout, condition.ReasonQuotaExceeded, condition.ReasonSubnetworkFull:
		status.ErrorReason = new(machinev1.InsufficientResourcesMachineError)
	case condition.ReasonInstanceLost, condition.ReasonPreempted:
		status.ErrorReason = nil
	}
}

// setProviderStatus keeps providerStatus in the form that OpenShift's own provider writes and reads.
func setProviderStatus(machine *machinev1.Machine, status *instance.Status) (changed bool) {
	created := metav1.Condition{
		Type: string(machinev1.MachineCreated), Status: metav1.ConditionTrue,
		Reason: "MachineCreationSucceeded", Message: "machine successfully created",
	}
	switch status.Outcome {
	case instance.Exists:
	case instance.Pending, instance.Failed:
		cause := status.Conditions[0]
		created.Status, created.Reason, created.Message = metav1.ConditionFalse, string(cause.Reason), cause.Message
		if status.Outcome == instance.Failed {
			created.Reason = "MachineCreationFailed"
		}
	default:
		return false
	}

	var provider machinev1.GCPMachineProviderStatus
	if old := machine.Status.ProviderStatus; old != nil && json.Unmarshal(old.Raw, &provider) != nil {
		provider = machinev1.GCPMachineProviderStatus{}
	}
	changed = meta.SetStatusCondition(&provider.Conditions, created)
	vm := status.VM
	if vm != nil && (ptr.Deref(provider.InstanceID, "") != vm.Name || ptr.Deref(provider.InstanceState, "") != vm.Status) {
		provider.InstanceID, provider.InstanceState, changed = new(vm.Name), new(vm.Status), true
	}
	if changed {
		// This type holds nothing that could fail to encode.
		raw, _ := json.Marshal(provider)
		machine.Status.ProviderStatus = &runtime.RawExtension{Raw: raw}
	}
	return changed
}

// setCondition keeps the time of the last transition if only the message is new. The library would restart it, and
// users could not tell how long a problem has lasted.
func setCondition(machine *machinev1.Machine, next *machinev1.Condition) {
	for i, old := range machine.Status.Conditions {
		if old.Type == next.Type && old.Status == next.Status && old.Reason == next.Reason {
			machine.Status.Conditions[i].Message, machine.Status.Conditions[i].Severity = next.Message, next.Severity
			return
		}
	}
	conditions.Set(machine, next)
}
