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

// Fewer addresses than machines, so that they compete.
var addressNames = []string{"egress-1", "egress-2"}

const (
	addressPool = "pool:role=egress"
	// addressPeriod is how often an address's status is brought up to date.
	addressPeriod = 45 * time.Second
)

// holding is what the observer knows of an address.
type holding struct {
	ip string
	// claimant is the name in the claim, if there is one.
	claimant string
}

// reserveAddresses plays the part of whoever reconciles ComputeAddresses. Claims are the resolver's.
func (w *world) reserveAddresses() {
	w.cloud.SetRole(project, append(controllerRole(), "compute.addresses.create"))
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
			status.ObservedGeneration = object.Generation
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
	_, claimant, _ := strings.Cut(address.Annotations[cnrm.ClaimAnnotation], "/")
	before := w.holdings[address.Name]
	w.holdings[address.Name] = holding{address.Status.ObservedState.Address, claimant}
	if claimant == before.claimant {
		return
	}
	w.note(change.By, "gives address %s to %q", address.Name, claimant)
	w.count("claim")
	if w.inUse(before.claimant) {
		w.violate(oneHolder, "address %s was taken from %s", address.Name, before.claimant)
	}
	for name, other := range w.holdings {
		// A machine that names its address may also have come into the claim of a namesake.
		if name != address.Name && claimant != "" && other.claimant == claimant && slices.ContainsFunc(w.lives, func(l *life) bool {
			return l.alive() && l.name == claimant && l.wish.address == addressPool
		}) && !w.hadNamesake(claimant) {
			w.violate(oneHolder, "%s holds both %s and %s", claimant, name, address.Name)
		}
	}
}

func (w *world) inUse(name string) bool {
	return slices.ContainsFunc(w.lives, func(l *life) bool { return l.alive() && l.name == name })
}

func (w *world) hadNamesake(name string) bool {
	return slices.ContainsFunc(w.lives, func(l *life) bool { return !l.alive() && l.name == name })
}

// checkAddress runs when a machine first shows its VM.
func (w *world) checkAddress(l *life, vm emulator.VM) {
	if l.wish.address == "" || vm.Status != "RUNNING" {
		return
	}
	for name, held := range w.holdings {
		if held.ip == vm.ExternalIP && held.claimant == l.name && (l.wish.address == addressPool || l.wish.address == name) {
			return
		}
	}
	w.violate(oneHolder, "the VM of %s has address %q, which is not claimed for it: %v", l, vm.ExternalIP, w.holdings)
}

// addressesTaken reports whether other machines hold every address that would do.
func (w *world) addressesTaken(l *life) bool {
	for name, held := range w.holdings {
		if (l.wish.address == addressPool || l.wish.address == name) && (held.claimant == l.name || !w.inUse(held.claimant)) {
			return false
		}
	}
	return l.wish.address != ""
}
