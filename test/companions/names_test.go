package companions_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	machinev1 "github.com/openshift/api/machine/v1beta1"

	"github.com/gceactuator/gce-actuator/internal/emulator"
	"github.com/gceactuator/gce-actuator/pkg/apis/cnrm"
	"github.com/gceactuator/gce-actuator/pkg/apis/condition"
	"github.com/gceactuator/gce-actuator/test/harness"
)

const inRegion = "projects/$P/regions/us-central1/subnetworks/"

var renamedNodes = subnetworkSpec("vpc", "10.7.0.0/24") + ", resourceID: cloud-nodes"

func (p project) awaitInvalid(machine *machinev1.Machine, conditionType string, words ...string) {
	p.T.Helper()
	p.Await(machine, fmt.Sprintf("%s to be CompanionInvalid with %q", conditionType, words), func() bool {
		found := harness.Condition(machine, conditionType)
		return found.Status == "False" && found.Reason == string(condition.ReasonCompanionInvalid) &&
			!slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(found.Message, p.expand(word)) })
	})
}

func TestANameOfTwoSubnetworksStopsAMachineThatComesLast(t *testing.T) {
	p := newProject(t)
	kinds[1].createOutside(p, "nodes")
	subnetwork, machine := p.ready(subnetworkKind, "nodes", renamedNodes), p.machine("torn", "nodes")
	p.Create(machine)
	p.awaitInvalid(machine, condition.InstanceReady, inRegion+"nodes", inRegion+"cloud-nodes")
	p.RequireEmptyCloud()

	p.EditSpec(machine, onSubnetwork("cloud-nodes"))
	p.AwaitPhase(machine, machinev1.PhaseRunning)
	if got := p.VM("torn").NetworkInterfaces[0].Subnetwork; got != text(subnetwork, "status.selfLink") {
		t.Errorf("the VM is in %s", got)
	}
}

func TestANameOfTwoSubnetworksIsReportedByAMachineThatCameFirst(t *testing.T) {
	for name, c := range map[string]struct{ spec, names string }{
		"another cloud name": {renamedNodes, inRegion + "cloud-nodes"},
		"another region":     {"region: us-east1, ipCidrRange: 10.7.0.0/24, networkRef: {external: vpc}", "us-east1"},
		"another network":    {subnetworkSpec("vpc", "10.7.0.0/24"), "networks/vpc"},
	} {
		t.Run(name, func(t *testing.T) {
			p := newProject(t)
			kinds[1].createOutside(p, "nodes")
			machine := p.machine("early", "nodes")
			p.Run(machine)
			subnetwork := p.create(subnetworkKind, "nodes", c.spec)
			p.awaitInvalid(machine, condition.SpecApplied, inRegion+"nodes", c.names)

			// The VM is not in the object's subnetwork, so it does not hold that up.
			p.remove(subnetwork)
			p.Await(machine, "SpecApplied", func() bool { return harness.Condition(machine, condition.SpecApplied).Status == "True" })
		})
	}
}

func TestANameThatCannotBeCheckedIsNotGuessed(t *testing.T) {
	p := newProject(t)
	p.ready(subnetworkKind, "nodes", renamedNodes)
	p.Inject(emulator.Deny(emulator.Match{}, "compute.subnetworks.get"))
	machine := p.machine("careful", "nodes")
	p.Create(machine)
	p.awaitInvalid(machine, condition.InstanceReady, inRegion+"nodes", inRegion+"cloud-nodes", "compute.subnetworks.get")
	p.RequireEmptyCloud()
}

func TestASubnetworkDoesNotOverruleTheNetworkThatWasWritten(t *testing.T) {
	p := newProject(t)
	p.await(p.create(subnetworkKind, "test-subnet", subnetworkSpec("vpc", "10.7.0.0/24")), cnrm.ReasonUpToDate)
	machine := p.Machine("misplaced")
	p.Create(machine)
	p.awaitInvalid(machine, condition.InstanceReady, "test-network", "networks/vpc")
	p.RequireEmptyCloud()
}

func TestANameInAnotherNamespaceIsInThatNamespacesProject(t *testing.T) {
	p := newProject(t)
	host := env.EmptyProject(t)
	o := p.create(addressKind, "peering", "location: global, addressType: INTERNAL, purpose: VPC_PEERING, prefixLength: 20, "+
		"networkRef: {name: vpc, namespace: "+host.Namespace+"}")
	p.await(o, cnrm.ReasonUpToDate, "Assumed that spec.networkRef is projects/"+host.ID+"/global/networks/vpc")
	p.await(p.create(subnetworkKind, "lost", "region: us-central1, ipCidrRange: 10.7.0.0/24, networkRef: {name: vpc, namespace: nowhere}"),
		cnrm.ReasonDependencyNotFound, "nowhere")
}
