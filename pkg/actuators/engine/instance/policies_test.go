package instance_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"google.golang.org/api/compute/v1"

	"github.com/gceactuator/gce-actuator/internal/emulator"
	"github.com/gceactuator/gce-actuator/pkg/actuators/model/drift"
	"github.com/gceactuator/gce-actuator/pkg/apis/condition"
	"github.com/gceactuator/gce-actuator/pkg/apis/gcpprovider"
	infrav1 "github.com/gceactuator/gce-actuator/pkg/apis/infrastructure/v1alpha1"
	"github.com/gceactuator/gce-actuator/pkg/apis/records"
	"github.com/gceactuator/gce-actuator/pkg/cloud/names"
)

// createWithPolicies returns a running machine with two disks and a local SSD. Only the policy spread is for VMs.
func (f *fixture) createWithPolicies(policies ...string) *machine {
	f.Helper()
	schedule := &compute.ResourcePolicySnapshotSchedulePolicy{Schedule: &compute.ResourcePolicySnapshotSchedulePolicySchedule{
		DailySchedule: &compute.ResourcePolicyDailyCycle{DaysInCycle: 1, StartTime: "04:00"},
	}}
	for _, policy := range []*compute.ResourcePolicy{
		{Name: "nightly", SnapshotSchedulePolicy: schedule}, {Name: "other", SnapshotSchedulePolicy: schedule},
		{Name: "theirs", SnapshotSchedulePolicy: schedule},
		{Name: "spread", GroupPlacementPolicy: &compute.ResourcePolicyGroupPlacementPolicy{AvailabilityDomainCount: 2}},
	} {
		_, err := f.google.CreateForeignPolicy(project, "us-central1", policy)
		f.must(err)
	}
	m := f.create("ash")
	m.Spec.MachineType, m.Spec.ResourcePolicies = "n2-standard-4", policies
	m.Spec.Disks = append(m.Spec.Disks, infrav1.Disk{AutoDelete: true, Type: "pd-ssd"}, infrav1.Disk{Type: gcpprovider.LocalSSD})
	f.run(time.Minute)
	m.requireApplied(condition.ReasonUpToDate)
	return m
}

func (m *machine) setPolicies(policies ...string) {
	m.edit(func(spec *gcpprovider.Spec) { spec.ResourcePolicies = policies })
}

// disk returns the VM's disk in that position.
func (f *fixture) disk(index int) *compute.Disk {
	disks, link := f.google.Disks(project), f.vm().Disks[index].Source
	return disks[slices.IndexFunc(disks, func(disk *compute.Disk) bool { return disk.SelfLink == link })]
}

func (f *fixture) requirePolicies(want string) {
	f.Helper()
	var got [2][]string
	for i := range got {
		for _, link := range f.disk(i).ResourcePolicies {
			got[i] = append(got[i], names.LastSegment(link))
		}
	}
	if fmt.Sprint(got) != want {
		f.Fatalf("the disks have the policies %v, want %s", got, want)
	}
}

func (m *machine) record() *records.Instance {
	record, err := records.ParseInstance(m.Record)
	m.fixture.must(err)
	return record
}

// forgetEntries restarts the controller with a record that has only hashes, as the last release wrote it.
func (m *machine) forgetEntries() {
	m.fixture.engine.Suspend(m.Key)
	record := m.record()
	record.Managed = records.Managed{}
	m.Record = record.Encode()
}

func (m *machine) requireReplacement(want bool) {
	m.fixture.Helper()
	if m.record().NeedsReplacement(drift.ResourcePolicies, drift.FieldHashes(m.Spec)[drift.ResourcePolicies]) != want {
		m.fixture.Fatalf("NeedsReplacement is %t in %s", !want, m.Record)
	}
}

func TestASnapshotScheduleIsSwappedOnEveryDisk(t *testing.T) {
	withFacts(t, emulator.Facts{OnePolicyPerDisk: true}, func(f *fixture) {
		m := f.createWithPolicies("nightly", "spread")
		m.setPolicies("other", "spread")
		m.requireApplied(condition.ReasonUpToDate)
		f.requirePolicies("[[other] [other]]")
	})
}

func TestOnlyOurOwnPoliciesAreDetached(t *testing.T) {
	withFixture(t, func(f *fixture) {
		m := f.createWithPolicies("nightly")
		m.forgetEntries()
		m.setPolicies("nightly")
		theirs := &compute.DisksAddResourcePoliciesRequest{ResourcePolicies: []string{"regions/us-central1/resourcePolicies/theirs"}}
		_, err := f.google.Compute(f.T).Disks.AddResourcePolicies(project, zone, f.disk(1).Name, theirs).Do()
		f.must(err)
		m.setPolicies()
		m.requireApplied(condition.ReasonUpToDate)
		f.requirePolicies("[[] [theirs]]")
	})
}

