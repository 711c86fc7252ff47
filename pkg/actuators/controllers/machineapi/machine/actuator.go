package machine

import (
	"context"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	machinecontroller "github.com/openshift/machine-api-operator/pkg/controller/machine"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/tools/record"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gceactuator/gce-actuator/pkg/actuators/engine/instance"
)

// actuator does a live Machine's work in Exists, which the library calls first in every pass. The
// status that it finds rides on the library's own patch; see libraryClient.
type actuator struct {
	instances      *instance.Engine
	client         client.Client
	events         record.EventRecorder
	infrastructure *infrastructure
	queue          queue
	passes         passes
}

// Exists never answers false on doubt, since that fails a provisioned Machine for good.
func (a *actuator) Exists(ctx context.Context, machine *machinev1.Machine) (bool, error) {
	if machine.DeletionTimestamp != nil {
		status, _ := a.passes.take(machine)
		return status.Outcome != instance.Gone, nil
	}
	status, err := a.ensure(ctx, machine)
	if overtaken(err) {
		status, err = instance.Status{}, nil
	}
	if err != nil {
		return false, err
	}
	a.passes.put(machine, status)
	return status.Outcome != instance.Lost && provisioned(machine), nil
}

// overtaken errors need no retry: the change that caused them brings another pass.
func overtaken(err error) bool { return apierrors.IsConflict(err) || apierrors.IsNotFound(err) }

// provisioned is the library's own test for a Machine that has had a VM.
func provisioned(machine *machinev1.Machine) bool {
	return len(machine.Status.Addresses) > 0 || ptr.Deref(machine.Spec.ProviderID, "") != ""
}

func (a *actuator) ensure(ctx context.Context, machine *machinev1.Machine) (instance.Status, error) {
	subject := a.subject(machine)
	if subject.CopiedProviderID() {
		if err := a.disown(ctx, machine); err != nil {
			return instance.Status{}, err
		}
		subject = a.subject(machine)
	}
	status, err := a.instances.Ensure(ctx, subject)
	if err != nil {
		return status, err
	}
	return status, a.publishIdentity(ctx, machine, &status)
}

// Create publishes what Exists found, since the library saves no status after it unless it fails.
func (a *actuator) Create(ctx context.Context, machine *machinev1.Machine) error {
	status, _ := a.passes.take(machine)
	if status.Outcome == instance.Failed || status.Outcome == instance.Lost {
		a.passes.put(machine, status)
		return machinecontroller.InvalidMachineConfiguration("%s", status.Conditions[0].Message)
	}
	return a.publishStatus(ctx, machine, &status)
}

// Update has nothing left to do.
func (a *actuator) Update(context.Context, *machinev1.Machine) error { return nil }

// Delete takes the next step. The library then asks Exists whether that was the last.
func (a *actuator) Delete(ctx context.Context, machine *machinev1.Machine) error {
	status, err := a.instances.Delete(ctx, a.subject(machine))
	if err == nil {
		err = a.publishStatus(ctx, machine, &status)
	}
	if err != nil && !overtaken(err) {
		return err
	}
	a.passes.put(machine, status)
	return nil
}
