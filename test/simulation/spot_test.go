package simulation

import (
	"fmt"
	"testing"
	"time"

	"github.com/gceactuator/gce-actuator/internal/emulator"
	"github.com/gceactuator/gce-actuator/pkg/apis/condition"
)

var spotOrStandard = with(func(wanted *machineManifest) { wanted.spot, wanted.fallback = true, "provisioningModel=Standard" })

func TestAVMPreemptedDuringItsInsertMakesWayForTheFallback(t *testing.T) {
	t.Parallel()
	for name, meanwhile := range map[string]func(*world, *trackedMachine){
		"plain":     func(*world, *trackedMachine) {},
		"protected": nil,
		"restart":   func(w *world, _ *trackedMachine) { w.crash(); w.sleep(time.Minute); w.start() },
	} {
		t.Run(name, func(t *testing.T) {
			onBothAPIs(t, setup{}, func(w *world) {
				w.inject(emulator.PreemptedAtStart(emulator.Match{}))
				wanted := spotOrStandard
				wanted.protected = meanwhile == nil
				m := w.create("ash", wanted)
				w.awaitCalls("instances.insert", 1)
				if meanwhile != nil {
					meanwhile(w, m)
				}
				w.check(!w.awaitRunning(m).Spot, "the fallback was not built")
			})
		})
	}
}

func TestTheNextAttemptUsesTheDiskThatAPreemptedVMHasKept(t *testing.T) {
	onBothAPIs(t, setup{}, func(w *world) {
		w.inject(emulator.PreemptedAtStart(emulator.Match{}))
		wanted := spotOrStandard
		wanted.keepDisk = true
		w.awaitRunning(w.create("ash", wanted))
		disks := w.cloud.Disks(project)
		w.check(len(disks) == 2, "want the boot disk and the kept one, got %v", disks)
	})
}

func TestAMachineThatGivesUpLeavesNoPreemptedVM(t *testing.T) {
	onBothAPIs(t, setup{}, func(w *world) {
		w.inject(emulator.PreemptedAtStart(emulator.Match{}))
		m := w.create("ash", with(func(wanted *machineManifest) { wanted.spot, wanted.onStockout = true, "Fail" }))
		w.awaitFailed(m)
		w.check(w.status(m).outOfResources && len(w.vmsOf(m)) == 0, "it has %d VMs and shows %+v", len(w.vmsOf(m)), w.status(m))
	})
}

// The VM may have run for days, and its disks may hold data.
func TestAPreemptedVMIsKeptIfNoOperationSaysThatItsInsertFailed(t *testing.T) {
	onBothAPIs(t, setup{}, func(w *world) {
		m := w.create("ash", spotOrStandard)
		w.awaitCalls("instances.insert", 1)
		backup := w.exportMachine(m)
		vm := w.awaitRunning(m)
		w.crash()
		w.stop(m, vm)
		w.sleep(time.Hour)
		w.locked(w.forgetOperations)
		w.cloud.ForgetOperations(project)
		w.restoreFrom(m, backup)
		w.start()
		w.awaitReason(m, condition.ReasonPreempted)
		vms := w.vmsOf(m)
		w.check(len(vms) == 1 && vms[0].ID == vm.ID, "it has the VMs %v", vms)
	})
}

// A fallback may be built only by a machine whose own first choice was refused, so the stockout ends between two rounds.
func TestReplicasGetTheirFirstChoiceWhenAStockoutOfBothEnds(t *testing.T) {
	t.Parallel()
	for _, boot := range []time.Duration{3 * time.Second, 10 * time.Second} {
		for end := 60 * time.Second; end < 110*time.Second; end += 7 * time.Second {
			t.Run(fmt.Sprint(boot, " ", end), func(t *testing.T) {
				script(t, setup{latencies: emulator.Latencies{Call: 50 * time.Millisecond, Boot: boot}}, func(w *world) {
					endFault := w.inject(usualTypeStockout)
					replicas := w.createMany("spot", 6, spotOrStandard)
					w.sleep(end)
					w.await("a pause between probes", func() bool {
						writes := w.cloud.Writes(project)
						return time.Since(writes[len(writes)-1].Time) > boot+5*time.Second
					})
					endFault()
					w.awaitAll(replicas, condition.ReasonRunning)
					for _, m := range replicas {
						w.check(w.vmsOf(m)[0].Spot, "%s runs on demand", m)
					}
				})
			})
		}
	}
}

func TestWaitingReplicasGetTheFallbackWhenOnlyItsStockoutEnds(t *testing.T) {
	onBothAPIs(t, setup{}, func(w *world) {
		w.inject(emulator.Stockout(emulator.Match{ProvisioningModel: "SPOT"}))
		endFault := w.inject(usualTypeStockout)
		replicas := w.createMany("spot", 6, spotOrStandard)
		w.sleep(3 * time.Minute)
		endFault()
		took := timed(func() { w.awaitAll(replicas, condition.ReasonRunning) })
		w.check(took < 2*time.Minute, "it took %v", took)
	})
}
