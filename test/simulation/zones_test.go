package simulation

import (
	"fmt"
	"slices"
	"testing"
	"time"

	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/gceactuator/gce-actuator/internal/emulator"
	"github.com/gceactuator/gce-actuator/pkg/actuators/model/machines"
	"github.com/gceactuator/gce-actuator/pkg/apis/condition"
	"github.com/gceactuator/gce-actuator/pkg/apis/records"
)

var (
	unzoned = machineManifest{zone: anyZone, machineType: usualType}
	// home is the zone that a machine named ash tries first.
	home         = machines.ZoneFor("ash", failureDomains)
	homeStockout = emulator.Stockout(emulator.Match{Zone: home})
	typeStockout = emulator.Stockout(emulator.Match{MachineType: usualType})
)

func onClusterAPI(t *testing.T, play func(*world)) {
	t.Helper()
	script(t, setup{api: clusterAPI{}}, play)
}

// zonesAsked returns the zone of each insert of that machine type, in order.
func (w *world) zonesAsked(machineType string) (zones []string) {
	for _, write := range w.cloud.Writes(project) {
		if write.Method == "instances.insert" && write.MachineType == machineType {
			zones = append(zones, write.Zone)
		}
	}
	return zones
}

func TestAnotherZoneComesBeforeAFallback(t *testing.T) {
	onClusterAPI(t, func(w *world) {
		wanted := unzoned
		wanted.fallback, wanted.controlPlane = withFallback.fallback, true
		w.inject(homeStockout)
		m := w.create("ash", wanted)
		vm := w.awaitRunning(m)
		w.check(vm.Zone != home && vm.MachineType == usualType, "the VM is a %s in %s", vm.MachineType, vm.Zone)
		w.requireEvent(m, "ZonesTried", home, vm.Zone)
		w.awaitApplied(m, condition.ReasonUpToDate)
		w.check(w.behindBackendService(vm), "the VM is not in its new zone's group")
	})
}

func TestAFallbackFollowsAllZonesAndStartsAtTheFirst(t *testing.T) {
	onClusterAPI(t, func(w *world) {
		wanted := unzoned
		wanted.fallback = withFallback.fallback
		w.inject(typeStockout)
		vm := w.awaitRunning(w.create("ash", wanted))
		asked := w.zonesAsked(usualType)
		w.check(asked[0] == home && slices.Equal(slices.Sorted(slices.Values(asked)), failureDomains), "it asked in %v", asked)
		w.check(vm.Zone == home && vm.MachineType == fallbackType, "the VM is a %s in %s", vm.MachineType, vm.Zone)
	})
}

func TestAQuotaIsNoReasonToMove(t *testing.T) {
	onClusterAPI(t, func(w *world) {
		w.inject(emulator.QuotaExceeded(emulator.Match{}, "N2_CPUS", 24))
		m := w.create("ash", unzoned)
		w.sleep(10 * time.Minute)
		asked := slices.Compact(w.zonesAsked(usualType))
		w.check(slices.Equal(asked, []string{home}) && w.status(m).reason == condition.ReasonQuotaExceeded, "it asked in %v", asked)
	})
}

func TestASpotVMThatMayLeaveADiskKeepsItsZone(t *testing.T) {
	onClusterAPI(t, func(w *world) {
		wanted := unzoned
		wanted.spot, wanted.keepDisk = true, true
		w.inject(once(emulator.PreemptedAtStart(emulator.Match{})))
		vm := w.awaitRunning(w.create("ash", wanted))
		w.check(vm.Zone == home && len(w.cloud.Disks(project)) == 2, "it is in %s, with %d disks", vm.Zone, len(w.cloud.Disks(project)))
	})
}

func TestFailWaitsForEveryZoneToRefuse(t *testing.T) {
	t.Parallel()
	for name, fault := range map[string]emulator.Fault{"one": homeStockout, "all": typeStockout} {
		t.Run(name, func(t *testing.T) {
			// The first refusal comes when the machine is old enough to give up.
			script(t, setup{api: clusterAPI{}, latencies: emulator.Latencies{Boot: 40 * time.Second}}, func(w *world) {
				wanted := unzoned
				wanted.onStockout = "Fail"
				w.inject(fault)
				m := w.create("ash", wanted)
				if name == "one" {
					w.awaitRunning(m)
					return
				}
				w.awaitFailed(m)
				asked := w.zonesAsked(usualType)
				w.check(len(asked) == len(failureDomains) && containsAll(w.status(m).message, failureDomains),
					"it asked in %v, and says %q", asked, w.status(m).message)
			})
		})
	}
}

