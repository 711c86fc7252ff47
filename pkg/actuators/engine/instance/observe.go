package instance

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gceactuator/gce-actuator/pkg/actuators/support/remedy"
	"github.com/gceactuator/gce-actuator/pkg/apis/condition"
	"github.com/gceactuator/gce-actuator/pkg/apis/records"
	"github.com/gceactuator/gce-actuator/pkg/cloud"
)

// observe is a pass over an object that has had its VM. seen is the VM if it has just been read.
func (p *pass) observe(ctx context.Context, seen *cloud.VM) (Status, error) {
	p.memory.observed = true
	status, err := p.describe(ctx, seen)
	if err == nil {
		if encoded := p.record.Encode(); encoded != p.stored {
			status.Record = encoded
		}
	}
	return status, err
}

func (p *pass) describe(ctx context.Context, seen *cloud.VM) (Status, error) {
	client, err := p.recordedClient(ctx)
	if err != nil {
		return waiting(Unknown, err)
	}
	where := p.record.Location()
	p.memory.watchVM(client, &p.record, p.subject.ClusterID, seen)
	sighting := p.memory.watch.Latest()
	vm := sighting.VM
	switch {
	case sighting.Err != nil || vm == nil:
		return p.unseen(sighting), nil
	case !p.record.Owns(vm.ID, vm.Labels) && vm.ID == p.record.InstanceID:
		return notReady(Unknown, condition.Problemf(condition.ReasonInstanceConflict, "The label %s of VM %s was changed, so it is left alone. Set it back to %s.", records.OwnerLabel, where, p.record.Token)), nil
	case !p.record.Owns(vm.ID, vm.Labels):
		return p.lost(condition.Problemf(condition.ReasonInstanceLost, "VM %s was deleted, and the VM that now has its name is not this Machine's. Delete the Machine.", where)), nil
	case vm.Interruptible && vm.Stopped():
		return p.lost(condition.Problemf(condition.ReasonPreempted, "Interruptible VM %s has been preempted or stopped. Delete the Machine; a health check does that for those of a set.", where)), nil
	}
	if vm.Labels[records.OwnerLabel] == "" {
		p.claim(where, p.memory)
	}
	p.record.InstanceID, p.memory.reported = vm.ID, ""

	applied, err := p.applyEdits(ctx, client)
	if err != nil {
		return Status{}, err
	}
	return Status{
		Outcome: Exists, ProviderID: where.ProviderID(), Location: where, VM: vm, Fallback: p.record.Fallback,
		Conditions: []condition.Condition{p.readiness(vm), applied},
	}, nil
}

// unseen is the status of a VM that the inventory cannot show. Only a direct read proves it gone.
func (p *pass) unseen(sighting cloud.Observation) Status {
	switch {
	case sighting.Err != nil:
		return notReady(Unknown, remedy.Explain("reading the VM", sighting.Err))
	case sighting.Absent:
		return p.lost(condition.Problemf(condition.ReasonInstanceLost, "VM %s no longer exists, and is never made again. Delete the Machine; a health check can do that for those of a set.", p.record.Location()))
	}
	return Status{}
}

func (p *pass) lost(problem *condition.Problem) Status {
	if p.memory.reported != problem.Reason {
		p.memory.reported = problem.Reason
		p.count(problem.Reason, p.record.Zone)
	}
	return notReady(Lost, problem)
}

func (p *pass) readiness(vm *cloud.VM) condition.Condition {
	ready := condition.Condition{Type: condition.InstanceReady, Status: metav1.ConditionFalse, Message: "The VM is " + vm.Status + "."}
	switch {
	case vm.Status == "RUNNING":
		ready.Status, ready.Reason, ready.Message = metav1.ConditionTrue, condition.ReasonRunning, ""
		if p.record.Fallback != "" {
			ready.Message = "Built with fallback " + p.record.Fallback + "."
		}
	case vm.Status == "REPAIRING":
		ready.Reason, ready.Message = condition.ReasonRepairing, "Google is repairing the VM after a fault of its host. Wait, or delete the Machine."
	case vm.Stopped(), vm.Status == "SUSPENDING", vm.Status == "SUSPENDED":
		ready.Reason = condition.ReasonStopped
		ready.Message += " It is left that way: start it, or delete the Machine."
	default:
		ready.Reason = condition.ReasonStarting
	}
	return ready
}
