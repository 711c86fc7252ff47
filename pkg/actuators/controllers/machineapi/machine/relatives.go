package machine

import (
	"cmp"
	"context"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gceactuator/gce-actuator/pkg/actuators/model/machines"
)

// nodeCreated returns when the Machine's Node was created, or zero if it has none. A Node that is not linked yet
// is looked for under the Machine's name.
func (a *actuator) nodeCreated(ctx context.Context, machine *machinev1.Machine) (time.Time, error) {
	linked := ptr.Deref(machine.Status.NodeRef, corev1.ObjectReference{}).Name
	var node corev1.Node
	if err := a.uncached.Get(ctx, client.ObjectKey{Name: cmp.Or(linked, machine.Name)}, &node); err != nil {
		return time.Time{}, client.IgnoreNotFound(err)
	}
	if id := node.Spec.ProviderID; id != ptr.Deref(machine.Spec.ProviderID, "") && (linked == "" || id != "") {
		return time.Time{}, nil // This is the Node of another VM, such as an earlier one of the same name.
	}
	return node.CreationTimestamp.Time, nil
}

// setOf returns the MachineSet that the Machine names as its controller, or nil.
func (a *actuator) setOf(ctx context.Context, machine *machinev1.Machine) (*machinev1.MachineSet, error) {
	owner := metav1.GetControllerOfNoCopy(machine)
	if owner == nil || owner.Kind != "MachineSet" {
		return nil, nil
	}
	var set machinev1.MachineSet
	if err := a.client.Get(ctx, client.ObjectKey{Namespace: machine.Namespace, Name: owner.Name}, &set); err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	return &set, nil
}

// setsCredentials returns the name of the credentials Secret in the template of the Machine's set, or "".
func (a *actuator) setsCredentials(ctx context.Context, machine *machinev1.Machine) (string, error) {
	set, err := a.setOf(ctx, machine)
	if set == nil {
		return "", err
	}
	spec := machines.DescribeMachine(&machinev1.Machine{Spec: set.Spec.Template.Spec}).Spec
	if spec != nil && spec.CredentialsSecret != nil {
		return spec.CredentialsSecret.Name, nil
	}
	return "", nil
}
