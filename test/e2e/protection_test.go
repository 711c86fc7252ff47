package e2e

import (
	"testing"

	"github.com/gceactuator/gce-actuator/test/harness"
)

func TestProtectionLiftedFromOutsideIsReportedAndCanBePutBack(t *testing.T) {
	t.Parallel()
	p := env.Project(t)
	machine := p.Machine("guarded", func(spec *harness.Spec) { spec.DeletionProtection = true })
	awaitApplied := func(reason string) {
		p.Await(machine, reason, func() bool { return harness.Condition(machine, "SpecApplied").Reason == reason })
	}
	p.Run(machine)
	_, err := p.Compute().Instances.SetDeletionProtection(p.ID, harness.Zone, machine.Name).DeletionProtection(false).Do()
	p.Must(err)
	awaitApplied("ProtectionLifted")

	p.EditSpec(machine, func(spec *harness.Spec) { spec.DeletionProtection = false })
	awaitApplied("UpToDate")
	p.EditSpec(machine, func(spec *harness.Spec) { spec.DeletionProtection = true })
	p.Await(machine, "protection", func() bool { return p.VM(machine.Name).DeletionProtection })
	awaitApplied("UpToDate")
}
