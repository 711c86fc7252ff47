package fleet

import (
	"cmp"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/gceactuator/gce-actuator/pkg/actuators/model/machines"
	"github.com/gceactuator/gce-actuator/pkg/apis/condition"
)

// The kinds of Machine. Under Cluster API it is the GCEMachine that stands for the pair.
const (
	KindMachine    = "Machine"
	KindGCEMachine = "GCEMachine"
)

// Machine is an object that wants a VM.
type Machine struct {
	Object
	Phase, VMState, Node string
	Conditions           []Condition
	// Set is zero for a Machine that is in none.
	Set Ref
	// Owner and OwnerUID are those of a GCEMachine's Cluster API Machine, if it has one.
	Owner    string
	OwnerUID types.UID
	// Hooks names the lifecycle hooks that keep it from being deleted.
	Hooks []string
	// Failure is the Machine API's error message.
	Failure string
	// Elsewhere is set if OpenShift has handed the Machine over to Cluster API.
	Elsewhere bool
	// Subject decodes the spec, the first time that it is called.
	Subject func() *machines.Description

	zone, machineType string
	// readiness is the type of the condition that speaks of the VM.
	readiness  string
	awaitsNode bool
}

// Set is a MachineSet or MachineDeployment.
type Set struct {
	Object
	Wanted int32
	// Unsized is set if the controller has not been able to say what a Machine of the set would have.
	Unsized bool
	// Template returns a Machine as the set would make it, or nil where that takes further objects.
	Template func() *machines.Description
}

// Shape returns the VM's zone and machine type: as built, or else as asked for.
func (m *Machine) Shape() (zone, machineType string) {
	if m.zone == "" || m.machineType == "" {
		if spec := m.Subject().Spec; spec != nil {
			return cmp.Or(m.zone, spec.Zone), cmp.Or(m.machineType, spec.MachineType)
		}
	}
	return m.zone, m.machineType
}

// Failed reports whether the Machine has failed for good.
func (m *Machine) Failed() bool { return m.Phase == "Failed" }

func (m *Machine) condition(conditionType string) Condition {
	for _, condition := range m.Conditions {
		if condition.Type == conditionType {
			return condition
		}
	}
	return Condition{}
}

// Reasons for the waits that no condition of the controller's describes.
const (
	ReasonNotSeen        = "NotSeen"
	ReasonWaitingForNode = "WaitingForNode"
	ReasonLifecycleHook  = "LifecycleHook"
	ReasonDraining       = "Draining"
	ReasonFailed         = "Failed"
	ReasonOtherAuthority = "OtherAuthority"
)

// A Wait is why an object is not as it should be.
type Wait struct {
	Reason  string `json:"reason"`
	Message string `json:"message"`
}

// Routine reports whether the wait is part of every object's life.
func (w *Wait) Routine() bool {
	// Cluster API's waits for its other objects are named like that for the Node.
	return condition.Reason(w.Reason).Routine() || strings.HasPrefix(w.Reason, "WaitingFor") || w.Reason == ReasonNotSeen || w.Reason == ReasonDraining
}

func (c Condition) wait() *Wait { return &Wait{Reason: c.Reason, Message: c.Message} }

// troubled reports whether the condition says more than that work is under way.
func (c Condition) troubled() bool {
	return c.Reason != "" && c.Status != "True" && !c.wait().Routine()
}

// Wait returns what keeps the Machine from being ready or gone, or nil if nothing does.
func (m *Machine) Wait() *Wait {
	vm := m.condition(m.readiness)
	switch {
	case m.Elsewhere && m.Node != "":
		return nil
	case m.Elsewhere:
		return &Wait{ReasonOtherAuthority, "Cluster API is in charge of this Machine (status.authoritativeAPI)."}
	case m.condition("Paused").Status == "True" && (m.Deleting() || m.awaitsNode):
		return &Wait{string(condition.ReasonPaused), m.condition("Paused").Message + " Remove that to go on."}
	case m.Deleting():
		return m.deletionWait(vm)
	case vm.troubled():
		return vm.wait()
	case m.Failed():
		return &Wait{ReasonFailed, m.Failure}
	case vm.Reason != "" && vm.Status != "True":
		return vm.wait()
	case m.awaitsNode && (vm.Status == "True" || m.VMState == "RUNNING"):
		return &Wait{ReasonWaitingForNode, "The VM runs, but no Node has joined for it."}
	case vm.Reason == "" && m.Phase == "":
		return &Wait{ReasonNotSeen, "No controller has taken it up yet."}
	case vm.Reason == "" && m.awaitsNode:
		return &Wait{string(condition.ReasonCreating), "There is no word of the VM yet."}
	}
	return nil
}

func (m *Machine) deletionWait(vm Condition) *Wait {
	drained := m.condition("Drained")
	switch ownerDeleting := m.condition(ownerPrefix + "Deleting"); {
	case drained.Status == "False":
		return &Wait{ReasonDraining, drained.Message}
	case ownerDeleting.Reason == "DrainingNode":
		return &Wait{ReasonDraining, ownerDeleting.Message}
	case len(m.Hooks) > 0:
		return &Wait{ReasonLifecycleHook, "Deletion waits for lifecycle hooks: " + strings.Join(m.Hooks, ", ") + "."}
	case vm.troubled() && blocksDeletion[condition.Reason(vm.Reason)]:
		return vm.wait()
	}
	return &Wait{string(condition.ReasonDeleting), "It is being deleted."}
}

// blocksDeletion tells the troubles of a deletion from those left on show from before it.
var blocksDeletion = map[condition.Reason]bool{
	condition.ReasonPaused: true, condition.ReasonSecretMissing: true, condition.ReasonCredentialsInvalid: true,
	condition.ReasonPermissionDenied: true, condition.ReasonAPIDisabled: true, condition.ReasonResourceInUse: true,
	condition.ReasonResourceMissing: true, condition.ReasonCloudUnavailable: true, condition.ReasonThrottled: true,
	condition.ReasonInsertUnsettled: true, condition.ReasonRecordUnreadable: true, condition.ReasonInvalidSpec: true,
	condition.ReasonRequestRefused: true, condition.ReasonInstanceConflict: true, condition.ReasonProjectUnknown: true,
	condition.ReasonDeletionProtected: true,
}

// Unapplied returns why an edit of the spec has not reached the VM, or nil.
func (m *Machine) Unapplied() *Wait {
	if applied := m.condition(condition.SpecApplied); applied.troubled() {
		return applied.wait()
	}
	return nil
}

// Misunderstood returns the warnings that the spec draws, or nil.
func (m *Machine) Misunderstood() *Wait {
	if understood := m.condition(condition.SpecUnderstood); understood.troubled() {
		return understood.wait()
	}
	return nil
}

// WaitingSince returns when the Machine's wait began: at its deletion, at the last change in its VM's
// readiness, or at its creation.
func (m *Machine) WaitingSince() time.Time {
	for _, since := range []time.Time{m.Deleted, m.condition(m.readiness).Since} {
		if !since.IsZero() {
			return since
		}
	}
	return m.Created
}
