package companions_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gceactuator/gce-actuator/config"
	"github.com/gceactuator/gce-actuator/internal/sandbox"
	"github.com/gceactuator/gce-actuator/pkg/apis/cnrm"
	computev1 "github.com/gceactuator/gce-actuator/pkg/apis/compute/v1beta1"
	"github.com/gceactuator/gce-actuator/pkg/apis/condition"
	"github.com/gceactuator/gce-actuator/test/harness"
)

// machine returns a Machine, yet to be created, with options written as name=value.
func (p project) machine(name, subnetwork string, options ...string) *machinev1.Machine {
	machine := p.Machine(name, onSubnetwork(subnetwork))
	for _, option := range options {
		key, value, _ := strings.Cut(option, "=")
		metav1.SetMetaDataAnnotation(&machine.ObjectMeta, "gce-actuator.dev/"+key, value)
	}
	return machine
}

func waitsFor(machine *machinev1.Machine, reason condition.Reason, words string) bool {
	condition := harness.Condition(machine, "InstanceReady")
	return condition.Reason == string(reason) && strings.Contains(condition.Message, words)
}

func (p project) awaitWaiting(machine *machinev1.Machine, reason condition.Reason, words string) {
	p.T.Helper()
	p.Await(machine, fmt.Sprintf("%s %q", reason, words), func() bool { return waitsFor(machine, reason, words) })
}

// awaitPool waits until each of the namespace's three addresses is on the VM of the Machine that claims it,
// and the other Machines say why they wait.
func (p project) awaitPool(machineCount int) (holders map[string]string) {
	p.T.Helper()
	p.Eventually("three Machines with an address each", func() error {
		var addresses computev1.ComputeAddressList
		p.Must(p.Client.List(p.Context(), &addresses, client.InNamespace(p.Namespace)))
		holders = map[string]string{}
		for _, address := range addresses.Items {
			name := strings.TrimPrefix(address.Annotations[cnrm.ClaimAnnotation], "Machine/")
			if len(address.Status.Users) != 1 || !strings.HasSuffix(address.Status.Users[0], "/instances/"+name) {
				return fmt.Errorf("%s is claimed by %q and used by %v", address.Name, name, address.Status.Users)
			}
			holders[name] = address.Status.ObservedState.Address
		}
		machines := p.Machines()
		for _, machine := range machines {
			if _, holds := holders[machine.Name]; holds && harness.Phase(&machine) != machinev1.PhaseRunning ||
				!holds && !waitsFor(&machine, condition.ReasonAddressUnavailable, `"role=egress" has no free external address: all 3`) {
				return fmt.Errorf("%s is %s: %v", machine.Name, harness.Phase(&machine), harness.Condition(&machine, "InstanceReady"))
			}
		}
		if len(holders) != 3 || len(machines) != machineCount || len(p.VMNames()) != 3 {
			return fmt.Errorf("%d Machines, holders %v, VMs %v", len(machines), holders, p.VMNames())
		}
		return nil
	})
	for name, ip := range holders {
		if nic := p.VM(name).NetworkInterfaces[0]; nic.AccessConfigs[0].NatIP != ip || !strings.HasPrefix(nic.NetworkIP, "10.40.0.") {
			p.T.Errorf("%s has %s, want the external IP %s", name, asJSON(nic), ip)
		}
	}
	return holders
}

func TestTheSampleFolderWithTenMachinesForThreeAddresses(t *testing.T) {
	p := newProject(t)
	objects, err := sandbox.ReadManifests(config.FS, "samples/companions/*.yaml")
	p.Must(err)
	var folder strings.Builder
	for _, o := range objects {
		o.SetNamespace(p.Namespace)
		fmt.Fprintf(&folder, "---\n%s\n", strings.Replace(asJSON(o.Object), `"replicas":3`, `"replicas":10`, 1))
	}
	p.Kubectl(folder.String(), "apply", "-f", "-")
	before := p.awaitPool(10)
	for _, disk := range p.Cloud.Disks(p.ID) {
		if !strings.HasSuffix(strings.Join(disk.ResourcePolicies, ","), "/nightly-snapshots") {
			t.Errorf("disk %s has the policies %v", disk.Name, disk.ResourcePolicies)
		}
	}

	removed := p.Machine(p.VMNames()[0])
	p.remove(removed)
	for name, ip := range p.awaitPool(10) {
		if had, stayed := before[name]; stayed && ip != had || !stayed && ip != before[removed.Name] {
			t.Errorf("%s has %s; before, the holders were %v", name, ip, before)
		}
	}

	p.Kubectl(folder.String(), "delete", "--wait=false", "-f", "-")
	for _, o := range objects {
		p.AwaitGone(o)
	}
	p.requireNoCompanions()
	p.RequireEmptyCloud()
}

