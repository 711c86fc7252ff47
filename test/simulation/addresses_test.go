package simulation

import (
	"slices"
	"strings"
	"time"

	"google.golang.org/api/compute/v1"

	"github.com/gceactuator/gce-actuator/internal/emulator"
	"github.com/gceactuator/gce-actuator/pkg/apis/cnrm"
	computev1 "github.com/gceactuator/gce-actuator/pkg/apis/compute/v1beta1"
	"github.com/gceactuator/gce-actuator/test/simulation/internal/fakekube"
)

// There are fewer addresses than machines, so that they compete.
var addressNames = []string{"egress-1", "egress-2"}

const (
	addressPool = "pool:role=egress"
	// addressPeriod is how often an address's status is brought up to date.
	addressPeriod = 45 * time.Second
)

// addressState is what the observer knows of an address.
type addressState struct {
	ip string
	// claimedBy is the name in the claim, if there is one.
	claimedBy string
}

// reserveAddresses creates the addresses and keeps their status up to date. The controller's resolver writes the claims.
func (w *world) reserveAddresses() {
	w.cloud.SetRole(project, append(w.controllerRole(), "compute.addresses.create"))
	for _, name := range addressNames {
		_, err := w.compute().Addresses.Insert(project, region, &compute.Address{Name: name}).Do()
		w.must(err)
		w.sleep(w.latencies.Operation)
		object := &computev1.ComputeAddress{ObjectMeta: named(name), Spec: computev1.ComputeAddressSpec{Location: region}}
		object.Labels = map[string]string{"role": "egress"}
		w.must(w.kube.Create(w.ctx, object))
	}
	w.publishAddresses()
}

func (w *world) publishAddresses() {
	for _, address := range w.cloud.Addresses(project) {
		object := &computev1.ComputeAddress{ObjectMeta: named(address.Name)}
		w.updateStatus(object, func() {
			status := &object.Status
			status.SelfLink, status.ObservedState.Address, status.Users = address.SelfLink, address.Address, address.Users
			status.ObservedGeneration, status.ObservedState.NetworkTier = object.Generation, address.NetworkTier
			status.Conditions = []cnrm.Condition{{Type: "Ready", Status: "True", Reason: "UpToDate"}}
		})
	}
	w.after(addressPeriod, w.publishAddresses)
}

func (w *world) observeAddress(change fakekube.Change) {
	address, ok := change.New.(*computev1.ComputeAddress)
	if !ok {
		return
	}
	_, claimedBy, _ := strings.Cut(address.Annotations[cnrm.ClaimAnnotation], "/")
	before := w.addressStates[address.Name]
	w.addressStates[address.Name] = addressState{address.Status.ObservedState.Address, claimedBy}
	if claimedBy == before.claimedBy {
		return
	}
	w.logLocked(change.By, "gives address %s to %q", address.Name, claimedBy)
	w.count("claim")
	if w.needsAddress(before.claimedBy, address.Name, before.ip) {
		w.violate(oneHolder, "address %s was taken from %s", address.Name, before.claimedBy)
	}
	drawsFromPool := slices.ContainsFunc(w.machines, func(m *trackedMachine) bool {
		return m.alive() && m.name == claimedBy && m.manifest.address == addressPool
	})
	for name, other := range w.addressStates {
		// A claim is by name, so a machine may also have inherited one from an earlier machine of its name.
		if name != address.Name && other.claimedBy == claimedBy && drawsFromPool && !w.hadNamesake(claimedBy) {
			w.violate(oneHolder, "%s holds both %s and %s", claimedBy, name, address.Name)
		}
	}
}

func (w *world) inUse(name string) bool {
	return slices.ContainsFunc(w.machines, func(m *trackedMachine) bool { return m.alive() && m.name == name })
}

// needsAddress reports whether a machine of that name has the address on its VM, or may still get a VM with it.
func (w *world) needsAddress(machine, address, ip string) bool {
	return slices.ContainsFunc(w.machines, func(m *trackedMachine) bool {
		// A machine that has lost its record does not know of its VM. That VM still keeps others from the address.
		if !m.alive() || m.name != machine || m.recordLost && m.status.providerID == "" {
			return false
		}
		if vms := w.vmsOf(m); len(vms) > 0 {
			return slices.ContainsFunc(vms, func(vm emulator.VM) bool { return vm.ExternalIP == ip })
		}
		// Google gives no address to a second VM, and a machine that was removed by force may have left one with it.
		return !m.status.failed && !w.onAVM(ip) && (m.manifest.address == addressPool || m.manifest.address == address)
	})
}

func (w *world) onAVM(ip string) bool {
	return slices.ContainsFunc(w.cloud.VMs(project), func(vm emulator.VM) bool { return vm.ExternalIP == ip })
}

func (w *world) hadNamesake(name string) bool {
	return slices.ContainsFunc(w.machines, func(m *trackedMachine) bool { return !m.alive() && m.name == name })
}

// checkAddress runs when a machine first shows its VM.
func (w *world) checkAddress(m *trackedMachine, vm emulator.VM) {
	if m.manifest.address == "" || vm.Status != "RUNNING" || m.adopts() {
		return // An adopted VM is taken as it is.
	}
	for name, held := range w.addressStates {
		if held.ip == vm.ExternalIP && held.claimedBy == m.name && (m.manifest.address == addressPool || m.manifest.address == name) {
			return
		}
	}
	w.violate(oneHolder, "the VM of %s has address %q, which is not claimed for it: %v", m, vm.ExternalIP, w.addressStates)
}

// addressesTaken reports whether other machines, or VMs that were left, hold every address that this one could use.
func (w *world) addressesTaken(m *trackedMachine) bool {
	for name, held := range w.addressStates {
		free := !w.onAVM(held.ip) && (held.claimedBy == m.name || !w.inUse(held.claimedBy))
		if free && (m.manifest.address == addressPool || m.manifest.address == name) {
			return false
		}
	}
	return m.manifest.address != ""
}
