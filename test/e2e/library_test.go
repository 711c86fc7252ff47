package e2e

import (
	"testing"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	corev1 "k8s.io/api/core/v1"

	"github.com/gceactuator/gce-actuator/test/harness"
)

func awaitStatus(p *harness.Project, machine *machinev1.Machine, conditionType string, status corev1.ConditionStatus) {
	p.T.Helper()
	p.Await(machine, conditionType+"="+string(status), func() bool { return harness.Condition(machine, conditionType).Status == status })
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
