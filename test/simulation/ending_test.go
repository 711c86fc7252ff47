package simulation

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"google.golang.org/api/compute/v1"

	"github.com/gceactuator/gce-actuator/internal/emulator"
	"github.com/gceactuator/gce-actuator/pkg/apis/condition"
)

const (
	// convergenceTime allows for two inserts in a row that are given up after five minutes.
	convergenceTime = 15 * time.Minute
	// quietTime is twice the controller's longest pause.
	quietTime = 2 * time.Minute
	// A machine can look at rest while an insert is in doubt, which is so for five minutes.
	quietTries = 5
)

// finish ends every fault, and checks that all machines converge, stay quiet, and can be deleted.
func (w *world) finish() {
	w.calm()
	if !w.comeToRest() {
		return
	}
	w.audit()

	for _, l := range w.living() {
		if l.wish.protected || l.wish.paused {
			w.edit(l, func(wanted *wish) { wanted.protected, wanted.paused = false, false })
		}
		w.delete(l)
	}
	w.converge()
}

func (w *world) comeToRest() bool {
	var before, after activity
	for range quietTries {
		if !w.converge() {
			return false
		}
		before = w.activity()
		w.sleep(quietTime)
		if after = w.activity(); after == before {
			return w.converge()
		}
	}
	w.locked(func() { w.violate(staysQuiet, "went from %+v to %+v", before, after) })
	return false
}

func (w *world) calm() {
	w.setWeather(weather{})
	w.crashAfter(0, 0)
	w.cloud.Clear()
	w.cloud.Restore(refreshToken)
	w.cloud.SetRole(project, controllerRole())
	w.putSecret(credentialsSecret)
	w.putSecret(userDataSecret)
	w.start()
	var landing time.Time
	w.locked(func() { w.intercept, landing = nil, w.lastLanding })
	w.sleep(time.Until(landing))
}

type activity struct{ cloudWrites, objectWrites, events int }

func (w *world) activity() activity {
	w.mu.Lock()
	defer w.mu.Unlock()
	return activity{len(w.cloud.Writes(project)), w.apiWrites, len(w.events)}
}

func (w *world) converge() bool {
	var missing []string
	if w.within(convergenceTime, func() bool {
		w.sleep(5 * time.Second)
		missing = nil
		for _, l := range w.living() {
			w.locked(func() {
				if lack := w.lack(l); lack != "" {
					missing = append(missing, fmt.Sprintf("%s %s; it shows %s, %s: %s", l, lack, l.view.applied, l.view.reason, l.view.message))
				}
			})
		}
		return len(missing) == 0
	}) {
		return true
	}
	w.locked(func() { w.violate(converges, "%s", strings.Join(missing, "\n")) })
	return false
}

