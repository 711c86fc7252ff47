package e2e

import (
	"testing"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gceactuator/gce-actuator/test/harness"
)

func awaitStatus(p *harness.Project, machine *machinev1.Machine, conditionType string, status corev1.ConditionStatus) {
	p.T.Helper()
	p.Await(machine, conditionType+"="+string(status), func() bool { return harness.Condition(machine, conditionType).Status == status })
}

func TestHooksAndDrainComeBeforeDeletion(t *testing.T) {
	t.Parallel()
	p := env.Project(t)
	machine := p.Machine("hooked")
	hook := []machinev1.LifecycleHook{{Name: "Backup", Owner: "test"}}
	machine.Spec.LifecycleHooks = machinev1.LifecycleHooks{PreDrain: hook, PreTerminate: hook}
	p.Run(machine)
	node := nodeOf(machine)
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: p.Namespace, Name: "workload"},
		Spec:       corev1.PodSpec{NodeName: node.Name, Containers: []corev1.Container{{Name: "main", Image: "none"}}},
	}
	p.Create(pod)

	p.Delete(machine)
	p.AwaitPhase(machine, machinev1.PhaseDeleting)
	awaitStatus(p, machine, "Drainable", corev1.ConditionFalse)
	const reconciles, drainController = "controller_runtime_reconcile_total", "controller=machine-drain-controller"
	drains := p.Metric(reconciles, drainController)
	requireNoFurtherWrites(p, 1, machine)
	p.AwaitMetric(drains+1, reconciles, drainController)
	p.Must(p.Get(pod))
	if pod.DeletionTimestamp != nil {
		t.Error("the pod was evicted in spite of the pre-drain hook")
	}

	p.Edit(machine, func() { machine.Spec.LifecycleHooks.PreDrain = nil })
	p.AwaitGone(pod)
	awaitStatus(p, machine, "Drained", corev1.ConditionTrue)
	p.Must(p.Get(node))
	if !node.Spec.Unschedulable {
		t.Error("the Node was not cordoned")
	}
	requireNoFurtherWrites(p, 1, machine)

	p.Edit(machine, func() { machine.Spec.LifecycleHooks.PreTerminate = nil })
	p.AwaitGone(machine, node)
	p.RequireEmptyCloud()
}

func TestMigrationGate(t *testing.T) {
	t.Parallel()
	p := env.Project(t, "--feature-gates=MachineAPIMigration=true")
	theirs, ours := p.Machine("theirs"), p.Machine("migrating")
	theirs.Spec.AuthoritativeAPI = machinev1.MachineAuthorityClusterAPI
	p.Create(theirs)
	p.Run(ours)
	awaitStatus(p, theirs, "Paused", corev1.ConditionTrue)

	p.EditStatus(ours, func() { ours.Status.AuthoritativeAPI = machinev1.MachineAuthorityMigrating })
	awaitStatus(p, ours, "Paused", corev1.ConditionTrue)
	p.EditSpec(ours, func(spec *harness.Spec) { spec.Tags = []string{"while-paused"} })
	requireNoFurtherWrites(p, 1, ours, theirs)

	p.EditStatus(ours, func() { ours.Status.AuthoritativeAPI = machinev1.MachineAuthorityMachineAPI })
	awaitEqual(p, "the edit", func() []string { return p.VM("migrating").Tags.Items }, []string{"while-paused"})
	requireEqual(t, "VMs", p.VMNames(), []string{"migrating"})
}
