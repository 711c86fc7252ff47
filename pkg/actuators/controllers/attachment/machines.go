package attachment

import (
	"context"
	"net/netip"
	"slices"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gceactuator/gce-actuator/pkg/actuators/model/machines"
	"github.com/gceactuator/gce-actuator/pkg/apis/condition"
	infrav1 "github.com/gceactuator/gce-actuator/pkg/apis/infrastructure/v1alpha1"
	"github.com/gceactuator/gce-actuator/pkg/apis/records"
)

// machineView is what claims and deletions need to know of a machine of either API.
type machineView struct {
	*machines.Description
	// spec is nil if it cannot be decoded.
	spec *infrav1.InstanceSpec
	// ips are those that the status shows of the VM.
	ips []netip.Addr
	// failed is set if the status says that the machine has stopped trying to get a VM.
	failed bool
}

func viewOfMachine(machine *machinev1.Machine) *machineView {
	view := &machineView{Description: machines.DescribeMachine(machine)}
	view.failed = ptr.Deref(machine.Status.Phase, "") == machinev1.PhaseFailed
	if view.Spec != nil {
		view.spec = &view.Spec.InstanceSpec
	}
	for _, address := range machine.Status.Addresses {
		view.addIP(address.Address)
	}
	return view
}

func viewOfGCEMachine(machine *infrav1.GCEMachine) *machineView {
	view := &machineView{Description: machines.IdentifyGCEMachine(machine), spec: &machine.Spec.InstanceSpec}
	if ready := meta.FindStatusCondition(machine.Status.Conditions, condition.InstanceReady); ready != nil {
		reason := condition.Reason(ready.Reason)
		deadEnd := reason == condition.ReasonInvalidSpec || reason == condition.ReasonRequestRefused || condition.GaveUp(ready.Message)
		view.failed = deadEnd && ready.ObservedGeneration == machine.Generation
	}
	for _, address := range machine.Status.Addresses {
		view.addIP(address.Address)
	}
	return view
}

// addIP skips the DNS names that are among a machine's addresses.
func (m *machineView) addIP(address string) {
	if ip, err := netip.ParseAddr(address); err == nil {
		m.ips = append(m.ips, ip)
	}
}

// hasOrIsGettingVM is also true of a machine whose VM has been lost since.
func (m *machineView) hasOrIsGettingVM() bool {
	if m.ProviderID != "" {
		return true
	}
	record := m.OwnRecord()
	return record != nil && record.State != records.Idle
}

// outside reports whether the VM is known to have no IP in the range.
func (m *machineView) outside(prefix netip.Prefix) bool {
	return prefix.IsValid() && len(m.ips) > 0 && !slices.ContainsFunc(m.ips, prefix.Contains)
}

// readMachine returns neither an object nor an error for a claim that names no machine, as one does that was written by
// hand to set an address aside.
func readMachine(ctx context.Context, reader client.Reader, c claimant) (client.Object, error) {
	var machine client.Object
	switch c.Kind {
	case machines.KindMachine:
		machine = &machinev1.Machine{}
	case machines.KindGCEMachine:
		machine = &infrav1.GCEMachine{}
	default:
		return nil, nil
	}
	return machine, reader.Get(ctx, client.ObjectKey{Namespace: c.Namespace, Name: c.Name}, machine, client.UnsafeDisableDeepCopy)
}

// isAbsent returns false when it cannot tell.
func isAbsent(ctx context.Context, reader client.Reader, c claimant) bool {
	_, err := readMachine(ctx, reader, c)
	return apierrors.IsNotFound(err) || meta.IsNoMatchError(err)
}

// looksGone asks only the cache, which may not show a new machine yet.
func (r *Resolver) looksGone(ctx context.Context, c claimant) bool { return isAbsent(ctx, r.client, c) }

func (r *Resolver) isGone(ctx context.Context, c claimant) bool {
	return r.looksGone(ctx, c) && isAbsent(ctx, r.live, c)
}

// findMachine returns nil unless the cache shows the machine.
func (r *Resolver) findMachine(ctx context.Context, c claimant) *machineView {
	machine, _ := readView(ctx, r.client, c)
	return machine
}

func readView(ctx context.Context, reader client.Reader, c claimant) (*machineView, error) {
	object, err := readMachine(ctx, reader, c)
	if err != nil {
		return nil, err
	}
	switch machine := object.(type) {
	case *machinev1.Machine:
		return viewOfMachine(machine), nil
	case *infrav1.GCEMachine:
		return viewOfGCEMachine(machine), nil
	}
	return nil, nil
}

// listMachines returns the machines of both APIs, as far as those can be read, with what they take from their GCECluster.
func (r *Resolver) listMachines(ctx context.Context, namespace string) ([]*machineView, error) {
	var machineList machinev1.MachineList
	var gceMachineList infrav1.GCEMachineList
	for _, list := range []client.ObjectList{&machineList, &gceMachineList} {
		if err := r.client.List(ctx, list, client.InNamespace(namespace), client.UnsafeDisableDeepCopy); err != nil && !unavailable(err) {
			return nil, err
		}
	}
	clusters, err := r.listClusters(ctx, namespace)
	if err != nil {
		return nil, err
	}
	var views []*machineView
	for i := range machineList.Items {
		views = append(views, viewOfMachine(&machineList.Items[i]))
	}
	for i := range gceMachineList.Items {
		machine := &gceMachineList.Items[i]
		view := viewOfGCEMachine(machine)
		place := machines.Placement{Cluster: defaultsOf(machine, clusters), DefaultZone: view.DefaultZone(nil)}
		spec, _ := machines.Resolve(&machine.Spec, place) // A VM still uses its companions after a faulty edit.
		view.spec = &spec.InstanceSpec
		views = append(views, view)
	}
	return views, nil
}
