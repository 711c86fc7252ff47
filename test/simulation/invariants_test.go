package simulation

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/gceactuator/gce-actuator/internal/emulator"
	"github.com/gceactuator/gce-actuator/test/simulation/internal/fakekube"
)

// invariant names something that must hold in every history.
type invariant string

const (
	oneVM          invariant = "one VM per machine"
	acceptedIsNot  invariant = "providerID only for a built VM"
	finalizerHolds invariant = "no finalizer freed early"
	noLeak         invariant = "no leak"
	noOldDisk      invariant = "no old disk"
	onlyOurs       invariant = "only what is ours"
	oneHolder      invariant = "no address held twice"
	onlyAsAsked    invariant = "only what was asked for"
	noFalseFailure invariant = "no failure by a passing fault"
	converges      invariant = "convergence"
	staysQuiet     invariant = "quiet at rest"
	staysUp        invariant = "no panic"
)

// keptLabel marks a disk that is meant to outlive its VM.
const keptLabel = "kept"

// ledger is what the observer knows. It is guarded by world.mu.
type ledger struct {
	lives    []*life
	foreign  []emulator.VM
	holdings map[string]holding
	// built holds the ids of VMs whose insert succeeded.
	built map[uint64]bool
	// shortage is set once a stockout or quota has been imposed.
	shortage bool
	// apiWrites counts the controller's changes to objects.
	apiWrites int
	// tally counts what the history has met.
	tally map[string]int
}

// violate records a violation. The caller holds the lock.
func (w *world) violate(broken invariant, format string, args ...any) {
	text := "[" + string(broken) + "] " + fmt.Sprintf(format, args...)
	if !slices.Contains(w.violations, text) {
		w.violations = append(w.violations, text)
		w.note("VIOLATION", "%s", text)
	}
}

func (l *ledger) count(what string) {
	if l.tally == nil {
		l.tally = map[string]int{}
	}
	l.tally[what]++
}

func (l *ledger) lifeOf(labels map[string]string) *life {
	if index := slices.IndexFunc(l.lives, func(other *life) bool { return other.id == labels[lifeLabel] }); index >= 0 {
		return l.lives[index]
	}
	return nil
}

// vmsOf returns the VMs that were made for a life and exist now.
func (w *world) vmsOf(l *life) []emulator.VM {
	vms := slices.DeleteFunc(w.cloud.VMs(project), func(vm emulator.VM) bool { return vm.Labels[lifeLabel] != l.id })
	if l.inherited != nil {
		if found := w.cloud.Instance(project, l.inherited.Zone, l.name); found != nil && found.Id == l.inherited.ID {
			vm := *l.inherited
			vm.Status, vm.InternalIP = found.Status, found.NetworkInterfaces[0].NetworkIP
			vms = append(vms, vm)
		}
	}
	return vms
}

// noteBuilt must run before operations expire.
func (w *world) noteBuilt() {
	if w.built == nil {
		w.built = map[uint64]bool{}
	}
	for _, op := range w.cloud.Operations(project) {
		if op.OperationType == "insert" && op.Status == "DONE" && op.Error == nil {
			w.built[op.TargetId] = true
		}
	}
}

// observe checks each change to a machine at the instant at which it is made.
func (w *world) observe(change fakekube.Change) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if change.By == controller {
		w.apiWrites++
	}
	object := change.New
	if object == nil {
		object = change.Old
	}
	now, isMachine := w.api.read(object)
	if !isMachine {
		w.observeAddress(change)
		return
	}
	l := w.lifeOf(object.GetLabels())
	if change.New == nil {
		w.observeEnd(l)
		return
	}
	before := l.view
	l.view = now
	if change.By == controller {
		w.note(controller, "%s", describeChange(l, before, now))
	}
	if now.providerID != "" && now.providerID != before.providerID && change.By == controller {
		w.checkProviderID(l)
	}
	if len(now.addresses) > 0 && len(before.addresses) == 0 {
		if now.providerID == "" {
			w.violate(acceptedIsNot, "%s has addresses and no providerID", l)
		}
		w.after(3*time.Second, func() { w.api.join(w, l.name) })
	}
	if now.failed && !before.failed {
		w.checkFailure(l)
	}
	if now.reason != before.reason && now.reason != "" {
		w.count(string(now.reason))
	}
}

func describeChange(l *life, before, now view) string {
	text := "writes " + l.name + ":"
	for _, field := range [][3]string{
		{"phase", before.phase, now.phase}, {"providerID", before.providerID, now.providerID},
		{"ready", string(before.reason), string(now.reason)}, {"applied", string(before.applied), string(now.applied)},
		{"message", before.message, now.message}, {"record", briefRecord(before.record), briefRecord(now.record)},
	} {
		if field[1] != field[2] {
			text += fmt.Sprintf(" %s=%.110s", field[0], field[2])
		}
	}
	return text
}

func briefRecord(record string) string {
	_, record, _ = strings.Cut(record, `"attempt"`)
	record, _, _ = strings.Cut(record, `,"applied"`)
	return "attempt" + strings.ReplaceAll(record, `"`, "")
}

func (w *world) observeEnd(l *life) {
	if l.restoring {
		return
	}
	l.ended = time.Now()
	w.note("api server", "%s is gone", l)
	if vms := w.vmsOf(l); len(vms) > 0 && !l.abandoned {
		w.violate(finalizerHolds, "%s is gone while its VM is %s", l, vms[0].Status)
	}
}

