package companions_test

import (
	"net/http"
	"testing"

	machinev1 "github.com/openshift/api/machine/v1beta1"

	"github.com/gceactuator/gce-actuator/internal/emulator"
	"github.com/gceactuator/gce-actuator/pkg/apis/cnrm"
	"github.com/gceactuator/gce-actuator/pkg/apis/condition"
	"github.com/gceactuator/gce-actuator/test/harness"
)

const (
	externalAddress = "gce-actuator.dev/external-address"
	fromPool        = "external-address=pool:role=egress"
)

func ipOf(address *object) string { return text(address, "status.observedState.address") }

func (p project) poolAddress(name string, annotations ...string) *object {
	p.T.Helper()
	o := p.object(addressKind, name, regional, annotations...)
	o.SetLabels(map[string]string{"role": "egress"})
	p.Create(o)
	p.await(o, cnrm.ReasonUpToDate)
	return o
}

func (p project) awaitClaim(address *object, claim string) {
	p.T.Helper()
	p.Await(address, "the claim "+claim, func() bool { return address.GetAnnotations()[cnrm.ClaimAnnotation] == claim })
}

func (p project) requireAddress(machine *machinev1.Machine, address *object) {
	p.T.Helper()
	p.AwaitPhase(machine, machinev1.PhaseRunning)
	p.awaitClaim(address, "Machine/"+machine.Name)
	if got := p.VM(machine.Name).NetworkInterfaces[0].AccessConfigs[0].NatIP; got != ipOf(address) {
		p.T.Errorf("%s has %s, want the %s of %s", machine.Name, got, ipOf(address), address.GetName())
	}
}

func (p project) lendToForeignVM(address *object) {
	p.T.Helper()
	p.outside(http.MethodPost, "zones/us-central1-a/instances",
		"name: foreign-"+address.GetName()+", machineType: zones/us-central1-a/machineTypes/e2-small, "+
			"disks: [{boot: true, initializeParams: {sourceImage: global/images/linux}}], "+
			"networkInterfaces: [{accessConfigs: [{natIP: "+ipOf(address)+"}]}]")
}

// drawStale has the Machine claim the address before the status can show what has become of it.
func (p project) drawStale(machine *machinev1.Machine, change func()) {
	p.T.Helper()
	held := p.Inject(emulator.Fault{Match: emulator.Match{Method: "addresses.list"}, Effect: emulator.Hold})
	change()
	before := p.Cloud.Calls(p.ID)["instances.insert"]
	p.Create(machine)
	p.Await(machine, "a refused insert", func() bool {
		reason := condition.Reason(harness.Condition(machine, "InstanceReady").Reason)
		return p.Cloud.Calls(p.ID)["instances.insert"] > before && !reason.Routine()
	})
	p.Cloud.Clear(held)
}

func TestAPoolAddressThatAForeignVMTookIsExchanged(t *testing.T) {
	p := newProject(t)
	taken, spare := p.poolAddress("a"), p.poolAddress("b")
	machine := p.machine("drawer", "test-subnet", fromPool)
	p.drawStale(machine, func() { p.lendToForeignVM(taken) })
	p.requireAddress(machine, spare)
	p.awaitClaim(taken, "")
}

func TestAMachineWaitsUnclaimedForAnAddressThatAForeignVMTook(t *testing.T) {
	p := newProject(t)
	taken := p.poolAddress("a")
	machine := p.machine("drawer", "test-subnet", "external-address=a")
	p.drawStale(machine, func() { p.lendToForeignVM(taken) })
	p.awaitWaiting(machine, condition.ReasonAddressUnavailable, "instances/foreign-a")
	p.awaitClaim(taken, "")
	p.Must(p.Cloud.DeleteVM(p.ID, harness.Zone, "foreign-a"))
	p.requireAddress(machine, taken)
}

func TestAPoolAddressThatWasDeletedOutsideIsUsedOnceItIsBack(t *testing.T) {
	p := newProject(t)
	address, machine := p.poolAddress("a"), p.machine("drawer", "test-subnet", fromPool)
	p.drawStale(machine, func() { p.outside(http.MethodDelete, "regions/us-central1/addresses/a", "") })
	p.requireAddress(machine, address)
}

