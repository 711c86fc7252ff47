package clusterapi

import (
	"fmt"
	"path"
	"slices"
	"strings"
	"testing"

	"google.golang.org/api/compute/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/gceactuator/gce-actuator/internal/emulator"
	"github.com/gceactuator/gce-actuator/pkg/apis/cnrm"
	computev1beta1 "github.com/gceactuator/gce-actuator/pkg/apis/compute/v1beta1"
	infrav1 "github.com/gceactuator/gce-actuator/pkg/apis/infrastructure/v1alpha1"
	"github.com/gceactuator/gce-actuator/pkg/apis/records"
	"github.com/gceactuator/gce-actuator/test/harness"
)

// https://github.com/kubernetes-sigs/cluster-api-provider-gcp/issues/625
func TestEachWaitIsNamedAndEndsByItself(t *testing.T) {
	t.Parallel()
	f := describeCluster(env.Project(t))
	machine, infra := f.machine("patient")
	f.Create(infra)
	f.awaitReady(infra, "WaitingForMachine")

	f.infra.Spec.CredentialsSecret.Name = "late-key"
	f.create()
	machine.Spec.Bootstrap = clusterv1.Bootstrap{ConfigRef: clusterv1.ContractVersionedObjectReference{
		APIGroup: "bootstrap.cluster.x-k8s.io", Kind: "KubeadmConfig", Name: "patient",
	}}
	f.Kubectl("{apiVersion: bootstrap.cluster.x-k8s.io/v1beta2, kind: KubeadmConfig, metadata: {name: patient}}", "create", "--filename=-")
	f.Create(machine)
	f.awaitReady(infra, "WaitingForClusterInfrastructure")
	f.awaitReason(f.infra, &f.infra.Status.Conditions, "Ready", "SecretMissing")

	f.Create(&corev1.Secret{ObjectMeta: f.meta("late-key"),
		Data: map[string][]byte{"service_account.json": emulator.ServiceAccountKey(f.CloudURL, f.ID, "late")}})
	if ready := f.awaitReady(infra, "WaitingForBootstrapData"); !strings.Contains(ready.Message, "dataSecretName") || len(f.Writes()) > 0 {
		t.Errorf("waiting with %q after writes %v", ready.Message, f.Writes())
	}
	f.awaitReason(machine, &machine.Status.Conditions, clusterv1.MachineInfrastructureReadyCondition, "WaitingForBootstrapData")

	f.Edit(machine, func() { machine.Spec.Bootstrap.DataSecretName = new("late-data") })
	f.awaitReady(infra, "SecretMissing")
	const ignition = `{"ignition":{"version":"3.2.0"}}`
	f.Create(&corev1.Secret{ObjectMeta: f.meta("late-data"), StringData: map[string]string{"value": ignition, "format": "ignition"}})
	f.awaitReady(infra, "InstanceRunning")
	if item := f.VM("patient").Metadata.Items[0]; *item.Value != ignition {
		t.Errorf("%s = %q", item.Key, *item.Value)
	}
}

// https://github.com/kubernetes-sigs/cluster-api-provider-gcp/issues/651
func TestAZoneOnceChosenStays(t *testing.T) {
	t.Parallel()
	f := startCluster(env.Project(t), func(spec *infrav1.GCEClusterSpec) { spec.Zones = []string{"us-central1-b"} })
	// The insert may have reached Google, so the machine can no longer move.
	unanswered := f.Inject(emulator.Fault{Match: emulator.Match{Method: "instances.insert"}, Effect: emulator.LoseReply})
	machine, infra := f.machine("settled")
	f.Create(infra, machine)
	f.AwaitHits(unanswered, 1)

	f.Edit(f.infra, func() { f.infra.Spec.Zones = []string{"us-central1-c"} })
	f.Await(f.cluster, "the new failure domain", func() bool { return f.cluster.Status.FailureDomains[0].Name == "us-central1-c" })
	f.Cloud.Clear(unanswered)
	f.Restart()
	f.awaitReady(infra, "InstanceRunning")
	zone, applied := path.Base(f.VM("settled").Zone), condition(infra.Status.Conditions, "SpecApplied")
	if zone != "us-central1-b" || applied.Status != metav1.ConditionTrue {
		t.Errorf("the VM is in %s with %+v", zone, applied)
	}

	// Deletion needs neither the Machine nor the GCECluster.
	f.Edit(f.cluster, func() { f.cluster.Spec.InfrastructureRef.Name = "absent" })
	f.awaitReason(infra, &infra.Status.Conditions, "InstanceReady", "WaitingForClusterInfrastructure")
	f.Delete(infra)
	f.AwaitGone(infra)
	f.RequireEmptyCloud()
}

