package companions_test

import (
	"fmt"
	"path"
	"testing"

	"github.com/gceactuator/gce-actuator/test/harness"
)

func TestADisksPoliciesAndLabelsChangeInPlace(t *testing.T) {
	p := newProject(t)
	old := p.ready(policyKind, "old", nightly)
	p.ready(policyKind, "spread", "region: us-central1, groupPlacementPolicy: {availabilityDomainCount: 2}")
	machine := p.machine("edited", "nodes", "resource-policies=old")
	p.Run(machine)
	setPolicies := func(list, reason string) {
		p.Edit(machine, func() { machine.Annotations["gce-actuator.dev/resource-policies"] = list })
		p.Await(machine, reason, func() bool { return harness.Condition(machine, "SpecApplied").Reason == reason })
	}

	p.requireWrites(nil, func() { setPolicies("old,spread", "NeedsNewMachine") })
	setPolicies("new", "CompanionNotFound")
	p.EditSpec(machine, func(spec *harness.Spec) { spec.Disks[0].Labels = map[string]string{"team": "a"} })
	p.create(policyKind, "new", nightly)
	p.Eventually("the disk's edits", func() error {
		disk := p.Cloud.Disks(p.ID)[0]
		if len(disk.ResourcePolicies) != 1 || path.Base(disk.ResourcePolicies[0]) != "new" || disk.Labels["team"] != "a" {
			return fmt.Errorf("it has %v and %v", disk.ResourcePolicies, disk.Labels)
		}
		return nil
	})
	setPolicies("new", "UpToDate")
	p.remove(old)
}
