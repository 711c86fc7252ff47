package companions_test

import (
	"net/http"
	"strings"
	"testing"

	machinev1 "github.com/openshift/api/machine/v1beta1"

	"github.com/gceactuator/gce-actuator/internal/emulator"
	"github.com/gceactuator/gce-actuator/pkg/apis/cnrm"
	"github.com/gceactuator/gce-actuator/pkg/apis/condition"
	"github.com/gceactuator/gce-actuator/test/harness"
)

// innerAddress adds to the pool role=inner an address of a subnetwork that no object describes.
func (p project) innerAddress(name, network, subnetwork, cidr string) *object {
	p.T.Helper()
	p.outside(http.MethodPost, "regions/us-central1/subnetworks",
		"name: "+subnetwork+", network: projects/$P/global/networks/"+network+", ipCidrRange: "+cidr)
	o := p.object(addressKind, name, regional+", addressType: INTERNAL, subnetworkRef: {external: "+subnetwork+"}")
	o.SetLabels(map[string]string{"role": "inner"})
	p.Create(o)
	p.await(o, cnrm.ReasonUpToDate)
	return o
}

// inNetwork returns a Machine whose interface names no subnetwork.
func (p project) inNetwork(name, network, address string) *machinev1.Machine {
	machine := p.Machine(name, func(spec *harness.Spec) {
		spec.NetworkInterfaces[0].Network, spec.NetworkInterfaces[0].Subnetwork = network, ""
	})
	machine.Annotations = map[string]string{"gce-actuator.dev/internal-address": address}
	return machine
}

func (p project) requireInner(machine *machinev1.Machine, address *object, subnetwork string) {
	p.T.Helper()
	p.AwaitPhase(machine, machinev1.PhaseRunning)
	nic := p.VM(machine.Name).NetworkInterfaces[0]
	if nic.NetworkIP != ipOf(address) || !strings.HasSuffix(nic.Subnetwork, "/"+subnetwork) {
		p.T.Errorf("%s has %s in %s, want %s in %s", machine.Name, nic.NetworkIP, nic.Subnetwork, ipOf(address), subnetwork)
	}
}

func TestAnInterfaceWithoutASubnetworkGetsAnAddressOfItsNetwork(t *testing.T) {
	p := newProject(t)
	legacy, usual := p.innerAddress("a", "legacy", "old", "10.8.0.0/24"), p.innerAddress("b", "default", "default", "10.9.0.0/24")
	drawer := p.inNetwork("drawer", "default", "pool:role=inner")
	p.Create(drawer)
	p.requireInner(drawer, usual, "default")

	stranger := p.inNetwork("stranger", "", "a")
	p.Create(stranger)
	p.awaitWaiting(stranger, condition.ReasonCompanionInvalid, "networks/legacy")

	native := p.inNetwork("native", "legacy", "a")
	p.Create(native)
	p.requireInner(native, legacy, "old")
}

func TestWithoutThePermissionOnlyANetworksNamesakeIsTakenToBeInIt(t *testing.T) {
	p := newProject(t)
	p.innerAddress("a", "legacy", "old", "10.8.0.0/24")
	usual := p.innerAddress("b", "default", "default", "10.9.0.0/24")
	p.Inject(emulator.Deny(emulator.Match{}, "compute.subnetworks.get"))
	drawer, native := p.inNetwork("drawer", "default", "pool:role=inner"), p.inNetwork("native", "legacy", "a")
	p.Create(drawer, native)
	p.requireInner(drawer, usual, "default")
	p.awaitWaiting(native, condition.ReasonCompanionInvalid, "compute.subnetworks.get")
}

func TestAClaimGoesWithTheEditThatNamesAnotherNetwork(t *testing.T) {
	p := newProject(t)
	address := p.innerAddress("a", "default", "default", "10.9.0.0/24")
	p.Inject(emulator.Stockout(emulator.Match{}))
	machine := p.inNetwork("editor", "default", "pool:role=inner")
	p.Create(machine)
	p.awaitWaiting(machine, condition.ReasonStockout, "")
	p.awaitClaim(address, "Machine/editor")
	p.EditSpec(machine, func(spec *harness.Spec) { spec.NetworkInterfaces[0].Network = "legacy" })
	p.awaitWaiting(machine, condition.ReasonAddressUnavailable, "networks/legacy")
	p.awaitClaim(address, "")
}
