package clusterapi

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/gceactuator/gce-actuator/pkg/actuators/model/kinds"
	"github.com/gceactuator/gce-actuator/pkg/apis/cnrm"
	computev1beta1 "github.com/gceactuator/gce-actuator/pkg/apis/compute/v1beta1"
	infrav1 "github.com/gceactuator/gce-actuator/pkg/apis/infrastructure/v1alpha1"
	"github.com/gceactuator/gce-actuator/test/harness"
)

func companionOptions() harness.Options {
	both := options("companions/crd/*.yaml")
	both.Controllers = append(both.Controllers, "companions")
	both.Args = []string{"--companion-credentials-secret=gcp-cloud-credentials"}
	both.RBAC = append(both.RBAC, "companions/rbac/user.yaml", "companions/rbac/roles.yaml")
	return both
}

func TestWithCompanions(t *testing.T) {
	t.Parallel()
	withCompanions := harness.Start(t, companionOptions())
	for name, test := range map[string]func(*fixture){
		"workers do not get the endpoint's address":   workersDoNotGetTheEndpoint,
		"a control-plane machine may name it":         aControlPlaneMachineMayNameTheEndpoint,
		"the endpoint's address outlasts the cluster": theEndpointOutlastsTheCluster,
		"an unfit address is refused":                 anUnfitEndpointIsRefused,
		"a taken address is refused":                  aTakenEndpointIsRefused,
		"an inherited subnetwork is in use":           anInheritedSubnetworkIsInUse,
		"a moved original leaves its resource":        aMovedOriginalLeavesItsResource,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(describeCluster(withCompanions.Project(t)))
		})
	}
}

// address reserves an address in the pool role=public.
func (f *fixture) address(name string, spec computev1beta1.ComputeAddressSpec) *computev1beta1.ComputeAddress {
	f.T.Helper()
	address := &computev1beta1.ComputeAddress{ObjectMeta: f.meta(name), Spec: spec}
	address.Labels = map[string]string{"role": "public"}
	f.Create(address)
	f.awaitCompanion(address, cnrm.ReasonUpToDate, "")
	return address
}

var regional = computev1beta1.ComputeAddressSpec{Location: harness.Region}

func (f *fixture) awaitCompanion(o kinds.Object, reason, words string) {
	f.T.Helper()
	f.Await(o, reason+" with "+words, func() bool {
		ready := o.CommonStatus().Ready()
		return ready.Reason == reason && strings.Contains(ready.Message, words)
	})
}

func (f *fixture) createWithAddress(name string) {
	f.T.Helper()
	f.infra.Spec.ControlPlaneEndpoint, f.infra.Spec.ControlPlaneAddress = clusterv1.APIEndpoint{}, &infrav1.LocalReference{Name: name}
	f.create()
}

func (f *fixture) awaitRefusal(reason, words string) {
	f.T.Helper()
	f.Await(f.infra, reason+" with "+words+", or an endpoint", func() bool {
		ready := condition(f.infra.Status.Conditions, "Ready")
		return f.infra.Spec.ControlPlaneEndpoint.Host != "" ||
			ready.Reason == reason && strings.HasPrefix(ready.Message, "controlPlaneAddress: ") && strings.Contains(ready.Message, words)
	})
	if host := f.infra.Spec.ControlPlaneEndpoint.Host; host != "" {
		f.T.Fatalf("the endpoint is %s, want %s with %q", host, reason, words)
	}
}

func (f *fixture) createAsking(name string, source infrav1.AddressSource, labels map[string]string) *infrav1.GCEMachine {
	f.T.Helper()
	machine, infra := f.machine(name)
	machine.Labels, infra.Spec.ExternalAddress = labels, &source
	f.Create(infra, machine)
	return infra
}

func (f *fixture) requireOn(infra *infrav1.GCEMachine, address *computev1beta1.ComputeAddress) {
	f.T.Helper()
	f.awaitReady(infra, "InstanceRunning")
	if got := f.VM(infra.Name).NetworkInterfaces[0].AccessConfigs[0].NatIP; got != address.Status.ObservedState.Address {
		f.T.Fatalf("%s has %s, want the %s of %s", infra.Name, got, address.Status.ObservedState.Address, address.Name)
	}
}