func TestAMachineWaitsForEachCompanionAndHoldsIt(t *testing.T) {
	p := newProject(t)
	// Unless it is removed, the emulator creates a subnetwork when a VM first names it.
	p.Must(p.Cloud.Remove(p.expand("projects/$P/regions/us-central1/subnetworks/nodes")))
	plain := p.machine("plain", "nodes")
	machine := p.machine("fixed", "nodes", "internal-address=inner", "resource-policies=nightly,spread", "reservation=none")
	p.Create(plain, machine)
	p.Await(plain, "a wait for the subnetwork", func() bool {
		return strings.Contains(harness.Condition(plain, "InstanceReady").Message, "subnetworks/nodes")
	})
	subnetwork := p.create(subnetworkKind, "nodes", subnetworkSpec("vpc", "10.7.0.0/24")+", resourceID: cloud-nodes")
	p.awaitWaiting(machine, condition.ReasonCompanionNotFound, `ComputeResourcePolicy "nightly"`)
	snapshots := p.create(policyKind, "nightly", nightly)
	spread := p.create(policyKind, "spread", "region: us-central1, groupPlacementPolicy: {availabilityDomainCount: 2}")
	p.awaitWaiting(machine, condition.ReasonCompanionNotFound, `ComputeAddress "inner"`)
	address := p.create(addressKind, "inner", regional+", addressType: INTERNAL, address: 10.7.0.99, subnetworkRef: {name: nodes}")
	p.AwaitPhase(machine, machinev1.PhaseRunning)
	p.AwaitPhase(plain, machinev1.PhaseRunning)

	vm := p.VM("fixed")
	for _, fragment := range []string{`"networkIP":"10.7.0.99"`, "/subnetworks/cloud-nodes", "/networks/vpc",
		"/resourcePolicies/spread", "NO_RESERVATION"} {
		if !strings.Contains(asJSON(vm), fragment) || len(vm.ResourcePolicies) != 1 {
			t.Errorf("want %s and one policy in %s", fragment, asJSON(vm))
		}
	}
	second, outer := p.machine("second", "nodes", "internal-address=inner"), p.machine("outer", "nodes", "external-address=inner")
	p.Create(second, outer)
	p.awaitWaiting(second, condition.ReasonAddressUnavailable, "taken by Machine/fixed")
	p.awaitWaiting(outer, condition.ReasonCompanionInvalid, "not EXTERNAL")

	companions := []*object{subnetwork, snapshots, spread, address}
	p.requireWrites(nil, func() {
		for _, o := range companions {
			p.Delete(o)
			p.await(o, cnrm.ReasonDeleting, "In use by", "Machine fixed")
		}
	})
	// The two Machines that are still waiting do not block the deletion of a companion.
	p.remove(machine, plain)
	for _, o := range companions {
		p.AwaitGone(o)
	}
	p.requireNoCompanions()
}

func TestAClaimSurvivesARestore(t *testing.T) {
	p := newProject(t)
	address := p.ready(addressKind, "only", regional)
	holder := p.machine("holder", "test-subnet", "external-address=only")
	competitor := p.machine("competitor", "test-subnet", "external-address=only")
	p.Run(holder)
	p.Controller.Kill()
	p.Must(p.Get(address))
	for _, o := range []client.Object{address, holder} {
		lost := o.DeepCopyObject().(client.Object)
		p.Must(p.patch(lost, "metadata: {finalizers: null}"))
		p.remove(lost)
		o.SetResourceVersion("")
		o.SetUID("")
	}

	// The address is restored before its holder, and another Machine asks for it meanwhile.
	writes := p.writesDuring(func() {
		p.Create(address, competitor)
		p.Restart()
		p.await(address, cnrm.ReasonUpToDate)
		p.awaitWaiting(competitor, condition.ReasonAddressUnavailable, "taken by Machine/holder")
		p.Reconcile(address, competitor)
		if annotations := address.GetAnnotations(); annotations[cnrm.ClaimAnnotation] != "Machine/holder" {
			t.Fatalf("the claim did not stay: the annotations are %v", annotations)
		}
		p.Create(holder)
		p.Await(holder, "its VM", func() bool { return harness.Condition(holder, "InstanceReady").Status == "True" })
	})
	if len(writes) > 0 {
		t.Errorf("the restore wrote %v", writes)
	}
	p.remove(holder)
	p.AwaitPhase(competitor, machinev1.PhaseRunning)
	p.remove(competitor, address)
	if !slices.Contains(p.Writes(), "addresses.delete") {
		t.Error("the restored object forgot that it had created its address")
	}
}