func TestWaitingMachinesShareTheProbesOfEachZone(t *testing.T) {
	onClusterAPI(t, func(w *world) {
		w.inject(emulator.Stockout(emulator.Match{Zone: zoneA}))
		w.inject(emulator.Stockout(emulator.Match{Zone: failureDomains[2]}))
		endInB := w.inject(emulator.Stockout(emulator.Match{Zone: zoneB}))
		waiting := w.createMany("waits", 20, unzoned)
		w.sleep(2 * time.Minute)
		known := time.Now()
		said := w.status(waiting[0]).message
		for range 300 {
			w.sleep(time.Second)
			w.check(w.status(waiting[0]).message == said, "%q has become %q", said, w.status(waiting[0]).message)
		}
		most, total := w.busiestMinute(known)
		w.check(most <= 2 && total >= 5 && containsAll(said, failureDomains), "%d probes in a minute and %d in five: %s", most, total, said)
		endInB()
		recovery := timed(func() { w.awaitAll(waiting, condition.ReasonRunning) })
		w.check(recovery < 90*time.Second, "recovery took %v", recovery)
	})
}

func TestAnUnsettledInsertKeepsItsZone(t *testing.T) {
	onClusterAPI(t, func(w *world) {
		w.inject(once(emulator.Fault{Match: inserts, Effect: emulator.LoseRequest}))
		w.inject(homeStockout)
		m := w.create("ash", unzoned)
		w.sleep(4 * time.Minute)
		asked := slices.Compact(w.zonesAsked(usualType))
		w.check(slices.Equal(asked, []string{home}), "it asked in %v while a second copy of its request could still run", asked)
		w.check(w.awaitRunning(m).Zone != home, "it did not move")
	})
}

func TestACrashDuringAMoveMakesOneVM(t *testing.T) {
	t.Parallel()
	for steps := 1; steps <= 60; steps++ {
		t.Run(fmt.Sprint(steps), func(t *testing.T) {
			onClusterAPI(t, func(w *world) {
				w.inject(once(homeStockout))
				w.crashAfter(steps, time.Second)
				m := w.create("ash", unzoned)
				w.awaitRunning(m)
				w.check(len(w.cloud.VMs(project)) == 1, "the VMs are %v", w.cloud.VMs(project))
			})
		})
	}
}

func TestARestoreFromBeforeAMoveMakesNoSecondVM(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		withRecord bool
		want       condition.Reason
	}{"with the old record": {true, condition.ReasonRunning}, "with no record": {false, condition.ReasonInstanceConflict}} {
		t.Run(name, func(t *testing.T) {
			onClusterAPI(t, func(w *world) {
				endFault := w.inject(homeStockout)
				m := w.create("ash", unzoned)
				file := w.originalFile(m)
				if w.awaitCalls("instances.insert", 1); c.withRecord {
					file = w.exportMachine(m)
				}
				w.awaitRunning(m)
				endFault()
				w.crash()
				w.restoreFrom(m, file)
				w.start()
				w.sleep(10 * time.Minute)
				count := len(w.cloud.VMs(project))
				w.check(count == 1 && w.status(m).reason == c.want, "%d VMs: %+v", count, w.status(m))
			})
		})
	}
}

func TestANamesakeInAnotherZoneDoesNotHideTheAttemptsVM(t *testing.T) {
	script(t, setup{api: clusterAPI{}, latencies: emulator.Latencies{Boot: 40 * time.Second}}, func(w *world) {
		m := w.create("ash", unzoned)
		w.awaitCalls("instances.insert", 1)
		w.sleep(5 * time.Second)
		w.crash()
		other := failureDomains[(slices.Index(failureDomains, home)+1)%len(failureDomains)]
		w.createForeignVM(other, "ash", map[string]string{w.api.clusterLabel(): "owned", records.OwnerLabel: "0123456789abcdef"})
		w.start()
		w.check(w.awaitRunning(m).Zone == home, "it shows %+v", w.status(m))
	})
}

func TestAControlPlaneMachineSkipsAZoneThatIsNotForIt(t *testing.T) {
	onClusterAPI(t, func(w *world) {
		cluster := &clusterv1.Cluster{ObjectMeta: named(clusterID)}
		w.updateStatus(cluster, func() { cluster.Status.FailureDomains[1].ControlPlane = new(false) })
		wanted := unzoned
		wanted.controlPlane = true
		w.inject(typeStockout)
		w.create("ash", wanted)
		w.sleep(5 * time.Minute)
		asked := slices.Compact(slices.Sorted(slices.Values(w.zonesAsked(usualType))))
		w.check(slices.Equal(asked, []string{failureDomains[0], failureDomains[2]}), "it asked in %v", asked)
	})
}

// The edit starts a search for an earlier VM, which must not swallow it.
func TestACorrectedSpecIsBuiltWithoutAZone(t *testing.T) {
	onClusterAPI(t, func(w *world) {
		wanted := unzoned
		wanted.invalid = true
		m := w.create("ash", wanted)
		w.awaitReason(m, condition.ReasonInvalidSpec)
		w.edit(m, func(wanted *machineManifest) { wanted.invalid = false })
		w.awaitRunning(m)
	})
}
