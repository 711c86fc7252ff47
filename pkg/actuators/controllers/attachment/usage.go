package attachment

import (
	"context"
	"slices"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gceactuator/gce-actuator/pkg/actuators/model/kinds"
	"github.com/gceactuator/gce-actuator/pkg/actuators/model/machines"
	computev1 "github.com/gceactuator/gce-actuator/pkg/apis/compute/v1beta1"
	infrav1 "github.com/gceactuator/gce-actuator/pkg/apis/infrastructure/v1alpha1"
	"github.com/gceactuator/gce-actuator/pkg/apis/records"
)

// Users names the machines that must go before the companion may.
func (r *Resolver) Users(ctx context.Context, o kinds.Object) ([]string, error) {
	switch o := o.(type) {
	case *computev1.ComputeAddress:
		if holder, claimed := claimOf(o); claimed && !r.isGone(ctx, holder) {
			return []string{holder.Kind + " " + holder.Name}, nil
		}
	case *computev1.ComputeResourcePolicy:
		return r.machinesUsing(ctx, o.Namespace, func(spec *infrav1.InstanceSpec) bool {
			return slices.Contains(spec.ResourcePolicies, o.Name)
		})
	case *computev1.ComputeSubnetwork:
		return r.machinesUsing(ctx, o.Namespace, func(spec *infrav1.InstanceSpec) bool {
			return slices.ContainsFunc(spec.NetworkInterfaces, func(nic infrav1.NetworkInterface) bool {
				return nic.Subnetwork == o.Name && !inOtherProject(o, nic.ProjectID)
			})
		})
	}
	return nil, nil
}

// ExpectsChange reports whether an address is about to gain or lose its VM.
func (r *Resolver) ExpectsChange(ctx context.Context, o kinds.Object) bool {
	address, isAddress := o.(*computev1.ComputeAddress)
	if !isAddress {
		return false
	}
	holder, claimed := claimOf(address)
	return claimed && r.looksGone(ctx, holder) == usedBy(address, holder.Name)
}

// OnDeleted registers a function to call for each machine that is deleted. The Resolver must come from AddResolver.
func (r *Resolver) OnDeleted(notify func(namespace, claim string)) {
	r.watcher.Listen(func(o client.Object, deleted bool) {
		if machine, isMachine := claimantOf(o); deleted && isMachine {
			notify(machine.Namespace, machine.String())
		}
	})
}

// machinesUsing names the machines whose spec matches, and that have a VM or are getting one. A machine that only waits
// does not count, or it and the companion would wait for each other.
func (r *Resolver) machinesUsing(ctx context.Context, namespace string, matches func(*infrav1.InstanceSpec) bool) ([]string, error) {
	var machineList machinev1.MachineList
	var gceMachineList infrav1.GCEMachineList
	for _, list := range []client.ObjectList{&machineList, &gceMachineList} {
		if err := r.client.List(ctx, list, client.InNamespace(namespace), client.UnsafeDisableDeepCopy); err != nil && !unavailable(err) {
			return nil, err
		}
	}
	var users []string
	for _, machine := range machineList.Items {
		// If a spec cannot be decoded, Google still refuses to delete what its VM uses.
		if d := machines.DescribeMachine(&machine); d.Spec != nil && matches(&d.Spec.InstanceSpec) && hasStarted(d) {
			users = append(users, d.Kind+" "+d.Name)
		}
	}
	for _, machine := range gceMachineList.Items {
		if d := machines.IdentifyGCEMachine(&machine); matches(&machine.Spec.InstanceSpec) && hasStarted(d) {
			users = append(users, d.Kind+" "+d.Name)
		}
	}
	return users, nil
}

func hasStarted(machine *machines.Description) bool {
	if machine.ProviderID != "" {
		return true
	}
	record := machine.OwnRecord()
	return record != nil && record.State != records.Idle
}
