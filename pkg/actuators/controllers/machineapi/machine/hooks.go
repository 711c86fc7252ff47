package machine

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gceactuator/gce-actuator/pkg/actuators/engine/instance"
	"github.com/gceactuator/gce-actuator/pkg/actuators/model/machines"
	"github.com/gceactuator/gce-actuator/pkg/actuators/model/pool"
	"github.com/gceactuator/gce-actuator/pkg/apis/records"
)

func (a *actuator) forEngine(machine *machinev1.Machine) *instance.Machine {
	name := client.ObjectKeyFromObject(machine)
	hooks := instance.Hooks{ClusterDefaults: a.infrastructure.defaults}
	// Wake outlives the reconcile, so it must not hold on to the Machine.
	hooks.Wake = func() { a.queue.wake(name, routinePriority) }
	hooks.Save = func(ctx context.Context, record string) error {
		return a.patchLocked(ctx, machine, func(next *machinev1.Machine) {
			metav1.SetMetaDataAnnotation(&next.ObjectMeta, records.Annotation, record)
		})
	}
	hooks.DeleteMachine = func(ctx context.Context, why string) error { return a.deleteBeforeEnd(ctx, machine, why) }
	hooks.Announce = func(reason, message string) { a.events.Event(machine, corev1.EventTypeNormal, reason, message) }
	hooks.Claimed = func(ctx context.Context, providerID string) (bool, error) {
		var holders machinev1.MachineList
		err := a.client.List(ctx, &holders, client.MatchingFields{providerIDIndex: providerID})
		return slices.ContainsFunc(holders.Items, func(other machinev1.Machine) bool {
			return client.ObjectKeyFromObject(&other) != name && !machines.IdentifyMachine(&other).CopiedProviderID()
		}), err
	}
	hooks.NodeCreated = func(ctx context.Context) (time.Time, error) { return a.nodeCreated(ctx, machine) }
	hooks.MayDelete = func(ctx context.Context) (bool, error) { return a.confirmDrained(ctx, machine) }
	hooks.OwnersCredentials = func(ctx context.Context) (string, error) { return a.setsCredentials(ctx, machine) }
	hooks.Autoscaled = func(ctx context.Context) (bool, error) { return a.autoscaled(ctx, machine) }
	return &instance.Machine{Description: describe(machine), Hooks: hooks}
}

// autoscaled reports whether the Machine is one of the replicas above its MachineSet's minimum. Only those may
// fail fast: the autoscaler removes no others, and a MachineSet does not replace a failed Machine.
func (a *actuator) autoscaled(ctx context.Context, machine *machinev1.Machine) (bool, error) {
	set, err := a.setOf(ctx, machine)
	if set == nil {
		return false, err
	}
	minimum, err := strconv.Atoi(set.Annotations[pool.MinSizeAnnotation])
	surplus := int(ptr.Deref(set.Spec.Replicas, 1)) - minimum
	if err != nil || surplus <= 0 || minimum <= 0 {
		return err == nil && surplus > 0, nil
	}
	var all machinev1.MachineList
	if err := a.client.List(ctx, &all, client.InNamespace(machine.Namespace), client.UnsafeDisableDeepCopy); err != nil {
		return false, err
	}
	for i := range all.Items {
		sibling := &all.Items[i]
		if its := metav1.GetControllerOfNoCopy(sibling); its != nil && its.Name == set.Name && givesUpBefore(sibling, machine) {
			surplus--
		}
	}
	return surplus > 0, nil
}

// givesUpBefore orders the Machines that have no VM: those that have failed, then the youngest.
func givesUpBefore(sibling, machine *machinev1.Machine) bool {
	if sibling.DeletionTimestamp != nil || provisioned(sibling) || sibling.Name == machine.Name {
		return false
	}
	return failed(sibling) ||
		cmp.Or(sibling.CreationTimestamp.Compare(machine.CreationTimestamp.Time), cmp.Compare(sibling.Name, machine.Name)) > 0
}
