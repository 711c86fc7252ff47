package machine

import (
	"context"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	machinecontroller "github.com/openshift/machine-api-operator/pkg/controller/machine"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/record"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gceactuator/gce-actuator/pkg/actuators/engine/instance"
	"github.com/gceactuator/gce-actuator/pkg/actuators/model/machines"
	"github.com/gceactuator/gce-actuator/pkg/actuators/support/async"
	"github.com/gceactuator/gce-actuator/pkg/apis/condition"
)

// actuator does a live Machine's work in Exists, which the library calls first. The resulting status is added to the
// library's own patch: see library.go.
type actuator struct {
	instances *instance.Engine
	client    client.Client
	uncached  client.Reader
	events    record.EventRecorder
	// migration is the feature gate MachineAPIMigration.
	migration       bool
	infrastructure  *infrastructure
	failureCounters *failureCounters
	queue           queue
	results         results
}

// Exists answers false for a provisioned Machine only on proof, since that fails the Machine for good.
func (a *actuator) Exists(ctx context.Context, machine *machinev1.Machine) (bool, error) {
	if machine.DeletionTimestamp != nil {
		return a.results.take(machine).Outcome != instance.Gone, nil
	}
	removePlaceholders(machine)
	if incomplete(machine) && !provisioned(machine) {
		return false, a.awaitRequiredFields(machine)
	}
	status, err := a.ensure(ctx, machine)
	if ignoreConflictOrNotFound(err) != nil {
		return false, err
	}
	a.results.put(machine, status)
	return status.Outcome != instance.Lost && provisioned(machine), nil
}

// awaitRequiredFields holds up a Machine that has no VM, without failing it. It returns an error, so that the library
// sets no phase: a Machine without one can be deleted whatever its credentials.
func (a *actuator) awaitRequiredFields(machine *machinev1.Machine) error {
	a.instances.CancelUnsentInsert(keyOf(client.ObjectKeyFromObject(machine)))
	problem := condition.Problemf(condition.ReasonInvalidSpec, "%s", describe(machine).Findings.Errors())
	a.results.put(machine, withCondition(instance.Status{}, problem.Condition(condition.InstanceReady, metav1.ConditionFalse)))
	return problem
}

func (a *actuator) ensure(ctx context.Context, machine *machinev1.Machine) (instance.Status, error) {
	late, err := a.lateForApproval(ctx, machine)
	if err != nil {
		return instance.Status{}, err
	}
	if late {
		if deleted, err := a.replaceIfIdle(ctx, machine); deleted || err != nil {
			return instance.Status{}, err
		}
	}

	if wait, err := a.awaitRoom(ctx, machine); err != nil {
		return instance.Status{}, err
	} else if wait != nil {
		return withCondition(instance.Status{Outcome: instance.Pending},
			wait.Condition(condition.InstanceReady, metav1.ConditionFalse)), nil
	}

	wasRestored := restored(machine)
	status, err := a.runEngine(ctx, machine)
	if words := refusal(err); words != "" {
		// The webhook or policy may change while the Machine does not.
		a.queue.wakeAfter(client.ObjectKeyFromObject(machine), async.MaxDelay)
		status, err = withRefusal(status, machine, words), nil
	}
	if err == nil {
		err = a.relink(ctx, machine, &status, wasRestored)
	}
	if err != nil {
		return instance.Status{}, err
	}
	if late && machine.Status.NodeRef == nil && status.Outcome != instance.Failed && status.Outcome != instance.Lost {
		status = withCondition(status, approvalNeeded(machine))
	}
	return status, nil
}

// runEngine returns the engine's status even if the identity that goes with it cannot be saved.
func (a *actuator) runEngine(ctx context.Context, machine *machinev1.Machine) (instance.Status, error) {
	if machines.IdentifyMachine(machine).CopiedProviderID() {
		if err := a.removeCopiedIdentity(ctx, machine); err != nil {
			return instance.Status{}, err
		}
	}
	status, err := a.instances.Ensure(ctx, a.forEngine(machine))
	if err != nil {
		return instance.Status{}, err
	}
	return status, a.publishIdentity(ctx, machine, &status)
}

// Create publishes what Exists found, since the library saves no status after a Create that succeeds.
func (a *actuator) Create(ctx context.Context, machine *machinev1.Machine) error {
	status := a.results.take(machine)
	if status.Outcome == instance.Failed || status.Outcome == instance.Lost {
		a.results.put(machine, status)
		return machinecontroller.InvalidMachineConfiguration("%s", status.Conditions[0].Message)
	}
	return a.publishStatus(ctx, machine, &status)
}

// Update does nothing, because Exists has done the work.
func (a *actuator) Update(context.Context, *machinev1.Machine) error { return nil }

// Delete takes the next step. The library then asks Exists whether that was the last.
func (a *actuator) Delete(ctx context.Context, machine *machinev1.Machine) error {
	removePlaceholders(machine)
	status, err := a.instances.Delete(ctx, a.forEngine(machine))
	if err != nil {
		return ignoreConflictOrNotFound(a.publishRefusal(ctx, machine, err))
	}
	if status.Left != "" {
		a.events.Event(machine, corev1.EventTypeWarning, "InstanceLeft", status.Left)
	}
	if err := a.publishStatus(ctx, machine, &status); err != nil {
		return err
	}
	a.results.put(machine, status)
	return nil
}

// handedOver reports whether OpenShift's migration has given the Machine to Cluster API, or is doing so.
func (a *actuator) handedOver(machine *machinev1.Machine) bool {
	authority := machine.Status.AuthoritativeAPI
	return a.migration && machines.HandedOver(authority)
}

// provisioned is the library's own test for a Machine that has had a VM.
func provisioned(machine *machinev1.Machine) bool {
	return len(machine.Status.Addresses) > 0 || ptr.Deref(machine.Spec.ProviderID, "") != ""
}

func failed(machine *machinev1.Machine) bool {
	return ptr.Deref(machine.Status.Phase, "") == machinev1.PhaseFailed
}

// ignoreConflictOrNotFound drops the errors that need no retry: the change that caused them brings another reconcile.
func ignoreConflictOrNotFound(err error) error {
	if apierrors.IsConflict(err) {
		return nil
	}
	return client.IgnoreNotFound(err)
}