func workersDoNotGetTheEndpoint(f *fixture) {
	api, spare := f.address("api", regional), f.address("spare", regional)
	f.createWithAddress("api")
	f.requireOn(f.createAsking("drawer", infrav1.AddressSource{Pool: "role=public"}, nil), spare)
	namer := f.createAsking("namer", infrav1.AddressSource{Name: "api"}, nil)
	if ready := f.awaitReady(namer, "CompanionInvalid"); !strings.Contains(ready.Message, "GCECluster shop") {
		f.T.Errorf("Ready says %q", ready.Message)
	}
	f.Edit(f.infra, func() {
		f.infra.Spec.ControlPlaneAddress, f.infra.Spec.ControlPlaneEndpoint = nil, clusterv1.APIEndpoint{}
	})
	f.requireOn(namer, api)
}

func aControlPlaneMachineMayNameTheEndpoint(f *fixture) {
	api := f.address("api", regional)
	f.createWithAddress("api")
	f.requireOn(f.createAsking("only", infrav1.AddressSource{Name: "api"}, map[string]string{clusterv1.MachineControlPlaneLabel: ""}), api)
	// This is what kubectl replace does.
	f.Edit(f.infra, func() { f.infra.Spec.ControlPlaneEndpoint = clusterv1.APIEndpoint{} })
	f.Await(f.infra, "its endpoint again", func() bool {
		return f.infra.Spec.ControlPlaneEndpoint.Host == api.Status.ObservedState.Address
	})
}

func theEndpointOutlastsTheCluster(f *fixture) {
	api := f.address("api", regional)
	f.createWithAddress("api")
	f.awaitProvisioned()
	f.Delete(api)
	f.awaitCompanion(api, cnrm.ReasonDeleting, "GCECluster shop")
	// The endpoint keeps its IP through this edit.
	f.Edit(f.infra, func() { f.infra.Spec.ControlPlaneAddress = nil })
	f.Reconcile(api)
	if left := f.Cloud.Addresses(f.ID); len(left) != 1 {
		f.T.Fatalf("the cloud has %d addresses", len(left))
	}
	f.Delete(f.cluster)
	f.AwaitGone(f.infra, api)
	if left := f.Cloud.Addresses(f.ID); len(left) > 0 {
		f.T.Errorf("the cloud still has %s", left[0].Name)
	}
}

func anUnfitEndpointIsRefused(f *fixture) {
	network := &computev1beta1.Reference{Reference: cnrm.Reference{External: "shop-network"}}
	f.address("east", computev1beta1.ComputeAddressSpec{Location: "us-east1"})
	f.address("range", computev1beta1.ComputeAddressSpec{
		Location: "global", AddressType: "INTERNAL", Purpose: "VPC_PEERING", PrefixLength: new(int64(16)), NetworkRef: network,
	})
	foreign := &computev1beta1.ComputeAddress{ObjectMeta: f.meta("foreign"), Spec: regional}
	foreign.Annotations = map[string]string{cnrm.ProjectAnnotation: f.ID + "-other"}
	f.Create(foreign)
	global := f.address("global", computev1beta1.ComputeAddressSpec{Location: "global"})

	f.createWithAddress("east")
	f.awaitRefusal("CompanionInvalid", "us-east1")
	for name, words := range map[string]string{"range": "VPC_PEERING", "foreign": "project " + f.ID + "-other"} {
		f.Edit(f.infra, func() { f.infra.Spec.ControlPlaneAddress.Name = name })
		f.awaitRefusal("CompanionInvalid", words)
	}
	f.Edit(f.infra, func() { f.infra.Spec.ControlPlaneAddress.Name = "global" })
	f.awaitProvisioned()
	if got := f.cluster.Spec.ControlPlaneEndpoint.Host; got != global.Status.ObservedState.Address {
		f.T.Errorf("the endpoint is %s", got)
	}
}