func TestControlPlaneMachinesObeyTheirDomainAndJoinTheLoadBalancer(t *testing.T) {
	t.Parallel()
	p := env.Project(t)
	f := startCluster(p, func(spec *infrav1.GCEClusterSpec) {
		spec.ControlPlaneLoadBalancer = infrav1.LoadBalancer{TargetPools: []string{"api"}, BackendService: addService(p, "api-internal")}
	})
	const zone = "us-central1-c"
	master, masterInfra := f.machine("master")
	master.Labels, master.Spec.FailureDomain = map[string]string{clusterv1.MachineControlPlaneLabel: ""}, zone
	masterInfra.Spec.Zone = "us-central1-a"
	worker, workerInfra := f.machine("worker")
	worker.Spec.FailureDomain = zone
	f.Create(masterInfra, master, workerInfra, worker)
	f.awaitReady(workerInfra, "InstanceRunning")
	f.awaitReason(masterInfra, &masterInfra.Status.Conditions, "SpecApplied", "UpToDate")
	understood := condition(masterInfra.Status.Conditions, "SpecUnderstood")
	if masterInfra.Status.FailureDomain != zone || !strings.Contains(understood.Message, "overridden") {
		t.Errorf("the VM is in %s with %+v", masterInfra.Status.FailureDomain, understood)
	}

	group := "control-plane-" + records.ClusterID(f.Namespace, clusterName) + "-" + zone
	requireMembers := func(want ...string) {
		t.Helper()
		var pooled []string
		for _, link := range f.Cloud.TargetPools(f.ID)[0].Instances {
			pooled = append(pooled, path.Base(link))
		}
		if grouped := f.Cloud.GroupMembers(f.ID, zone, group); !slices.Equal(pooled, want) || !slices.Equal(grouped, want) {
			t.Errorf("the pool has %v and the group %v, want %v", pooled, grouped, want)
		}
	}
	requireMembers("master")
	if backends := f.Cloud.BackendServices(f.ID)[0].Backends; len(backends) != 1 || path.Base(backends[0].Group) != group {
		t.Errorf("backends = %v", backends)
	}
	f.Delete(masterInfra)
	f.AwaitGone(masterInfra)
	requireMembers()
}

func TestOptionsAndEditsWorkAsFields(t *testing.T) {
	t.Parallel()
	f := startCluster(env.Project(t))
	f.Inject(emulator.Stockout(emulator.Match{ProvisioningModel: "SPOT"}))
	machine, infra := f.machine("flexible")
	infra.Spec.ProvisioningModel = "Spot"
	infra.Spec.Fallback = []infrav1.Fallback{{MachineType: "n2-standard-2", ProvisioningModel: "Standard"}}
	f.Create(infra, machine)
	f.awaitReady(infra, "InstanceRunning")
	if infra.Status.MachineType != "n2-standard-2" || infra.Status.Interruptible {
		t.Errorf("status = %+v, want the fallback's", infra.Status)
	}

	f.Edit(infra, func() { infra.Spec.Labels, infra.Spec.CanIPForward = map[string]string{"team": "video"}, true })
	applied := f.awaitReason(infra, &infra.Status.Conditions, "SpecApplied", "NeedsNewMachine")
	f.Eventually("the label", func() error {
		if labels := f.VM("flexible").Labels; labels["team"] != "video" {
			return fmt.Errorf("labels = %v", labels)
		}
		return nil
	})
	if !strings.Contains(applied.Message, "canIPForward") || strings.Contains(applied.Message, "machineType") ||
		f.countWrites("instances.delete") > 0 {
		t.Errorf("%q after %v", applied.Message, f.Writes())
	}
}

