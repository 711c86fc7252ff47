package clusterapi

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	infrav1 "github.com/gceactuator/gce-actuator/pkg/apis/infrastructure/v1alpha1"
	"github.com/gceactuator/gce-actuator/pkg/apis/records"
)

func TestADeploymentScalesRollsAndGoesWithItsCluster(t *testing.T) {
	t.Parallel()
	f := startCluster(env.Project(t))
	deployment := f.deployment("rolling", "small", 0)
	deployment.Spec.Rollout.Strategy.RollingUpdate.MaxSurge = new(intstr.FromInt32(3))
	deployment.Spec.Rollout.Strategy.Type = clusterv1.RollingUpdateMachineDeploymentStrategyType
	small := f.template("small", "e2-standard-2")
	f.Create(small, f.template("large", "n2-standard-8"), deployment)
	f.awaitReason(small, &small.Status.Conditions, "CapacityKnown", "Known")
	if cpus := small.Status.Capacity.Cpu().Value(); cpus != 2 || len(f.Writes()) > 0 {
		t.Errorf("at zero, the template offers %d CPUs and the cloud has seen %v", cpus, f.Writes())
	}

	before := f.APIWrites()
	f.Edit(deployment, func() { deployment.Spec.Replicas = new(int32(3)) })
	for _, infra := range f.awaitFleet(3, "e2-standard-2") {
		f.requireContract(&infra)
	}
	t.Logf("API-server writes for 3 machines, conflicts included: %d", f.APIWrites()-before)

	f.Edit(deployment, func() { deployment.Spec.Template.Spec.InfrastructureRef.Name = "large" })
	f.awaitFleet(3, "n2-standard-8")
	if names := f.VMNames(); len(names) != 3 {
		t.Errorf("after the roll there are VMs %v", names)
	}

	f.Edit(deployment, func() { deployment.Spec.Replicas = new(int32(0)) })
	f.awaitFleet(0, "")
	f.RequireEmptyCloud()

	f.Edit(deployment, func() { deployment.Spec.Replicas = new(int32(1)) })
	f.awaitFleet(1, "n2-standard-8")
	f.Delete(f.cluster)
	f.AwaitGone(f.cluster, f.infra)
	f.RequireEmptyCloud()
	// The subnetwork that the cluster named is not the cluster's to delete.
	inserts, deletes := f.countWrites("instances.insert"), f.countWrites("instances.delete")
	if inserts != 7 || deletes != 7 || len(f.Writes()) != 14 {
		t.Errorf("writes = %v, want 7 VMs made and deleted, and nothing else", f.Writes())
	}
}

// requireContract checks what a running worker took from its cluster, and what it tells Cluster API.
func (f *fixture) requireContract(infra *infrav1.GCEMachine) {
	f.T.Helper()
	vm := f.VM(infra.Name)
	zone, nic := path.Base(vm.Zone), vm.NetworkInterfaces[0]
	machine, _ := f.machine(infra.Name)
	f.Must(f.Get(machine))
	if want := fmt.Sprintf("gce://%s/%s/%s", f.ID, zone, vm.Name); machine.Spec.ProviderID != want || machine.Status.FailureDomain != zone {
		f.T.Errorf("the Machine has providerID %s in %q, want %s", machine.Spec.ProviderID, machine.Status.FailureDomain, want)
	}
	if !slices.Contains(machine.Status.Addresses, clusterv1.MachineAddress{Type: clusterv1.MachineInternalIP, Address: nic.NetworkIP}) {
		f.T.Errorf("addresses %v lack %s", machine.Status.Addresses, nic.NetworkIP)
	}
	if item := vm.Metadata.Items[0]; item.Key != "user-data" || *item.Value != bootstrapData || path.Base(nic.Subnetwork) != "shop-nodes" {
		f.T.Errorf("the VM has metadata %s and subnetwork %s", item.Key, nic.Subnetwork)
	}
	if vm.Labels[records.ClusterLabel(records.ClusterID(f.Namespace, clusterName))] != "owned" {
		f.T.Errorf("the VM's labels %v do not name the cluster", vm.Labels)
	}
	if strings.Contains(f.Log(f.Controller.Name), "s3cret") {
		f.T.Error("the bootstrap data is in the log")
	}
}

