package instance_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/api/compute/v1"

	"github.com/gceactuator/gce-actuator/internal/emulator"
	"github.com/gceactuator/gce-actuator/pkg/actuators/engine/instance"
	"github.com/gceactuator/gce-actuator/pkg/apis/condition"
	"github.com/gceactuator/gce-actuator/pkg/apis/gcpprovider"
	infrav1 "github.com/gceactuator/gce-actuator/pkg/apis/infrastructure/v1alpha1"
	"github.com/gceactuator/gce-actuator/pkg/cloud/names"
)

// createDatabase returns a running machine with a boot disk of 50 GB, and a data disk of 100 GB and 4000 IOPS.
func (f *fixture) createDatabase() *machine {
	f.Helper()
	m := f.create("ash")
	m.Spec.MachineType = "n4-standard-8"
	m.Spec.Disks = []infrav1.Disk{
		{Boot: true, AutoDelete: true, Image: "os", Type: "hyperdisk-balanced", SizeGB: 50},
		{AutoDelete: true, Type: "hyperdisk-balanced", SizeGB: 100, ProvisionedIOPS: 4000, ProvisionedThroughput: 200},
	}
	f.run(time.Minute)
	m.requireApplied(condition.ReasonUpToDate)
	return m
}

func (m *machine) edit(change func(*gcpprovider.Spec)) {
	m.Spec = m.Spec.DeepCopy()
	change(m.Spec)
	m.wake()
	m.fixture.run(time.Minute)
}

func (m *machine) requireApplied(reason condition.Reason, parts ...string) {
	m.fixture.Helper()
	at := slices.IndexFunc(m.status.Conditions, func(c condition.Condition) bool { return c.Type == condition.SpecApplied })
	if at < 0 || m.status.Conditions[at].Reason != reason ||
		slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(m.status.Conditions[at].Message, part) }) {
		m.fixture.Fatalf("got %+v, error %v; want SpecApplied to be %s with %q", m.status.Conditions, m.err, reason, parts)
	}
}

// requireDisks checks the size of the boot disk, and the size, IOPS and throughput of the data disk.
func (f *fixture) requireDisks(want string) {
	f.Helper()
	disks := f.google.Disks(project)
	slices.SortFunc(disks, func(a, b *compute.Disk) int { return strings.Compare(a.Name, b.Name) })
	data := disks[1]
	if got := fmt.Sprint(disks[0].SizeGb, data.SizeGb, data.ProvisionedIops, data.ProvisionedThroughput); got != want {
		f.Fatalf("the disks have %s, want %s", got, want)
	}
}

func TestADiskGrowsAndNeverShrinks(t *testing.T) {
	withFixture(t, func(f *fixture) {
		m := f.createDatabase()
		m.edit(func(spec *gcpprovider.Spec) { spec.Disks[0].SizeGB, spec.Disks[1].SizeGB = 80, 90 })
		f.requireDisks("80 100 4000 200")
		m.requireApplied(condition.ReasonNeedsNewMachine, "disks[1].sizeGb (the disk has 100 GB, which cannot become 90")

		f.engine.Suspend(m.Key)
		m.edit(func(*gcpprovider.Spec) {})
		m.requireApplied(condition.ReasonNeedsNewMachine, "disks[1].sizeGb (the disk has 100 GB")
		m.edit(func(spec *gcpprovider.Spec) { spec.Disks[1].SizeGB = 100 })
		m.requireApplied(condition.ReasonUpToDate)
		if resizes := f.writes("disks.resize"); resizes != 1 {
			f.Errorf("%d resizes", resizes)
		}
	})
}

func TestNoDiskGrowsWhileTheListOfDisksIsEdited(t *testing.T) {
	withFixture(t, func(f *fixture) {
		m := f.createDatabase()
		m.edit(func(spec *gcpprovider.Spec) { spec.Disks = slices.Insert(spec.Disks, 1, infrav1.Disk{SizeGB: 9000}) })
		m.requireApplied(condition.ReasonNeedsNewMachine, "Edits to disks cannot")
		f.requireDisks("50 100 4000 200")
	})
}