func TestAPoolAddressThatIsNotMadeAgainIsExchanged(t *testing.T) {
	p := newProject(t)
	lost, spare := p.poolAddress("a", cnrm.IntervalAnnotation+"=0"), p.poolAddress("b")
	machine := p.machine("drawer", "test-subnet", fromPool)
	p.drawStale(machine, func() { p.outside(http.MethodDelete, "regions/us-central1/addresses/a", "") })
	p.await(lost, cnrm.ReasonUpdateFailed, "no longer exists", cnrm.IntervalAnnotation)
	p.requireAddress(machine, spare)
	p.awaitClaim(lost, "")
	p.requireInCloud(addressKind, "a", false)

	p.Must(p.patch(lost, "metadata: {annotations: {"+cnrm.IntervalAnnotation+": null}}"))
	p.await(lost, cnrm.ReasonUpToDate)
}

func TestAnAcquiredAddressGivesTheVMItsRealTier(t *testing.T) {
	p := newProject(t)
	p.outside(http.MethodPost, "regions/us-central1/addresses", "name: cheap, networkTier: STANDARD")
	address, machine := p.ready(addressKind, "cheap", regional), p.machine("thrifty", "test-subnet", "external-address=cheap")
	p.Create(machine)
	p.requireAddress(machine, address)
}

func TestAnAcquiredAddressIsJudgedByItsRealSubnetwork(t *testing.T) {
	p := newProject(t)
	p.outside(http.MethodPost, "regions/us-central1/addresses",
		"name: inner, addressType: INTERNAL, subnetwork: projects/$P/regions/us-central1/subnetworks/elsewhere")
	p.ready(addressKind, "inner", regional+", addressType: INTERNAL")
	machine := p.machine("misfit", "test-subnet", "internal-address=inner")
	p.Create(machine)
	p.awaitWaiting(machine, condition.ReasonCompanionInvalid, "subnetworks/elsewhere")
}

// stockedOut returns a Machine that has claimed the address, and has no VM yet.
func (p project) stockedOut(address *object) *machinev1.Machine {
	p.T.Helper()
	p.Inject(emulator.Stockout(emulator.Match{}))
	machine := p.machine("editor", "test-subnet", "external-address="+address.GetName())
	p.Create(machine)
	p.awaitWaiting(machine, condition.ReasonStockout, "")
	p.awaitClaim(address, "Machine/editor")
	return machine
}

func TestAClaimGoesWithTheEditThatNamesAnotherAddress(t *testing.T) {
	p := newProject(t)
	first, second := p.poolAddress("x1"), p.poolAddress("x2")
	machine := p.stockedOut(first)
	p.Must(p.patch(machine, "metadata: {annotations: {"+externalAddress+": x2}}"))
	p.awaitClaim(second, "Machine/editor")
	p.awaitClaim(first, "")
}

func TestAClaimGoesWithTheEditThatNamesNoAddress(t *testing.T) {
	p := newProject(t)
	address := p.poolAddress("x1")
	machine := p.stockedOut(address)
	p.Must(p.patch(machine, "metadata: {annotations: {"+externalAddress+": null}}"))
	p.awaitClaim(address, "")
}

func TestAFailedMachineKeepsNoClaim(t *testing.T) {
	p := newProject(t)
	address := p.poolAddress("x1")
	held := p.Inject(emulator.Fault{Match: emulator.Match{Method: "machineTypes.get"}, Effect: emulator.Hold})
	machine := p.Machine("doomed", func(spec *harness.Spec) { spec.MachineType = "n2-standard-3" })
	machine.Annotations = map[string]string{externalAddress: "x1"}
	p.Create(machine)
	p.awaitClaim(address, "Machine/doomed")
	p.Cloud.Clear(held)
	p.AwaitPhase(machine, machinev1.PhaseFailed)
	p.awaitClaim(address, "")
}

func TestAClaimStaysWithTheVMThroughAReplaceAndAnEdit(t *testing.T) {
	p := newProject(t)
	address, machine := p.poolAddress("x1"), p.machine("holder", "test-subnet", "external-address=x1")
	p.Create(machine)
	p.requireAddress(machine, address)
	p.replace(kinds[0], "x1")
	p.awaitClaim(address, "Machine/holder")
	p.Must(p.patch(machine, "metadata: {annotations: {"+externalAddress+": null}}"))
	p.Reconcile(machine, address)
	p.requireAddress(machine, address)
	p.remove(machine)
	p.awaitClaim(address, "")
}