func TestARestartAndIdleReconcilesWriteNothing(t *testing.T) {
	t.Parallel()
	f := startCluster(env.Project(t))
	template := f.template("small", "e2-standard-2")
	f.Create(template, f.deployment("idle", "small", 1))
	infra := f.awaitFleet(1, "e2-standard-2")[0]
	f.awaitReason(template, &template.Status.Conditions, "CapacityKnown", "Known")

	var events string
	listEvents := func() string {
		return f.Kubectl("", "get", "events", "--field-selector=source=gce-actuator", "--output=name")
	}
	f.Eventually("the event of the VM's creation", func() error {
		events = listEvents()
		if events == "" {
			return errors.New("there is none")
		}
		return nil
	})

	f.Restart()
	f.AwaitInventory()
	f.Reconcile(&infra, template, f.infra)
	if writes := f.APIWrites(); writes > 0 {
		t.Errorf("%d writes went to the API server", writes)
	}
	f.requireWrites("instances.insert")
	if now := listEvents(); now != events {
		t.Errorf("events went from\n%sto\n%s", events, now)
	}
}

func TestAHealthCheckReplacesALostVM(t *testing.T) {
	t.Parallel()
	for name, lose := range map[string]func(f *fixture, zone, vm string) error{
		"deleted":   func(f *fixture, zone, vm string) error { return f.Cloud.DeleteVM(f.ID, zone, vm) },
		"preempted": func(f *fixture, zone, vm string) error { return f.Cloud.Preempt(f.ID, zone, vm) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := startCluster(env.Project(t))
			template := f.template("small", "e2-standard-2")
			if name == "preempted" {
				template.Spec.Template.Spec.ProvisioningModel = "Spot"
			}
			f.Create(template, f.deployment(name, "small", 1))
			old := f.awaitFleet(1, "e2-standard-2")[0]
			node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: old.Name}}
			if name == "preempted" {
				f.Await(node, "the interruptible label", func() bool {
					return metav1.HasLabel(node.ObjectMeta, clusterv1.InterruptibleLabel)
				})
			}

			// The check ignores the Node, and this label keeps it off the replacement while that is being built.
			machine, _ := f.machine(old.Name)
			f.Edit(machine, func() { machine.Labels["checked"] = "yes" })
			f.Create(&clusterv1.MachineHealthCheck{ObjectMeta: f.meta("check"), Spec: clusterv1.MachineHealthCheckSpec{
				ClusterName: clusterName,
				Selector:    metav1.LabelSelector{MatchLabels: map[string]string{"checked": "yes"}},
				Checks: clusterv1.MachineHealthCheckChecks{UnhealthyMachineConditions: []clusterv1.UnhealthyMachineCondition{
					{Type: clusterv1.MachineInfrastructureReadyCondition, Status: metav1.ConditionFalse, TimeoutSeconds: new(int32(1))},
				}},
			}})
			f.awaitReason(machine, &machine.Status.Conditions, clusterv1.MachineHealthCheckSucceededCondition,
				clusterv1.MachineHealthCheckSucceededReason)

			f.Must(lose(f, old.Status.FailureDomain, old.Name))
			replacement := f.awaitFleet(1, "e2-standard-2", old.Name)[0]
			f.AwaitGone(node)
			if names := f.VMNames(); !slices.Equal(names, []string{replacement.Name}) || f.countWrites("instances.insert") != 2 {
				t.Errorf("VMs = %v after %v, want only the replacement's", names, f.Writes())
			}
		})
	}
}
