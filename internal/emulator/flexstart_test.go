package emulator_test

import (
	"testing"
	"time"

	compute "google.golang.org/api/compute/v1"

	"github.com/gceactuator/gce-actuator/internal/emulator"
)

// flexStart asks for a GPU VM that runs for an hour.
func flexStart(wait time.Duration) edit {
	return func(vm *compute.Instance) {
		ofType("g2-standard-4")(vm)
		vm.Scheduling = &compute.Scheduling{ProvisioningModel: "FLEX_START", OnHostMaintenance: "TERMINATE"}
		runsFor(time.Hour, "DELETE")(vm)
		vm.Params = &compute.InstanceParams{RequestValidForDuration: &compute.Duration{Seconds: int64(wait.Seconds())}}
	}
}

func reserved(name string) edit {
	return func(vm *compute.Instance) {
		vm.ReservationAffinity = &compute.ReservationAffinity{
			ConsumeReservationType: "SPECIFIC_RESERVATION", Key: "compute.googleapis.com/reservation-name", Values: []string{name},
		}
	}
}

func TestFlexStartRules(t *testing.T) {
	flex := flexStart(0)
	spread := func(f fixture) {
		f.ok(f.api.ResourcePolicies.Insert(project, region, &compute.ResourcePolicy{
			Name: "spread", GroupPlacementPolicy: &compute.ResourcePolicyGroupPlacementPolicy{AvailabilityDomainCount: 2}}).Do())
	}
	checkRules(t, spread,
		rule("no wait", "ok", flex),
		rule("shortest wait", "ok", flexStart(90*time.Second)),
		rule("longest wait", "ok", flexStart(2*time.Hour)),
		rule("wait too short", "400 invalid", flexStart(89*time.Second)),
		rule("wait too long", "400 invalid", flexStart(2*time.Hour+time.Second)),
		rule("H4D", "ok", flex, ofType("h4d-standard-192")),
		rule("no GPU", "400 invalid", flex, ofType("n2-standard-4")),
		rule("a week, then stop", "ok", flex, runsFor(7*24*time.Hour, "STOP")),
		rule("over a week", "400 invalid", flex, runsFor(7*24*time.Hour+time.Second, "DELETE")),
		rule("under ten minutes", "400 invalid", flex, runsFor(599*time.Second, "DELETE")),
		rule("no limit", "400 invalid", flex, scheduled(func(s *compute.Scheduling) { s.MaxRunDuration = nil })),
		rule("no action", "400 invalid", flex, runsFor(time.Hour, "")),
		rule("preemptible", "400 invalid", flex, scheduled(func(s *compute.Scheduling) { s.Preemptible = true })),
		rule("reservation", "400 invalid", flex, reserved("ours")),
		rule("spread", "400 invalid", flex, func(vm *compute.Instance) {
			vm.ResourcePolicies = []string{"regions/" + region + "/resourcePolicies/spread"}
		}))
}

func TestFlexStartQueue(t *testing.T) {
	const wait = 10 * time.Minute
	// The outcomes are those of the insert when the wait ends, and when the VM is deleted.
	for facts, outcomes := range map[emulator.Facts][2]string{
		{}:                             {"ZONE_RESOURCE_POOL_EXHAUSTED", "OPERATION_CANCELED_BY_USER"},
		{QueuedInsertsEndAtOnce: true}: {"ok", "ok"},
	} {
		queued := func(test func(f fixture, op *compute.Operation, fault int)) {
			withFixture(t, emulator.Config{Facts: facts}, func(f fixture) {
				fault := f.cloud.Inject(emulator.Stockout(emulator.Match{ProvisioningModel: "FLEX_START"}))
				op := must(f.insert(newVM("a", flexStart(wait))))
				f.equal("operation is done", f.wait(op).Status == "DONE", facts.QueuedInsertsEndAtOnce)
				f.equal("while it waits", []any{f.get("a").Status, f.get("a").ResourceStatus}, "[PENDING <nil>]")
				test(f, op, fault)
			})
		}
		queued(func(f fixture, op *compute.Operation, stockout int) {
			f.equal("stop", f.outcome(f.api.Instances.Stop(project, zone, "a").Do()), "400 resourceNotReady")
			quota := f.cloud.Inject(emulator.QuotaExceeded(emulator.Match{}, "PREEMPTIBLE_CPUS", 0))
			f.cloud.Clear(stockout)
			f.equal("without quota", f.status("a"), "PENDING")
			f.cloud.Clear(quota)
			time.Sleep(latencies.Boot)
			f.equal("with capacity", []any{f.status("a"), f.timeLeft(), f.outcome(op, nil)}, "[RUNNING 1h0m0s ok]")
			time.Sleep(wait)
			f.equal("after the wait would have ended", f.status("a"), "RUNNING")
		})
		queued(func(f fixture, op *compute.Operation, _ int) {
			time.Sleep(wait)
			f.cloud.Clear()
			f.equal("time is up", []any{f.outcome(op, nil), f.status("a"), len(f.cloud.Disks(project))}, []any{outcomes[0], "gone", 0})
		})
		queued(func(f fixture, op *compute.Operation, _ int) {
			deletion := must(f.api.Instances.Delete(project, zone, "a").Do())
			f.cloud.Clear()
			f.equal("while it is deleted", f.status("a"), "STOPPING")
			f.ok(deletion, nil)
			f.equal("cancelled", []any{f.outcome(op, nil), f.status("a"), len(f.cloud.Disks(project))}, []any{outcomes[1], "gone", 0})
		})
	}
}

func TestOnlyAFlexStartInsertWithAWaitQueues(t *testing.T) {
	withFixture(t, emulator.Config{}, func(f fixture) {
		f.cloud.Inject(emulator.Stockout(emulator.Match{ProvisioningModel: "FLEX_START"}))
		f.equal("standard", f.outcome(f.insert(newVM("a"))), "ok")
		f.equal("no wait", f.outcome(f.insert(newVM("b", flexStart(0)))), "ZONE_RESOURCE_POOL_EXHAUSTED")

		op := must(f.insert(newVM("c", flexStart(time.Hour))))
		start := time.Now()
		time.AfterFunc(time.Second, func() { f.cloud.Clear() })
		f.ok(op, nil)
		f.equal("a wait for the operation ends with it", time.Since(start).Round(time.Second), time.Second+latencies.Boot)
	})
}
