package machine

import (
	"context"
	"slices"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	machinecontroller "github.com/openshift/machine-api-operator/pkg/controller/machine"
	"github.com/openshift/machine-api-operator/pkg/util/conditions"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/gceactuator/gce-actuator/pkg/actuators/model/machines"
	"github.com/gceactuator/gce-actuator/pkg/apis/condition"
)

// ForDrain gives the drain controller its Machines. Both controllers write a Machine's conditions, so each must see
// the other's latest write.
type ForDrain struct{ actuator *actuator }

// Get returns a Machine whose status.nodeRef is its own Node, even if it was copied or restored.
func (f ForDrain) Get(ctx context.Context, name types.NamespacedName) (*machinev1.Machine, error) {
	var machine machinev1.Machine
	if err := f.actuator.client.Get(ctx, name, &machine); err != nil {
		return nil, err
	}
	if err := f.actuator.hideOthersNode(ctx, &machine); err != nil {
		return nil, err
	}
	due := ptr.Deref(machine.Status.Phase, "") == machinev1.PhaseDeleting && !conditions.IsTrue(&machine, machinev1.MachineDrained)
	if !due || machine.Status.NodeRef != nil || !mayHaveNode(&machine) {
		return &machine, nil
	}
	// The drain saves the link with its first report.
	var err error
	machine.Status.NodeRef, err = f.actuator.findNode(ctx, &machine, restored(&machine))
	return &machine, err
}

// SaveStatus writes the status of a Machine from Get. It writes nothing, and returns false, if that has changed since.
func (f ForDrain) SaveStatus(ctx context.Context, machine *machinev1.Machine) (bool, error) {
	return f.actuator.saveStatus(ctx, machine)
}

// HandedOver reports whether Cluster API is in charge of the Machine.
func (f ForDrain) HandedOver(machine *machinev1.Machine) bool { return f.actuator.handedOver(machine) }

// confirmDrained takes back a drain that was skipped for want of a Node, if the VM turns out to have one. That happens when
// a restored Machine finds its VM only during its deletion, or when the Node joins while a hook holds the deletion up.
func (a *actuator) confirmDrained(ctx context.Context, machine *machinev1.Machine) (bool, error) {
	shown := conditions.Get(machine, machinev1.MachineDrained)
	excluded := metav1.HasAnnotation(machine.ObjectMeta, machinecontroller.ExcludeNodeDrainingAnnotation)
	if shown == nil || shown.Message != condition.DrainSkipped || excluded || !mayHaveNode(machine) {
		return true, nil
	}
	next := machine.DeepCopy()
	if next.Status.NodeRef == nil {
		// Only a restored Machine searches all Nodes. That would cost too much for each one that is deleted while its VM boots.
		record := machines.IdentifyMachine(machine).OwnRecord()
		inherited := record != nil && (record.Uninspected || record.UID != string(machine.UID))
		node, err := a.findNode(ctx, machine, inherited && restored(machine))
		if node == nil {
			return err == nil, err
		}
		next.Status.NodeRef = node
	}
	next.Status.Conditions = slices.DeleteFunc(next.Status.Conditions, func(c machinev1.Condition) bool { return c.Type == shown.Type })
	_, err := a.saveStatus(ctx, next)
	return false, err
}