func (w *world) checkProviderID(l *life) {
	vms := w.vmsOf(l)
	index := slices.IndexFunc(vms, func(vm emulator.VM) bool { return providerID(vm.Zone, vm.Name) == l.view.providerID })
	switch {
	case index < 0 && !l.robbed:
		w.violate(onlyOurs, "%s got providerID %s, which is no VM of its own", l, l.view.providerID)
	case index >= 0 && (vms[index].Status == "PROVISIONING" || vms[index].Status == "STAGING"):
		w.violate(acceptedIsNot, "%s got its providerID while its VM is %s", l, vms[index].Status)
	case index >= 0:
		w.checkAddress(l, vms[index])
	}
}

// failFastAge is less a second, since creation times are rounded down.
const failFastAge = 29 * time.Second

func (w *world) checkFailure(l *life) {
	gaveUp := w.shortage && l.view.outOfResources && time.Since(l.born) >= failFastAge && l.everWished(func(wanted wish) bool {
		return wanted.onStockout == "Fail" || wanted.autoscaled && wanted.onStockout == ""
	})
	invalid := l.everWished(func(wanted wish) bool { return wanted.invalid || wanted.machineType == unknownType })
	if !l.robbed && !gaveUp && (!invalid || l.view.providerID != "") {
		w.violate(noFalseFailure, "%s failed with %s: %s", l, l.view.reason, l.view.message)
	}
}

const unknownType = "z9-imaginary-4"

// audit checks the cloud's log of writes, and its disks.
func (w *world) audit() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.noteBuilt()
	builds := map[*life]int{}
	for _, write := range w.cloud.Writes(project) {
		if !strings.HasPrefix(write.Method, "instances.") {
			continue
		}
		l := w.lifeOf(write.Labels)
		switch {
		case l == nil:
			w.violate(onlyOurs, "%s on %s, which is somebody else's", write.Method, write.Name)
		case write.Name != l.name:
			w.violate(onlyOurs, "%s on %s, which has the labels of %s", write.Method, write.Name, l)
		case write.Method == "instances.insert":
			w.checkInsert(l, write)
			if w.built[write.ID] {
				builds[l]++
			}
		case write.Method == "instances.delete" && !l.view.deleting:
			w.violate(onlyOurs, "the VM of %s was deleted, which nobody asked for", l)
		case write.Method == "instances.start", write.Method == "instances.stop":
			w.violate(onlyAsAsked, "%s on %s", write.Method, l)
		}
	}
	for _, l := range w.lives {
		if l.inherited != nil {
			builds[l]++
		}
		if vms := w.vmsOf(l); len(vms) > 1 || builds[l] > 1 && (!l.unwitnessed || !l.expired) {
			w.violate(oneVM, "%s has had %d VMs", l, builds[l])
		}
	}
	for _, vm := range w.foreign {
		if found := w.cloud.Instance(project, vm.Zone, vm.Name); found == nil || found.Id != vm.ID {
			w.violate(onlyOurs, "somebody else's VM %s is gone", vm.Name)
		}
	}
	w.checkDisks()
}

func (w *world) checkInsert(l *life, insert emulator.Write) {
	if !l.alive() && !l.abandoned && insert.Time.After(l.ended) {
		w.violate(finalizerHolds, "an insert for %s landed %v after it was gone", l, insert.Time.Sub(l.ended).Round(time.Millisecond))
	}
	asked := l.everWished(func(wanted wish) bool {
		spot := insert.ProvisioningModel == "SPOT"
		if insert.Zone != wanted.zone || wanted.paused || wanted.invalid {
			return false
		}
		return insert.MachineType == wanted.machineType && spot == wanted.spot || w.shortage && wanted.fallback != "" &&
			(insert.MachineType == wanted.machineType || strings.Contains(wanted.fallback, "="+insert.MachineType)) &&
			(spot == wanted.spot || !spot && strings.Contains(wanted.fallback, "=Standard"))
	})
	if !asked {
		w.violate(onlyAsAsked, "a %s %s was asked for in %s for %s", insert.ProvisioningModel, insert.MachineType, insert.Zone, l)
	}
}

func (w *world) checkDisks() {
	users := map[string]emulator.VM{}
	for _, vm := range w.cloud.VMs(project) {
		users[vm.Zone+"/"+vm.Name] = vm
	}
	for _, disk := range w.cloud.Disks(project) {
		for _, link := range disk.Users {
			if vm, ok := users[path.Base(disk.Zone)+"/"+path.Base(link)]; ok && vm.Labels[lifeLabel] != disk.Labels[lifeLabel] {
				w.violate(noOldDisk, "VM %s of %s has disk %s of %s", vm.Name, vm.Labels[lifeLabel], disk.Name, disk.Labels[lifeLabel])
			}
		}
		if l := w.lifeOf(disk.Labels); l != nil && !l.alive() && !l.abandoned && disk.Labels[keptLabel] == "" {
			w.violate(noLeak, "disk %s outlives %s", disk.Name, l)
		}
	}
	for _, key := range slices.Sorted(maps.Keys(users)) {
		if l := w.lifeOf(users[key].Labels); l != nil && !l.alive() && !l.abandoned {
			w.violate(noLeak, "VM %s outlives %s", key, l)
		}
	}
}