// lack says how a machine falls short of the state in which it should come to rest, or returns "".
func (w *world) lack(l *life) string {
	seen, vms := l.view, w.vmsOf(l)
	switch {
	case seen.deleting && seen.reason == condition.ReasonPaused && l.wish.paused,
		seen.deleting && seen.reason == condition.ReasonDeletionProtected && l.wish.protected && len(vms) > 0:
		return ""
	case seen.deleting:
		return "is not gone"
	case seen.failed && seen.awaitsEdit && !l.wish.invalid && l.wish.machineType != unknownType:
		return "does not recover from a corrected spec"
	case seen.failed:
		// Whether it was right to fail was checked when it did.
		return ""
	case len(vms) == 0 && seen.providerID == "" && seen.reason == condition.ReasonPaused && l.wish.paused,
		len(vms) == 0 && seen.providerID == "" && seen.reason == condition.ReasonInstanceConflict && w.nameTaken(l),
		len(vms) == 0 && seen.providerID == "" && seen.reason == condition.ReasonAddressUnavailable && w.addressesTaken(l):
		return ""
	case len(vms) == 0:
		return "has no VM"
	}

	vm := vms[0]
	switch {
	case seen.providerID != providerID(vm.Zone, vm.Name), !slices.Contains(seen.addresses, vm.InternalIP) && vm.Status == "RUNNING":
		return "does not show its VM"
	case vm.Spot && (vm.Preempted || vm.Status != "RUNNING"):
		return "does not show that it was preempted"
	case vm.Status == "RUNNING" && seen.reason != condition.ReasonRunning, vm.Status != "RUNNING" && seen.reason != condition.ReasonStopped:
		return "does not show that its VM is " + vm.Status
	case l.wish.invalid || l.wish.paused:
		return ""
	case seen.applied == condition.ReasonProtectionLifted && l.inherited != nil && l.wish.protected && !w.cloud.Instance(project, vm.Zone, vm.Name).DeletionProtection:
		return "" // Adoption writes nothing, so protection that was asked for before it is only reported.
	case seen.applied != condition.ReasonUpToDate && seen.applied != condition.ReasonNeedsNewMachine:
		return "has edits outstanding"
	case seen.applied == condition.ReasonNeedsNewMachine && !l.everWished(func(old wish) bool { return old.zone != l.wish.zone || old.machineType != l.wish.machineType }):
		return "asks for a new machine though nothing fixed was edited"
	case l.inherited != nil:
		// Adoption takes the spec as it is then for the truth.
		return ""
	}
	return w.drift(l, vm)
}

func (w *world) nameTaken(l *life) bool {
	return l.everWished(func(wanted wish) bool { return w.cloud.Instance(project, wanted.zone, l.name) != nil })
}

// drift compares the fields that can be edited in place.
func (w *world) drift(l *life, vm emulator.VM) string {
	found := w.cloud.Instance(project, vm.Zone, vm.Name)
	entry := ""
	for _, item := range found.Metadata.Items {
		if item.Key == "colour" {
			entry = *item.Value
		}
	}
	var pools []string
	for _, pool := range w.cloud.TargetPools(project) {
		if slices.Contains(pool.Instances, found.SelfLink) {
			pools = append(pools, pool.Name)
		}
	}
	tags := strings.Join(slices.DeleteFunc(found.Tags.Items, func(tag string) bool { return !slices.Contains(colours, tag) }), ",")
	switch wanted := l.wish; {
	case found.Labels["colour"] != wanted.colour || tags != wanted.colour || entry != wanted.colour:
		return fmt.Sprintf("wants colour %q, and has label %q, tags %q and metadata %q", wanted.colour, found.Labels["colour"], tags, entry)
	case found.DeletionProtection != wanted.protected:
		return fmt.Sprintf("has deletion protection %v", found.DeletionProtection)
	case !w.poolsAgree(l, pools):
		return fmt.Sprintf("wants pools %v, and is in %v", wanted.pools, pools)
	case wanted.controlPlane && !w.behindBackendService(vm):
		return "is not behind the backend service"
	}
	return ""
}

// A pool knows a VM by its name, so it may still list the one that an abandoned namesake had.
func (w *world) poolsAgree(l *life, pools []string) bool {
	if slices.ContainsFunc(w.lives, func(other *life) bool { return other.name == l.name && other.abandoned }) {
		pools = slices.DeleteFunc(pools, func(pool string) bool { return !slices.Contains(l.wish.pools, pool) })
	}
	return slices.Equal(pools, l.wish.pools)
}

func (w *world) behindBackendService(vm emulator.VM) bool {
	for _, service := range w.cloud.BackendServices(project) {
		if slices.ContainsFunc(service.Backends, func(backend *compute.Backend) bool {
			_, group, inZone := strings.Cut(backend.Group, "/zones/"+vm.Zone+"/instanceGroups/")
			return inZone && slices.Contains(w.cloud.GroupMembers(project, vm.Zone, group), vm.Name)
		}) {
			return true
		}
	}
	return false
}
