package emulator_test

import (
	"testing"
	"time"

	compute "google.golang.org/api/compute/v1"

	"github.com/gceactuator/gce-actuator/internal/emulator"
)

type edit = func(*compute.Instance)

// ruleCase is an insert, and its outcome.
type ruleCase struct {
	name, want string
	edits      []edit
}

func rule(name, want string, edits ...edit) ruleCase { return ruleCase{name, want, edits} }

// checkRules sends each insert to a new cloud, on which prepare has run if it is set.
func checkRules(t *testing.T, prepare func(fixture), cases ...ruleCase) {
	t.Helper()
	for _, c := range cases {
		withFixture(t, emulator.Config{}, func(f fixture) {
			if prepare != nil {
				prepare(f)
			}
			op, err := f.insert(newVM("a", c.edits...))
			if got := f.outcome(op, err); got != c.want {
				f.Errorf("%s: got %s (%v), want %s", c.name, got, err, c.want)
			}
		})
	}
}

func scheduled(change func(*compute.Scheduling)) edit {
	return func(vm *compute.Instance) {
		if vm.Scheduling == nil {
			vm.Scheduling = &compute.Scheduling{}
		}
		change(vm.Scheduling)
	}
}

func runsFor(limit time.Duration, action string) edit {
	return scheduled(func(s *compute.Scheduling) {
		s.MaxRunDuration, s.InstanceTerminationAction = &compute.Duration{Seconds: int64(limit.Seconds())}, action
	})
}

func endsIn(left time.Duration, action string) edit {
	return scheduled(func(s *compute.Scheduling) {
		s.TerminationTime, s.InstanceTerminationAction = time.Now().Add(left).Format(time.RFC3339), action
	})
}

func localSSD(vm *compute.Instance) {
	vm.Disks = append(vm.Disks, &compute.AttachedDisk{Type: "SCRATCH", AutoDelete: true,
		InitializeParams: &compute.AttachedDiskInitializeParams{DiskType: "zones/" + zone + "/diskTypes/local-ssd"}})
}

func (f fixture) status(name string) string {
	if vm := f.cloud.Instance(project, zone, name); vm != nil {
		return vm.Status
	}
	return "gone"
}

// listed returns the only VM's resourceStatus from a list with a field mask.
func (f fixture) listed() *compute.ResourceStatus {
	const mask = "items(resourceStatus(scheduling/terminationTimestamp,upcomingMaintenance))"
	return must(f.api.Instances.List(project, zone).Fields(mask).Do()).Items[0].ResourceStatus
}

func (f fixture) timeLeft() time.Duration {
	return time.Until(must(time.Parse(time.RFC3339, f.listed().Scheduling.TerminationTimestamp))).Round(time.Second)
}

func TestRunLimitRules(t *testing.T) {
	const day = 24 * time.Hour
	checkRules(t, nil,
		rule("shortest", "ok", runsFor(30*time.Second, "DELETE")),
		rule("longest", "ok", runsFor(120*day, "STOP")),
		rule("too short", "400 invalid", runsFor(29*time.Second, "DELETE")),
		rule("too long", "400 invalid", runsFor(121*day, "DELETE")),
		rule("no action", "400 invalid", runsFor(time.Hour, "")),
		rule("Spot has a default action", "ok", spot, runsFor(time.Hour, "")),
		rule("preemptible", "400 invalid", runsFor(time.Hour, "DELETE"), scheduled(func(s *compute.Scheduling) { s.Preemptible = true })),
		rule("a time", "ok", endsIn(time.Hour, "DELETE")),
		rule("a past time", "400 invalid", endsIn(-time.Hour, "DELETE")),
		rule("both", "400 invalid", endsIn(time.Hour, "DELETE"), runsFor(time.Hour, "DELETE")),
		rule("delete with local SSD", "ok", localSSD, runsFor(time.Hour, "DELETE")),
		rule("stop with local SSD", "400 invalid", localSSD, runsFor(time.Hour, "STOP")),
		rule("stop and discard", "ok", localSSD, runsFor(time.Hour, "STOP"), scheduled(func(s *compute.Scheduling) {
			s.OnInstanceStopAction = &compute.SchedulingOnInstanceStopAction{DiscardLocalSsd: true}
		})))
}

func TestRunLimitDeletesTheVM(t *testing.T) {
	withFixture(t, emulator.Config{}, func(f fixture) {
		f.ok(f.insert(newVM("a", runsFor(time.Hour, "DELETE"))))
		f.equal("limit", f.get("a").Scheduling.MaxRunDuration.Seconds, 3600)
		f.equal("time left", f.timeLeft(), time.Hour)
		time.Sleep(time.Hour - time.Second)
		f.equal("before", f.status("a"), "RUNNING")
		time.Sleep(time.Second)
		f.equal("at the limit", f.status("a"), "STOPPING")
		time.Sleep(latencies.Delete)
		f.equal("after", []any{f.status("a"), len(f.cloud.Disks(project))}, "[gone 0]")
		last := f.cloud.Operations(project)[0]
		f.equal("operation", []string{last.OperationType, last.Status}, "[compute.instances.deferredDelete DONE]")
	})
}

func TestRunLimitRestartsWithTheVM(t *testing.T) {
	withFixture(t, emulator.Config{}, func(f fixture) {
		f.ok(f.insert(newVM("a", runsFor(time.Hour, "STOP"))))
		f.ok(f.insert(newVM("b", endsIn(time.Hour, "STOP"))))
		time.Sleep(30 * time.Minute)
		f.ok(f.api.Instances.Stop(project, zone, "a").Do())
		f.equal("timestamp while stopped", f.listed().Scheduling.TerminationTimestamp, "")
		f.ok(f.api.Instances.Start(project, zone, "a").Do())
		f.equal("time left", f.timeLeft(), time.Hour)
		time.Sleep(45 * time.Minute)
		f.equal("after the first limit", []string{f.status("a"), f.status("b")}, "[RUNNING TERMINATED]")
		f.equal("start after its time", f.outcome(f.api.Instances.Start(project, zone, "b").Do()), "400 invalid")
		time.Sleep(16 * time.Minute)
		f.equal("after the second", f.status("a"), "TERMINATED")
	})
}

func TestUpcomingMaintenance(t *testing.T) {
	withFixture(t, emulator.Config{}, func(f fixture) {
		f.ok(f.insert(newVM("a")))
		start := time.Now().Add(time.Hour)
		f.equal("end before it is scheduled", f.cloud.EndMaintenance(project, zone, "a") != nil, true)
		f.equal("schedule", f.cloud.ScheduleMaintenance(project, zone, "a", start), nil)
		notice := f.listed().UpcomingMaintenance
		f.equal("notice", []string{notice.MaintenanceStatus, notice.WindowStartTime}, []string{"PENDING", start.UTC().Format(time.RFC3339)})
		time.Sleep(time.Hour)
		f.equal("in the window", f.listed().UpcomingMaintenance.MaintenanceStatus, "ONGOING")
		f.equal("end", f.cloud.EndMaintenance(project, zone, "a"), nil)
		f.equal("afterwards", []any{f.listed().UpcomingMaintenance, f.status("a")}, "[<nil> RUNNING]")
	})
}
