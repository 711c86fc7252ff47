package machine_test

import (
	"strings"
	"testing"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/metrics"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/gceactuator/gce-actuator/internal/emulator"
	"github.com/gceactuator/gce-actuator/pkg/apis/condition"
)

// The numbers in the comments are those of the facts in library.go.

var invalidSpec = strings.Replace(spec, `"boot": true`, `"boot": false`, 1)

// Fact 1. The drain controller may have looked just before a new Machine of that name appeared.
func TestOnlyTheMachineControllerForgetsAMachine(t *testing.T) {
	withFixture(t, func(f *fixture) {
		f.createProvisioned()
		f.afterGet = func(client.Object) error { return apierrors.NewNotFound(machinev1.Resource("machines"), ash.Name) }
		f.reconcile(f.drain)
		if !f.polled() {
			f.Error("the drain controller stopped the watch of the VM")
		}
		f.reconcile(f.machines)
		if f.polled() {
			f.Error("the VM of a Machine that is gone is still watched")
		}
	})
}

// Fact 1.
func TestAMachineThatIsHandedOverDuringAReconcileIsForgotten(t *testing.T) {
	withFixture(t, func(f *fixture) {
		f.createProvisioned()
		informer, err := f.informers.FakeInformerFor(f.Context(), &machinev1.Machine{})
		f.must(err)
		f.afterGet = func(read client.Object) error {
			f.afterGet = nil
			f.editStatus(func(status *machinev1.MachineStatus) { status.AuthoritativeAPI = machinev1.MachineAuthorityMigrating })
			informer.Update(read, f.machine())
			return nil
		}
		f.run(2 * time.Second)
		if f.polled() {
			f.Error("the VM is still watched")
		}
	})
}

// Facts 2 and 7.
func TestTheEnginesStatusIsPublishedWithOnePatch(t *testing.T) {
	withFixture(t, func(f *fixture) {
		fault := f.google.Inject(emulator.Stockout(emulator.Match{}))
		f.create(spec)
		f.run(20 * time.Second)
		f.require(machinev1.PhaseProvisioning, condition.ReasonStockout)
		if wait := f.reconcile(f.machines).RequeueAfter; wait != 30*time.Second {
			f.Errorf("the library waits for %v", wait)
		}

		f.google.Clear(fault)
		f.statusPatches = 0
		f.run(time.Minute)
		f.require(machinev1.PhaseProvisioned, condition.ReasonRunning)
		if f.statusPatches != 1 {
			f.Errorf("got %d patches of the status", f.statusPatches)
		}
	})
}

// Fact 3.
func TestAMachineFailsOnlyOnProofAndIsThenNotPolled(t *testing.T) {
	withFixture(t, func(f *fixture) {
		f.createProvisioned()
		fault := f.google.Inject(emulator.Outage(emulator.Match{}))
		f.run(2 * time.Minute)
		f.require(machinev1.PhaseProvisioned, condition.ReasonCloudUnavailable)

		f.google.Clear(fault)
		f.must(f.google.StopVM(project, zone, ash.Name))
		f.run(time.Minute)
		f.require(machinev1.PhaseFailed, condition.ReasonPreempted)
		f.must(f.google.DeleteVM(project, zone, ash.Name))
		if f.polled() {
			f.Error("the VM of a failed Machine is still polled")
		}
	})
}

// Facts 4 and 6.
func TestTheFinalizerAndTheNodeStayUntilTheVMIsGone(t *testing.T) {
	withFixture(t, func(f *fixture) {
		f.createProvisioned()
		node := linkNode(f)
		f.afterGet = func(object client.Object) error {
			if _, isNode := object.(*corev1.Node); isNode {
				f.Error("a Node was read, which would start a cache of them all")
			}
			return nil
		}
		f.must(f.kube.Delete(f.Context(), f.machine()))
		f.run(5 * time.Second)
		if !f.exists(ash, &machinev1.Machine{}) || !f.exists(node, &corev1.Node{}) {
			f.Error("the Machine or its Node went before the VM")
		}
		f.run(20 * time.Second)
		if f.exists(ash, &machinev1.Machine{}) || f.exists(node, &corev1.Node{}) || len(f.google.VMs(project)) > 0 {
			f.Error("the Machine, its Node or its VM is left")
		}
	})
}

