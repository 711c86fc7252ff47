package machine

import (
	"context"
	"fmt"
	"slices"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"github.com/openshift/machine-api-operator/pkg/util/conditions"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gceactuator/gce-actuator/pkg/actuators/engine/instance"
	"github.com/gceactuator/gce-actuator/pkg/actuators/model/machines"
	"github.com/gceactuator/gce-actuator/pkg/apis/condition"
	"github.com/gceactuator/gce-actuator/pkg/apis/records"
	"github.com/gceactuator/gce-actuator/pkg/cloud/names"
)

// The nodelink controller sets status.nodeRef only when a Node is new to it, or its readiness changes. So a Machine that is
// restored without its status gets none, and would be deleted without a drain. This file finds such a Machine's Node.

// A new VM's Node is left to nodelink for this long, which saves the reads.
const nodelinkGrace = 2 * time.Minute

// restored reports whether a Machine that has a VM came without the status that shows it.
func restored(machine *machinev1.Machine) bool {
	if len(machine.Status.Addresses) > 0 {
		return false
	}
	record := machines.IdentifyMachine(machine).OwnRecord()
	return provisioned(machine) || record != nil && record.State == records.Built
}

// relink gives a live Machine its Node, in memory. The library then saves that with the phase Running.
func (a *actuator) relink(ctx context.Context, machine *machinev1.Machine, status *instance.Status, wasRestored bool) (err error) {
	if machine.Status.NodeRef != nil || status.Outcome != instance.Exists {
		return nil
	}
	// A clean manifest shows nothing of its VM, but the VM is older than the Machine.
	wasRestored = wasRestored || len(machine.Status.Addresses) == 0 && status.VM.Created.Before(machine.CreationTimestamp.Time)
	ready := conditions.Get(machine, condition.InstanceReady)
	if wasRestored || ready != nil && ready.Status == corev1.ConditionTrue && time.Since(ready.LastTransitionTime.Time) > nodelinkGrace {
		machine.Status.NodeRef, err = a.findNode(ctx, machine, wasRestored)
	}
	return err
}

func mayHaveNode(machine *machinev1.Machine) bool {
	return (provisioned(machine) || restored(machine)) && !machines.IdentifyMachine(machine).CopiedProviderID()
}

// hideOthersNode keeps a deletion from draining and deleting the Node of another VM. A copied Machine names the original's.
// And nodelink also matches by address, so it can give a Machine whose VM is gone the Node of the VM that has its address now.
func (a *actuator) hideOthersNode(ctx context.Context, machine *machinev1.Machine) (err error) {
	linked := machine.Status.NodeRef
	if machine.DeletionTimestamp == nil || linked == nil {
		return nil
	}
	if !mayHaveNode(machine) {
		machine.Status.NodeRef = nil
		return nil
	}
	vm, known := machines.IdentifyMachine(machine).OwnProviderID()
	if !known || slices.Contains(vm.DNSNames(), linked.Name) {
		return nil
	}
	var node corev1.Node
	if err := a.uncached.Get(ctx, client.ObjectKey{Name: linked.Name}, &node); client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("reading the Machine's Node: %w", err)
	}
	// The projects are not compared, since one may be a number.
	if other, ok := names.ParseProviderID(node.Spec.ProviderID); ok && (other.Name != vm.Name || other.Zone != vm.Zone) {
		machine.Status.NodeRef, err = a.findNode(ctx, machine, false)
	}
	return err
}

// findNode returns the Node that nodelink has matched to a Machine of this name, or nil. Nodes are not cached, so it
// tries the names that a VM's Node usually has. With thorough, it then lists all Nodes.
func (a *actuator) findNode(ctx context.Context, machine *machinev1.Machine, thorough bool) (*corev1.ObjectReference, error) {
	description := machines.IdentifyMachine(machine)
	vm, known := description.OwnProviderID()
	if record := description.OwnRecord(); !known && record != nil && record.State == records.Built {
		vm, known = record.Location(), true
	}
	matches := func(node corev1.Node) bool {
		return node.Annotations[machines.NodeAnnotation] == client.ObjectKeyFromObject(machine).String() &&
			(!known || node.Spec.ProviderID == "" || node.Spec.ProviderID == vm.ProviderID())
	}
	nodeNames := []string{machine.Name}
	if known {
		nodeNames = vm.DNSNames()
	}
	for _, name := range nodeNames {
		var node corev1.Node
		if err := a.uncached.Get(ctx, client.ObjectKey{Name: name}, &node); err != nil && !apierrors.IsNotFound(err) {
			return nil, fmt.Errorf("looking for the Machine's Node: %w", err)
		}
		if matches(node) {
			return referenceTo(&node), nil
		}
	}
	if !thorough {
		return nil, nil
	}
	var all corev1.NodeList
	if err := a.uncached.List(ctx, &all, &client.ListOptions{Raw: &metav1.ListOptions{ResourceVersion: "0"}}); err != nil {
		return nil, fmt.Errorf("looking for the Machine's Node: %w", err)
	}
	if at := slices.IndexFunc(all.Items, matches); at >= 0 {
		return referenceTo(&all.Items[at]), nil
	}
	return nil, nil
}

func referenceTo(node *corev1.Node) *corev1.ObjectReference {
	return &corev1.ObjectReference{Kind: "Node", Name: node.Name, UID: node.UID}
}