func TestAnEditOfTheVMsOwnPolicyNeedsANewMachine(t *testing.T) {
	for _, c := range [][2][]string{{{"nightly"}, {"other", "spread"}}, {{"spread"}, nil}} {
		withFixture(t, func(f *fixture) {
			m := f.createWithPolicies(c[0]...)
			m.setPolicies(c[1]...)
			m.requireApplied(condition.ReasonNeedsNewMachine, "resource-policies")
			m.requireReplacement(true)
			m.setPolicies(c[0]...)
			m.requireApplied(condition.ReasonUpToDate)
			m.requireReplacement(false)
			f.requireWrites()
		})
	}
}

func TestPoliciesThatWereNeverListedAreNotGuessed(t *testing.T) {
	withFixture(t, func(f *fixture) {
		m := f.createWithPolicies("spread")
		m.forgetEntries()
		m.setPolicies("nightly")
		m.requireReplacement(true)
		f.requireWrites()
	})
}

func TestAnEditOfPoliciesNamesWhatItWaitsForAndHoldsUpNothingElse(t *testing.T) {
	withFixture(t, func(f *fixture) {
		m := f.createWithPolicies("nightly")
		f.google.SetRole(project, append(emulator.StockRole(), "compute.disks.get"))
		m.edit(func(spec *gcpprovider.Spec) { spec.ResourcePolicies, spec.Tags = []string{"missing"}, []string{"db"} })
		m.requireApplied(condition.ReasonCompanionNotFound)
		m.requireReplacement(false)
		m.setPolicies()
		m.requireApplied(condition.ReasonPermissionDenied, "compute.disks.removeResourcePolicies")
		f.requireWrites("instances.setTags")
		f.google.SetRole(project, nil)
		f.run(2 * time.Minute)
		f.requirePolicies("[[] []]")
	})
}

func TestADisksLabelsChangeInPlaceAndOthersStay(t *testing.T) {
	withFixture(t, func(f *fixture) {
		m := f.createWithPolicies()
		m.edit(func(spec *gcpprovider.Spec) {
			spec.Disks[1].Labels, spec.Disks[2].Labels = map[string]string{"changed": "old", "dropped": "x"}, map[string]string{"a": "b"}
		})
		m.forgetEntries()
		m.edit(func(*gcpprovider.Spec) {})
		data := f.disk(1)
		data.Labels["theirs"] = "x"
		request := &compute.ZoneSetLabelsRequest{Labels: data.Labels, LabelFingerprint: data.LabelFingerprint}
		_, err := f.google.Compute(f.T).Disks.SetLabels(project, zone, data.Name, request).Do()
		f.must(err)

		f.google.SetRole(project, emulator.StockRole())
		m.edit(func(spec *gcpprovider.Spec) { spec.Disks[1].Labels = map[string]string{"changed": "new"} })
		m.requireApplied(condition.ReasonPermissionDenied, "disks[1].labels", "compute.disks.get")
		f.google.SetRole(project, append(emulator.StockRole(), "compute.disks.get"))
		f.run(2 * time.Minute)
		m.requireApplied(condition.ReasonUpToDate)
		want := "map[changed:new gce-actuator-owner:" + m.record().Token + " kubernetes-io-cluster-c:owned theirs:x]"
		if got := fmt.Sprint(f.disk(1).Labels); got != want || len(f.disk(0).Labels) != 2 {
			f.Errorf("the data disk has %s, want %s; the boot disk has %v", got, want, f.disk(0).Labels)
		}
	})
}

func TestADiskEditThatTheStockRoleRefusesCanBeUndone(t *testing.T) {
	for name, edit := range map[string]func(spec *gcpprovider.Spec, value string){
		"labels":   func(spec *gcpprovider.Spec, value string) { spec.Disks[1].Labels = map[string]string{"backup": value} },
		"policies": func(spec *gcpprovider.Spec, value string) { spec.ResourcePolicies = []string{value} },
	} {
		t.Run(name, func(t *testing.T) {
			withFixture(t, func(f *fixture) {
				m := f.createWithPolicies()
				m.edit(func(spec *gcpprovider.Spec) { edit(spec, "nightly") })
				f.google.SetRole(project, emulator.StockRole())
				m.edit(func(spec *gcpprovider.Spec) { edit(spec, "other") })
				f.run(5 * time.Minute)
				m.requireApplied(condition.ReasonPermissionDenied, "compute.disks.get")
				m.edit(func(spec *gcpprovider.Spec) { edit(spec, "nightly") })
				m.requireApplied(condition.ReasonUpToDate)
			})
		})
	}
}