func TestAMachineClaimsAnAddressFromAPool(t *testing.T) {
	t.Parallel()
	f := startCluster(env.Project(t))
	machine, infra := f.machine("egress")
	infra.Spec.ExternalAddress = &infrav1.AddressSource{Pool: "role=egress"}
	f.Create(infra, machine)
	f.awaitReady(infra, "AddressUnavailable")

	_, err := f.Compute().Addresses.Insert(f.ID, harness.Region, &compute.Address{Name: "egress-1"}).Do()
	f.Must(err)
	f.Eventually("the reservation", func() error {
		if all := f.Cloud.Addresses(f.ID); len(all) == 0 || all[0].Status != "RESERVED" {
			return fmt.Errorf("there are %v", all)
		}
		return nil
	})
	ip := f.Cloud.Addresses(f.ID)[0].Address
	address := &computev1beta1.ComputeAddress{ObjectMeta: f.meta("egress-1")}
	address.Labels, address.Spec.Location = map[string]string{"role": "egress"}, harness.Region
	f.Create(address)
	f.reserve(address, ip)
	f.awaitReady(infra, "InstanceRunning")
	f.Must(f.Get(address))
	claim := address.Annotations[cnrm.ClaimAnnotation]
	if claim != "GCEMachine/egress" ||
		!slices.Contains(infra.Status.Addresses, clusterv1.MachineAddress{Type: clusterv1.MachineExternalIP, Address: ip}) {
		t.Errorf("%s is claimed by %q, and the machine has %v", ip, claim, infra.Status.Addresses)
	}
}

// A health check on InfrastructureReady would otherwise replace a whole fleet, or be switched off.
func TestAnOutageLeavesReadyAlone(t *testing.T) {
	t.Parallel()
	f := startCluster(env.Project(t))
	machine, infra := f.machine("steady")
	f.Create(infra, machine)
	f.awaitReady(infra, "InstanceRunning")

	f.Inject(emulator.Outage(emulator.Match{}))
	asked := f.Cloud.Calls(f.ID)["regions.get"]
	f.Restart()
	f.awaitReason(infra, &infra.Status.Conditions, "InstanceReady", "CloudUnavailable")
	f.Eventually("a second read of the region", func() error {
		if calls := f.Cloud.Calls(f.ID)["regions.get"] - asked; calls < 2 {
			return fmt.Errorf("there were %d", calls)
		}
		return nil
	})
	f.Must(f.Get(f.infra))
	for _, conditions := range [][]metav1.Condition{infra.Status.Conditions, f.infra.Status.Conditions} {
		if ready := condition(conditions, "Ready"); ready.Status != metav1.ConditionTrue {
			t.Errorf("Ready = %+v", ready)
		}
	}
}

func (f *fixture) requireWrites(want ...string) {
	f.T.Helper()
	if got := f.Writes(); !slices.Equal(got, want) {
		f.T.Fatalf("the writes to the cloud are %v, want %v", got, want)
	}
}

func TestPausingStopsEverything(t *testing.T) {
	t.Parallel()
	f := startCluster(env.Project(t))
	machine, infra := f.machine("sleeper")
	infra.Annotations = map[string]string{clusterv1.PausedAnnotation: ""}
	f.Create(infra, machine)
	f.awaitReason(infra, &infra.Status.Conditions, "Paused", "Paused")
	f.Reconcile(infra)
	f.requireWrites()
	f.Edit(infra, func() { delete(infra.Annotations, clusterv1.PausedAnnotation) })
	f.awaitReady(infra, "InstanceRunning")

	f.Edit(f.cluster, func() { f.cluster.Spec.Paused = new(true) })
	f.awaitReason(infra, &infra.Status.Conditions, "Paused", "Paused")
	f.awaitReason(f.infra, &f.infra.Status.Conditions, "Paused", "Paused")
	f.Delete(infra)
	f.Reconcile(infra)
	f.requireWrites("instances.insert")

	f.Edit(f.cluster, func() { f.cluster.Spec.Paused = nil })
	f.AwaitGone(infra)
	f.awaitReason(f.infra, &f.infra.Status.Conditions, "Paused", "NotPaused")
	f.RequireEmptyCloud()
}

func TestTheWatchFilterLeavesOthersAlone(t *testing.T) {
	t.Parallel()
	f := describeCluster(env.Project(t, "--watch-filter=blue"))
	f.infra.Labels = map[string]string{clusterv1.WatchLabel: "blue"}
	f.create()
	green, greenInfra := f.machine("green")
	blue, blueInfra := f.machine("blue")
	greenInfra.Labels, blueInfra.Labels = map[string]string{clusterv1.WatchLabel: "green"}, map[string]string{clusterv1.WatchLabel: "blue"}
	f.Create(greenInfra, green, blueInfra, blue)
	f.awaitReady(blueInfra, "InstanceRunning")
	// The green GCEMachine was made first, so the controller has seen it by now.
	f.Reconcile(blueInfra)
	f.requireWrites("instances.insert")
	f.Must(f.Get(greenInfra))
	if len(greenInfra.Status.Conditions)+len(greenInfra.Finalizers) > 0 {
		t.Errorf("another controller's object was touched: %+v", greenInfra)
	}
}
