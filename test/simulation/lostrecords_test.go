package simulation

import (
	"testing"
	"time"

	"github.com/gceactuator/gce-actuator/internal/emulator"
	"github.com/gceactuator/gce-actuator/pkg/apis/condition"
)

// These histories put a machine back to an earlier state, which knows less than the cloud does.

// runInAnotherZone exports a machine during a stockout, and then gets it a VM by changing its zone.
func (w *world) runInAnotherZone() (*trackedMachine, export) {
	w.inject(usualTypeStockout)
	m := w.create("ash", defaultManifest)
	w.awaitReason(m, condition.ReasonStockout)
	w.sleep(time.Second)
	file := w.exportMachine(m)
	w.edit(m, func(wanted *machineManifest) { wanted.zone = zoneB })
	w.awaitRunning(m)
	w.sleep(time.Minute)
	w.cloud.Clear()
	return m, file
}

func (w *world) requireRunningIn(m *trackedMachine, zone string) {
	w.t.Helper()
	w.sleep(10 * time.Minute)
	seen, vms := w.status(m), w.vmsOf(m)
	w.check(len(vms) == 1 && seen.reason == condition.ReasonRunning && seen.providerID == providerID(zone, m.name),
		"it has %d VMs and shows %+v", len(vms), seen)
}

func TestAnOlderRecordDoesNotLoseTheVM(t *testing.T) {
	t.Parallel()
	for name, goBack := range map[string]func(*world, *trackedMachine, export){
		"replace": func(w *world, m *trackedMachine, file export) { w.replace(m, file) },
		"replace with the new zone": func(w *world, m *trackedMachine, file export) {
			file.manifest.zone = zoneB
			w.replace(m, file)
		},
		"replace while down": func(w *world, m *trackedMachine, file export) { w.crash(); w.replace(m, file); w.start() },
		"clean manifest while down": func(w *world, m *trackedMachine, _ export) {
			w.crash()
			w.replace(m, export{w.api.blank(m.name), defaultManifest})
			w.start()
		},
		"restore": func(w *world, m *trackedMachine, file export) { w.restoreFrom(m, file) },
	} {
		t.Run(name, func(t *testing.T) {
			onBothAPIs(t, setup{}, func(w *world) {
				m, file := w.runInAnotherZone()
				goBack(w, m, file)
				w.requireRunningIn(m, zoneB)
			})
		})
	}
}

func TestAMachineThatIsRestoredAndDeletedAtOnceTakesItsVM(t *testing.T) {
	onBothAPIs(t, setup{}, func(w *world) {
		m, file := w.runInAnotherZone()
		w.crash()
		w.restoreFrom(m, file)
		w.delete(m)
		w.start()
		w.awaitGone(m)
	})
}

func TestReplacingWithAnOlderExportUndoesLaterEdits(t *testing.T) {
	onBothAPIs(t, setup{}, func(w *world) {
		m := w.create("ash", with(func(wanted *machineManifest) { wanted.colour = "red" }))
		vm := w.awaitRunning(m)
		w.sleep(time.Minute)
		file := w.exportMachine(m)
		w.edit(m, func(wanted *machineManifest) { wanted.colour = "blue" })
		w.sleep(time.Minute)
		w.replace(m, file)
		w.sleep(time.Minute)
		w.check(w.drift(m, vm) == "", "it %s", w.drift(m, vm))
	})
}

func TestDeletionWaitsForAVMThatMayBeTheMachines(t *testing.T) {
	onBothAPIs(t, setup{}, func(w *world) {
		m := w.create("ash", defaultManifest)
		w.awaitRunning(m)
		w.sleep(time.Minute)
		w.restoreFrom(m, w.exportMachine(m).withoutAnnotations())
		w.awaitReason(m, condition.ReasonInstanceConflict)
		w.delete(m)
		w.sleep(10 * time.Minute)
		w.awaitReason(m, condition.ReasonInstanceConflict, "instances/ash", "remove-labels", "finalizer")
		w.removeOwnerLabel(w.vmsOf(m)[0])
		w.awaitGone(m)
	})
}

func TestDeletionNamesTheVMThatItLeaves(t *testing.T) {
	onBothAPIs(t, setup{}, func(w *world) {
		w.must(w.cloud.Seed(emulator.Foreign{Project: project, Zone: zoneA, Name: "ash"}))
		m := w.create("ash", defaultManifest)
		w.awaitReason(m, condition.ReasonInstanceConflict)
		w.delete(m)
		w.awaitGone(m)
		w.requireEvent(m, "InstanceLeft", "instances/ash", "label")
	})
}

func TestDeletionNamesAVMThatHasTakenTheName(t *testing.T) {
	onBothAPIs(t, setup{}, func(w *world) {
		m := w.create("ash", defaultManifest)
		w.deleteVMFromOutside(m, w.awaitRunning(m))
		w.sleep(time.Minute)
		w.createForeignVM(zoneA, "ash", nil)
		w.delete(m)
		w.awaitGone(m)
		w.requireEvent(m, "InstanceLeft", "instances/ash", "same name")
	})
}

func TestAnOldExportOfAMachineThatHasGoneGetsANewVM(t *testing.T) {
	onBothAPIs(t, setup{}, func(w *world) {
		w.inject(once(usualTypeStockout))
		first := w.create("ash", defaultManifest)
		w.awaitReason(first, condition.ReasonStockout)
		w.sleep(time.Second)
		file := w.exportMachine(first)
		w.awaitRunning(first)
		w.delete(first)
		w.awaitGone(first)

		second := w.trackMachine("ash", defaultManifest, "creates from that export")
		w.submit(file.object, second)
		w.awaitRunning(second)
	})
}

func TestTheStatusShowsInWhichRegionToLook(t *testing.T) {
	onBothAPIs(t, setup{}, func(w *world) {
		m := w.create("ash", defaultManifest)
		w.awaitRunning(m)
		w.sleep(time.Minute)
		w.crash()
		w.replace(m, export{w.api.blank(m.name), with(func(wanted *machineManifest) { wanted.zone = "europe-west1-b" })})
		w.start()
		w.requireRunningIn(m, zoneA)
	})
}

func TestARestoredMachineThatNeverAskedForAVMWaitsForItsOldOne(t *testing.T) {
	script(t, setup{}, func(w *world) {
		m := w.create("ash", defaultManifest)
		vm := w.awaitRunning(m)
		w.dropSecret(userDataSecret)
		w.restoreFrom(m, w.originalFile(m))
		w.awaitReason(m, condition.ReasonSecretMissing)
		w.delete(m)
		w.awaitReason(m, condition.ReasonInstanceConflict, "instances/ash")
		w.removeOwnerLabel(vm)
		w.awaitGone(m)
		w.check(len(w.vmsOf(m)) == 0, "the VM is left")
	})
}

func TestRemovingTheFinalizerDuringADeletionNamesTheVM(t *testing.T) {
	onBothAPIs(t, setup{}, func(w *world) {
		m := w.create("ash", with(func(wanted *machineManifest) { wanted.protected = true }))
		w.awaitRunning(m)
		w.delete(m)
		w.awaitReason(m, condition.ReasonDeletionProtected)
		w.forceDelete(m)
		w.sleep(time.Second)
		w.requireEvent(m, "InstanceLeft", "instances/ash")
	})
}
