package emulator_test

import (
	"testing"

	compute "google.golang.org/api/compute/v1"

	"github.com/gceactuator/gce-actuator/internal/emulator"
)

func TestADisksLabelsNeedItsFingerprint(t *testing.T) {
	withFixture(t, emulator.Config{}, func(f fixture) {
		f.ok(f.insert(newVM("a")))
		request := &compute.ZoneSetLabelsRequest{Labels: map[string]string{"k": "v"}}
		set := func() string { return f.outcome(f.api.Disks.SetLabels(project, zone, "a", request).Do()) }
		f.equal("without a fingerprint", set(), "412 conditionNotMet")
		request.LabelFingerprint = f.cloud.Disks(project)[0].LabelFingerprint
		f.equal("twice with one fingerprint", []string{set(), set()}, "[ok 412 conditionNotMet]")
		f.equal("the labels", f.cloud.Disks(project)[0].Labels, request.Labels)
	})
}

func TestPoliciesAreAttachedToADiskAndDetached(t *testing.T) {
	withFixture(t, emulator.Config{Facts: emulator.Facts{OnePolicyPerDisk: true}}, func(f fixture) {
		f.ok(f.insert(newVM("a")))
		const p, q, spread = "regions/" + region + "/resourcePolicies/p", "regions/" + region + "/resourcePolicies/q",
			"regions/" + region + "/resourcePolicies/spread"
		for _, policy := range []*compute.ResourcePolicy{
			{Name: "p", DiskConsistencyGroupPolicy: &compute.ResourcePolicyDiskConsistencyGroupPolicy{}},
			{Name: "q", DiskConsistencyGroupPolicy: &compute.ResourcePolicyDiskConsistencyGroupPolicy{}},
			{Name: "spread", GroupPlacementPolicy: &compute.ResourcePolicyGroupPlacementPolicy{AvailabilityDomainCount: 2}},
		} {
			f.ok(f.api.ResourcePolicies.Insert(project, region, policy).Do())
		}
		add := func(links ...string) string {
			request := &compute.DisksAddResourcePoliciesRequest{ResourcePolicies: links}
			return f.outcome(f.api.Disks.AddResourcePolicies(project, zone, "a", request).Do())
		}
		remove := func(links ...string) string {
			request := &compute.DisksRemoveResourcePoliciesRequest{ResourcePolicies: links}
			return f.outcome(f.api.Disks.RemoveResourcePolicies(project, zone, "a", request).Do())
		}
		deleteP := func() string { return f.outcome(f.api.ResourcePolicies.Delete(project, region, "p").Do()) }
		f.equal("two at once, and one for VMs", []string{add(p, q), add(spread)}, "[400 invalid 400 invalid]")
		f.equal("one, again, and another", []string{add(p), add(p), add(q)}, "[ok 400 invalid 400 invalid]")
		f.equal("deleting one that is attached", deleteP(), "400 resourceInUseByAnotherResource")
		f.equal("removing twice, and deleting", []string{remove(p), remove(p), deleteP()}, "[ok 400 invalid ok]")
		f.cloud.SetRole(project, []string{"compute.disks.addResourcePolicies"})
		f.equal("without resourcePolicies.use", add(q), "403 forbidden")
	})
}

func TestOnlyAStoppedVMTakesAnotherTypeOrAccount(t *testing.T) {
	withFixture(t, emulator.Config{}, func(f fixture) {
		f.ok(f.insert(newVM("a")))
		resize := func(name string) string {
			request := &compute.InstancesSetMachineTypeRequest{MachineType: "zones/" + zone + "/machineTypes/" + name}
			return f.outcome(f.api.Instances.SetMachineType(project, zone, "a", request).Do())
		}
		setAccount := func() string {
			request := &compute.InstancesSetServiceAccountRequest{Email: "other@example.com"}
			return f.outcome(f.api.Instances.SetServiceAccount(project, zone, "a", request).Do())
		}
		f.equal("running", []string{resize("n2-standard-8"), setAccount()}, "[400 resourceNotReady 400 resourceNotReady]")
		f.ok(f.api.Instances.Stop(project, zone, "a").Do())
		f.equal("stopped", []string{resize("z9-imaginary-4"), resize("n2-standard-8"), setAccount()}, "[400 invalid ok ok]")
		f.equal("the VM", []any{f.cloud.VMs(project)[0].MachineType, f.get("a").ServiceAccounts[0].Email},
			"[n2-standard-8 other@example.com]")
	})
}