func linkNode(f *fixture) client.ObjectKey {
	f.must(f.kube.Create(f.Context(), &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "ash"}}))
	f.editStatus(func(status *machinev1.MachineStatus) { status.NodeRef = &corev1.ObjectReference{Name: "ash"} })
	return client.ObjectKey{Name: "ash"}
}

// Fact 5.
func TestAnIdleReconcileWritesNothing(t *testing.T) {
	withFixture(t, func(f *fixture) {
		f.createProvisioned()
		f.statusPatches = 0
		f.run(5 * time.Second)
		if f.statusPatches > 0 {
			f.Errorf("got %d patches of the status", f.statusPatches)
		}
	})
}

// Fact 5.
func TestAStaleReconcileDoesNotFailAnEditedMachine(t *testing.T) {
	withFixture(t, func(f *fixture) {
		f.create(invalidSpec)
		// These set the authority, the finalizer and the phase. The next would fail the Machine.
		f.run(3 * time.Second)
		f.require(machinev1.PhaseProvisioning, condition.ReasonInvalidSpec)
		f.afterGet = func(client.Object) error {
			f.afterGet = nil
			edited := f.machine()
			edited.Spec.ProviderSpec.Value.Raw = []byte(spec)
			return f.kube.Update(f.Context(), edited)
		}
		if _, err := f.machines.Reconcile(f.Context(), reconcile.Request{NamespacedName: ash}); !apierrors.IsConflict(err) {
			f.Errorf("got %v, want a conflict", err)
		}
		f.run(20 * time.Second)
		f.require(machinev1.PhaseProvisioned, condition.ReasonRunning)
	})
}

// Fact 6.
func TestDeletingACopyLeavesTheOriginalsNode(t *testing.T) {
	withFixture(t, func(f *fixture) {
		f.create(spec)
		copied := f.machine()
		copied.Annotations, copied.Finalizers = nil, []string{machinev1.MachineFinalizer}
		copied.Spec.ProviderID = new("gce://" + project + "/" + zone + "/original")
		f.must(f.kube.Update(f.Context(), copied))
		node := linkNode(f)
		f.must(f.kube.Delete(f.Context(), copied))
		f.run(10 * time.Second)
		if f.exists(ash, &machinev1.Machine{}) || !f.exists(node, &corev1.Node{}) {
			f.Error("the copy is left, or the original's Node is gone")
		}
	})
}

// Facts 3 and 8.
func TestTheFailureCountersOfAMachineGoWithIt(t *testing.T) {
	withFixture(t, func(f *fixture) {
		counted := func() bool {
			families, err := metrics.Registry.Gather()
			f.must(err)
			for _, family := range families {
				if family.GetName() == "mapi_instance_create_failed" {
					return true
				}
			}
			return false
		}
		f.create(invalidSpec)
		f.run(10 * time.Second)
		f.require(machinev1.PhaseFailed, condition.ReasonInvalidSpec)
		if !counted() {
			f.Error("the failure was not counted")
		}
		f.must(f.kube.Delete(f.Context(), f.machine()))
		f.run(10 * time.Second)
		if counted() {
			f.Error("the counter outlives its Machine")
		}
	})
}

// Fact 11.
func TestAPhaseIsTimedOnlyWhenItHasBeenWritten(t *testing.T) {
	withFixture(t, func(f *fixture) {
		f.createProvisioned()
		before := f.transitionsTo(machinev1.PhaseRunning)
		linkNode(f)
		f.afterGet = func(client.Object) error {
			f.afterGet = nil
			touched := f.machine()
			touched.Labels["touched"] = "yes"
			return f.kube.Update(f.Context(), touched)
		}
		f.reconcile(f.machines)
		f.require(machinev1.PhaseProvisioned, condition.ReasonRunning)
		f.run(5 * time.Second)
		f.require(machinev1.PhaseRunning, condition.ReasonRunning)
		if got := f.transitionsTo(machinev1.PhaseRunning) - before; got != 1 {
			f.Errorf("got %d transitions to Running", got)
		}
	})
}

func (f *fixture) transitionsTo(phase string) (count uint64) {
	families, err := metrics.Registry.Gather()
	f.must(err)
	for _, family := range families {
		for _, series := range family.GetMetric() {
			if family.GetName() == "mapi_machine_phase_transition_seconds" && series.GetLabel()[0].GetValue() == phase {
				count += series.GetHistogram().GetSampleCount()
			}
		}
	}
	return count
}