func aTakenEndpointIsRefused(f *fixture) {
	claimed, leaving, shared := f.address("claimed", regional), f.address("leaving", regional), f.address("shared", regional)
	_, worker := f.machine("worker")
	worker.Spec.ExternalAddress = &infrav1.AddressSource{Name: "claimed"}
	other := f.infra.DeepCopy()
	other.Name, other.Spec.ControlPlaneEndpoint.Host = "other", shared.Status.ObservedState.Address
	// This one can never have the address, so it is in nobody's way.
	abroad := f.infra.DeepCopy()
	abroad.Name, abroad.Spec.Region, abroad.Spec.ControlPlaneEndpoint = "abroad", "europe-west1", clusterv1.APIEndpoint{Port: 7443}
	abroad.Spec.ControlPlaneAddress = &infrav1.LocalReference{Name: "shared"}
	f.Create(worker, other, abroad)
	f.Edit(claimed, func() { claimed.Annotations[cnrm.ClaimAnnotation] = "GCEMachine/worker" })
	f.Edit(leaving, func() { leaving.Finalizers = append(leaving.Finalizers, "example.com/hold") })
	f.Delete(leaving)

	f.createWithAddress("claimed")
	f.awaitRefusal("AddressUnavailable", "GCEMachine/worker")
	f.Edit(f.infra, func() { f.infra.Spec.ControlPlaneAddress.Name = "leaving" })
	f.awaitRefusal("CompanionNotReady", "being deleted")
	f.Edit(f.infra, func() { f.infra.Spec.ControlPlaneAddress.Name = "shared" })
	f.awaitRefusal("AddressUnavailable", "GCECluster other")
	f.Edit(f.infra, func() { f.infra.Spec.ControlPlaneEndpoint.Port = 7443 })
	f.awaitProvisioned()
}

func anInheritedSubnetworkIsInUse(f *fixture) {
	subnetwork := &computev1beta1.ComputeSubnetwork{ObjectMeta: f.meta("shop-nodes")}
	subnetwork.Spec.Region, subnetwork.Spec.IPCIDRRange, subnetwork.Spec.NetworkRef.External = harness.Region, "10.7.0.0/24", "shop-network"
	f.Create(subnetwork)
	f.create()
	machine, infra := f.machine("heir")
	f.Create(infra, machine)
	f.awaitReady(infra, "InstanceRunning")

	f.Delete(subnetwork)
	f.awaitCompanion(subnetwork, cnrm.ReasonDeleting, "GCEMachine heir")
	if sent := f.Cloud.Calls(f.ID)["subnetworks.delete"]; sent > 0 {
		f.T.Errorf("%d deletes were sent", sent)
	}
	f.Delete(f.cluster)
	f.AwaitGone(infra, subnetwork)
}

// renamedSubnetwork is the cluster's subnetwork, under another name than it has in the cloud.
func (f *fixture) renamedSubnetwork() *computev1beta1.ComputeSubnetwork {
	subnetwork := &computev1beta1.ComputeSubnetwork{ObjectMeta: f.meta("shop-nodes")}
	subnetwork.Spec.Region, subnetwork.Spec.IPCIDRRange, subnetwork.Spec.NetworkRef.External = harness.Region, "10.7.0.0/24", "shop-network"
	subnetwork.Spec.ResourceID = "nodes-2"
	return subnetwork
}

func (f *fixture) requireInRenamedSubnetwork(infra *infrav1.GCEMachine) {
	f.T.Helper()
	if got := f.VM(infra.Name).NetworkInterfaces[0].Subnetwork; !strings.HasSuffix(got, "/nodes-2") {
		f.T.Fatalf("%s is in %s", infra.Name, got)
	}
}