func TestADiskIsRetunedInOneUpdateAndWaitsForTheNext(t *testing.T) {
	withFixture(t, func(f *fixture) {
		m := f.createDatabase()
		m.edit(func(spec *gcpprovider.Spec) {
			// So many IOPS need the larger size.
			spec.Disks[1].SizeGB, spec.Disks[1].ProvisionedIOPS, spec.Disks[1].ProvisionedThroughput = 200, 60000, 400
		})
		m.requireApplied(condition.ReasonUpToDate)
		f.requireDisks("50 200 60000 400")

		m.edit(func(spec *gcpprovider.Spec) {
			spec.Disks[1].ProvisionedIOPS, spec.Labels = 8000, map[string]string{"team": "a"}
		})
		m.requireApplied(condition.ReasonResourceBusy, "disks[1].provisionedIops", "four to six hours")
		if labels := f.google.Instance(project, zone, "ash").Labels; labels["team"] != "a" {
			f.Errorf("the label waits too: %v", labels)
		}
		m.edit(func(spec *gcpprovider.Spec) { spec.Disks[0].SizeGB = 40 })
		m.requireApplied(condition.ReasonResourceBusy, "which cannot become 40")
		m.edit(func(spec *gcpprovider.Spec) { spec.Disks[0].SizeGB = 50 })
		f.run(4*time.Hour + 10*time.Minute)
		m.requireApplied(condition.ReasonUpToDate)
		f.requireDisks("50 200 8000 400")
		if updates := f.google.Calls(project)["disks.update"]; updates > 45 {
			f.Errorf("%d updates were tried in four hours", updates)
		}
	})
}

func TestAnEditOfOneDiskLeavesTheOthersAlone(t *testing.T) {
	withFixture(t, func(f *fixture) {
		m := f.createDatabase()
		data := names.LastSegment(f.google.Instance(project, zone, "ash").Disks[1].Source)
		byHand := &compute.Disk{ProvisionedIops: 9000}
		_, err := f.google.Compute(f.T).Disks.Update(project, zone, data, byHand).Paths("provisionedIops").Do()
		f.must(err)
		f.run(5 * time.Hour)
		m.edit(func(spec *gcpprovider.Spec) { spec.Disks[0].ProvisionedIOPS = 5000 })
		m.requireApplied(condition.ReasonUpToDate)
		f.requireDisks("50 100 9000 200")
	})
}

func TestGrowthNamesThePermissionThatItLacksAndHoldsUpNothingElse(t *testing.T) {
	withFixture(t, func(f *fixture) {
		f.google.SetRole(project, emulator.StockRole())
		m := f.createDatabase()
		m.edit(func(spec *gcpprovider.Spec) { spec.Disks[0].SizeGB, spec.Tags = 80, []string{"db"} })
		m.requireApplied(condition.ReasonPermissionDenied, "compute.disks.resize")
		m.require(instance.Exists, condition.ReasonRunning)
		if tags := f.google.Instance(project, zone, "ash").Tags.Items; !slices.Equal(tags, []string{"db"}) {
			f.Errorf("tags: %v", tags)
		}
		f.google.SetRole(project, append(emulator.StockRole(), "compute.disks.resize"))
		f.run(2 * time.Minute)
		m.requireApplied(condition.ReasonUpToDate)
		f.requireDisks("80 100 4000 200")
	})
}

func TestAFallbackToAnotherGenerationChangesTheDiskType(t *testing.T) {
	withFixture(t, func(f *fixture) {
		f.google.Inject(emulator.Stockout(emulator.Match{MachineType: "n2-*"}))
		m := f.create("ash")
		m.Spec.MachineType, m.Spec.Disks[0].Type = "n2-standard-4", "pd-ssd"
		m.Spec.Fallback = []infrav1.Fallback{{MachineType: "n4-standard-4", DiskType: "hyperdisk-balanced"}}
		f.run(2 * time.Minute)
		m.require(instance.Exists, condition.ReasonRunning, "machineType=n4-standard-4+diskType=hyperdisk-balanced")
		m.requireApplied(condition.ReasonUpToDate)
		if built := f.google.Disks(project)[0].Type; !strings.HasSuffix(built, "/hyperdisk-balanced") {
			f.Errorf("the disk is a %s", built)
		}

		m.edit(func(spec *gcpprovider.Spec) {
			*spec = *gcpprovider.WithFallback(spec, spec.Fallback[0])
			spec.Fallback = nil
		})
		m.requireApplied(condition.ReasonUpToDate)
		if m.status.Fallback != "" {
			f.Errorf("a spec that matches the VM leaves the fallback %s", m.status.Fallback)
		}
	})
}
