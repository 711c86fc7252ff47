package companion

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	computev1 "github.com/gceactuator/gce-actuator/pkg/apis/compute/v1beta1"
	"github.com/gceactuator/gce-actuator/pkg/apis/gcpprovider"
	infrav1 "github.com/gceactuator/gce-actuator/pkg/apis/infrastructure/v1alpha1"
	"github.com/gceactuator/gce-actuator/pkg/apis/records"
)

const subnetworkIndex = "companion.subnetwork"

// usage knows which other objects depend on a companion.
type usage struct {
	cached   client.Reader
	resolver *Resolver
}

// referredSubnetwork returns the namespace/name of the ComputeSubnetwork that an address names.
func referredSubnetwork(o client.Object) []string {
	ref := o.(*computev1.ComputeAddress).Spec.SubnetworkRef
	if ref == nil || ref.Name == "" {
		return nil
	}
	return []string{cmp.Or(ref.Namespace, o.GetNamespace()) + "/" + ref.Name}
}

func (u usage) addressesIn(ctx context.Context, subnetwork client.Object) ([]computev1.ComputeAddress, error) {
	var addresses computev1.ComputeAddressList
	err := u.cached.List(ctx, &addresses, client.MatchingFields{subnetworkIndex: client.ObjectKeyFromObject(subnetwork).String()}, client.UnsafeDisableDeepCopy)
	return addresses.Items, err
}

// users names the objects that must go before o may.
func (u usage) users(ctx context.Context, o client.Object) ([]string, error) {
	switch o := o.(type) {
	case *computev1.ComputeAddress:
		if holder, claimed := claimOf(o); claimed && !u.resolver.isGone(ctx, holder) {
			return []string{holder.Kind + " " + holder.Name}, nil
		}
	case *computev1.ComputeResourcePolicy:
		return u.machines(ctx, o.Namespace, func(wants machineWants) bool { return slices.Contains(wants.policies, o.Name) })
	case *computev1.ComputeSubnetwork:
		users, err := u.machines(ctx, o.Namespace, func(wants machineWants) bool {
			return slices.ContainsFunc(wants.interfaces, func(nic infrav1.NetworkInterface) bool {
				return nic.Subnetwork == o.Name && !inOtherProject(o, nic.ProjectID)
			})
		})
		if err != nil {
			return nil, err
		}
		addresses, err := u.addressesIn(ctx, o)
		for _, address := range addresses {
			if recordOf(&address) != nil {
				users = append(users, "ComputeAddress "+client.ObjectKeyFromObject(&address).String())
			}
		}
		return users, err
	}
	return nil, nil
}

// expectsChange reports whether an address is about to gain or lose its VM.
func (u usage) expectsChange(ctx context.Context, o client.Object) bool {
	address, isAddress := o.(*computev1.ComputeAddress)
	if !isAddress {
		return false
	}
	holder, claimed := claimOf(address)
	return claimed && u.resolver.looksGone(ctx, holder) == usedBy(address, holder.Name)
}

type machineWants struct {
	interfaces []infrav1.NetworkInterface
	policies   []string
}

// machines names the machines that match and have a VM, or are getting one. One that only waits
// does not count, or it and the companion would wait for each other.
func (u usage) machines(ctx context.Context, namespace string, matches func(machineWants) bool) ([]string, error) {
	var names []string
	started := func(o client.Object, providerID string) bool {
		var vm struct{ State string } // It is empty between attempts.
		return providerID != "" || json.Unmarshal([]byte(o.GetAnnotations()[records.Annotation]), &vm) == nil && vm.State != ""
	}

	var machines machinev1.MachineList
	if err := u.resolver.client.List(ctx, &machines, client.InNamespace(namespace), client.UnsafeDisableDeepCopy); err != nil && !unavailable(err) {
		return nil, err
	}
	for _, machine := range machines.Items {
		if !started(&machine, *cmp.Or(machine.Spec.ProviderID, new(""))) {
			continue
		}
		var spec struct{ NetworkInterfaces []infrav1.NetworkInterface }
		if value := machine.Spec.ProviderSpec.Value; value != nil {
			_ = json.Unmarshal(value.Raw, &spec) // Google still refuses to delete what a broken spec's VM uses.
		}
		options := gcpprovider.FromAnnotations(machine.Annotations)
		if matches(machineWants{spec.NetworkInterfaces, options.ResourcePolicies}) {
			names = append(names, machineKind+" "+machine.Name)
		}
	}

	var gceMachines infrav1.GCEMachineList
	if err := u.resolver.client.List(ctx, &gceMachines, client.InNamespace(namespace), client.UnsafeDisableDeepCopy); err != nil && !unavailable(err) {
		return nil, err
	}
	for _, machine := range gceMachines.Items {
		if started(&machine, machine.Spec.ProviderID) && matches(machineWants{machine.Spec.NetworkInterfaces, machine.Spec.ResourcePolicies}) {
			names = append(names, gceMachineKind+" "+machine.Name)
		}
	}
	return names, nil
}