// startMove returns a cluster whose machine uses two companions, and the same namespace of a second management cluster.
func startMove(t *testing.T) (from, to *fixture, move func()) {
	source, target := harness.Start(t, companionOptions()), harness.Start(t, companionOptions())
	from = describeCluster(source.Project(t))
	from.Create(from.renamedSubnetwork())
	address := from.address("egress", regional)
	from.create()
	first := from.createAsking("first", infrav1.AddressSource{Name: "egress"}, nil)
	from.requireOn(first, address)
	from.requireInRenamedSubnetwork(first)
	from.awaitFleet(1, "e2-standard-2")
	for _, name := range []string{"gcp-cloud-credentials", bootstrapSecret} {
		secret := &corev1.Secret{ObjectMeta: from.meta(name)}
		from.Edit(secret, func() { secret.Labels = map[string]string{"clusterctl.cluster.x-k8s.io/move": ""} })
	}
	to = describeCluster(&harness.Project{Env: target, T: t, Namespace: from.Namespace, ID: from.ID})
	to.Create(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: to.Namespace}})
	to.StartReplica("--compute-endpoint=" + source.CloudURL)
	return from, to, func() {
		from.clusterctl("move", "--namespace="+from.Namespace, "--kubeconfig="+source.Kubeconfig, "--to-kubeconfig="+target.Kubeconfig)
	}
}

func TestClusterctlMoveTakesCompanionsAlong(t *testing.T) {
	t.Parallel()
	from, to, move := startMove(t)
	writes := from.Writes()
	move()
	subnetwork, address := to.renamedSubnetwork(), &computev1beta1.ComputeAddress{ObjectMeta: to.meta("egress")}
	to.Must(to.Get(subnetwork))
	to.awaitCompanion(subnetwork, cnrm.ReasonUpToDate, "")
	to.awaitCompanion(address, cnrm.ReasonUpToDate, "")
	to.awaitFleet(1, "e2-standard-2")
	from.AwaitGone(from.renamedSubnetwork(), address.DeepCopy())
	from.requireWrites(writes...)
	if to.Must(to.Get(address)); address.Annotations[cnrm.ClaimAnnotation] != "GCEMachine/first" {
		t.Errorf("the address has the annotations %v", address.Annotations)
	}

	// The resources still count as created, so they go with their objects.
	to.Delete(to.cluster, subnetwork, address)
	to.AwaitGone(to.cluster, subnetwork, address)
	if calls := from.Cloud.Calls(from.ID); calls["subnetworks.delete"] == 0 || len(from.Cloud.Addresses(from.ID)) > 0 {
		t.Errorf("a resource is left after the calls %v", calls)
	}
}

func TestASubnetworkThatAMoveLeavesBehindDoesNotBecomeACloudName(t *testing.T) {
	t.Parallel()
	from, to, move := startMove(t)
	// Config Connector's CRDs lack this label.
	from.Kubectl("", "label", "crd", "computesubnetworks.compute.cnrm.cloud.google.com", "clusterctl.cluster.x-k8s.io-")
	move()
	machine, second := to.machine("second")
	to.Create(second, machine)
	to.Await(second, "a VM or a refusal", func() bool {
		return second.Spec.ProviderID != "" || condition(second.Status.Conditions, "Ready").Reason == "CompanionNotFound"
	})
	if ready := condition(second.Status.Conditions, "Ready"); !strings.Contains(ready.Message, "subnetworks/nodes-2") {
		t.Fatalf("the machine shows %+v", ready)
	}
	to.Create(to.renamedSubnetwork())
	to.awaitReady(second, "InstanceRunning")
	from.requireInRenamedSubnetwork(second)
}

// clusterctl usually removes the finalizer before the controller can act, so this takes its steps slowly.
func aMovedOriginalLeavesItsResource(f *fixture) {
	address := f.address("moved", regional)
	f.Edit(address, func() { address.Annotations = map[string]string{"clusterctl.cluster.x-k8s.io/delete-for-move": ""} })
	f.Delete(address)
	// This one's deletion takes as long as the other's would.
	witness := f.address("witness", regional)
	f.Delete(witness)
	f.AwaitGone(witness)
	if left := f.Cloud.Addresses(f.ID); len(left) != 1 {
		f.T.Fatalf("the cloud has %d addresses", len(left))
	}
	// The admission policy must allow this, although the record has gone with the other annotations.
	f.Edit(address, func() { address.Finalizers = nil })
	f.AwaitGone(address)
}
