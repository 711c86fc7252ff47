// Package clusterapi tests the built controller, under the shipped role, with Cluster API's own manager and clusterctl.
package clusterapi

import (
	"fmt"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gceactuator/gce-actuator/internal/sandbox"
	infrav1 "github.com/gceactuator/gce-actuator/pkg/apis/infrastructure/v1alpha1"
	"github.com/gceactuator/gce-actuator/test/harness"
)

var env *harness.Env

func TestMain(m *testing.M) { harness.Main(m, &env, options("companions/crd/*.yaml")) }

// options describe a management cluster without OpenShift's CRDs.
func options(crds ...string) harness.Options {
	return harness.Options{
		Controllers: []string{"clusterapi"},
		RBAC:        []string{"clusterapi/rbac/role.yaml"},
		NoPeers:     true,
		Sandbox:     sandbox.Options{ClusterAPI: true, CRDs: append([]string{}, crds...)},
	}
}

const (
	clusterName     = "shop"
	bootstrapSecret = "bootstrap"
	bootstrapData   = "#cloud-config\nruncmd: [join --token=s3cret]\n"
)

// A fixture is a project with the objects of one Cluster.
type fixture struct {
	*harness.Project
	cluster *clusterv1.Cluster
	infra   *infrav1.GCECluster
}

// describeCluster returns a Cluster's objects, for a test to change before it calls create.
func describeCluster(p *harness.Project) *fixture {
	f := &fixture{Project: p}
	f.cluster = &clusterv1.Cluster{ObjectMeta: f.meta(clusterName), Spec: clusterv1.ClusterSpec{
		InfrastructureRef: infraRef("GCECluster", clusterName),
		ControlPlaneRef: clusterv1.ContractVersionedObjectReference{APIGroup: "controlplane.cluster.x-k8s.io",
			Kind: "SandboxControlPlane", Name: clusterName},
	}}
	f.infra = &infrav1.GCECluster{ObjectMeta: f.meta(clusterName), Spec: infrav1.GCEClusterSpec{
		Region:               harness.Region,
		Network:              infrav1.NetworkReference{Network: "shop-network", Subnetwork: "shop-nodes"},
		CredentialsSecret:    &infrav1.LocalReference{Name: "gcp-cloud-credentials"},
		ControlPlaneEndpoint: clusterv1.APIEndpoint{Host: "api.shop.invalid", Port: 6443},
	}}
	return f
}

func (f *fixture) create() {
	f.T.Helper()
	plane := &unstructured.Unstructured{}
	plane.SetAPIVersion("controlplane.cluster.x-k8s.io/v1beta2")
	plane.SetKind("SandboxControlPlane")
	plane.SetNamespace(f.Namespace)
	plane.SetName(clusterName)
	secret := &corev1.Secret{ObjectMeta: f.meta(bootstrapSecret),
		StringData: map[string]string{"value": bootstrapData, "format": "cloud-config"}}
	f.Create(secret, plane, f.infra, f.cluster)
}

func (f *fixture) awaitProvisioned() {
	f.T.Helper()
	f.Await(f.cluster, "provisioned infrastructure", func() bool {
		return ptr.Deref(f.cluster.Status.Initialization.InfrastructureProvisioned, false)
	})
}

// startCluster returns a provisioned Cluster.
func startCluster(p *harness.Project, edits ...func(*infrav1.GCEClusterSpec)) *fixture {
	p.T.Helper()
	f := describeCluster(p)
	for _, edit := range edits {
		edit(&f.infra.Spec)
	}
	f.create()
	f.awaitProvisioned()
	return f
}

func (f *fixture) meta(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: f.Namespace, Name: name}
}

func infraRef(kind, name string) clusterv1.ContractVersionedObjectReference {
	return clusterv1.ContractVersionedObjectReference{APIGroup: infrav1.GroupVersion.Group, Kind: kind, Name: name}
}

// workerSpec leaves project, zone, network and credentials to the cluster.
func workerSpec(machineType string) infrav1.GCEMachineSpec {
	return infrav1.GCEMachineSpec{InstanceSpec: infrav1.InstanceSpec{
		MachineType: machineType,
		Disks:       []infrav1.Disk{{Boot: true, AutoDelete: true, SizeGB: 50, Image: "node"}},
	}}
}

func machineSpec(kind, name string) clusterv1.MachineSpec {
	return clusterv1.MachineSpec{ClusterName: clusterName, InfrastructureRef: infraRef(kind, name),
		Bootstrap: clusterv1.Bootstrap{DataSecretName: new(bootstrapSecret)}}
}

func (f *fixture) machine(name string) (*clusterv1.Machine, *infrav1.GCEMachine) {
	return &clusterv1.Machine{ObjectMeta: f.meta(name), Spec: machineSpec("GCEMachine", name)},
		&infrav1.GCEMachine{ObjectMeta: f.meta(name), Spec: workerSpec("e2-standard-2")}
}

func (f *fixture) template(name, machineType string) *infrav1.GCEMachineTemplate {
	template := &infrav1.GCEMachineTemplate{ObjectMeta: f.meta(name)}
	template.Spec.Template.Spec = workerSpec(machineType)
	return template
}

func (f *fixture) deployment(name, template string, replicas int32) *clusterv1.MachineDeployment {
	return &clusterv1.MachineDeployment{ObjectMeta: f.meta(name), Spec: clusterv1.MachineDeploymentSpec{
		ClusterName: clusterName, Replicas: &replicas,
		Selector: metav1.LabelSelector{MatchLabels: map[string]string{"pool": name}},
		Template: clusterv1.MachineTemplateSpec{
			ObjectMeta: clusterv1.ObjectMeta{Labels: map[string]string{"pool": name}},
			Spec:       machineSpec("GCEMachineTemplate", template),
		},
	}}
}

// awaitFleet waits until there are exactly count Machines, each with a Node and a ready VM of that
// type, and none of them has an excluded name.
func (f *fixture) awaitFleet(count int, machineType string, excluded ...string) []infrav1.GCEMachine {
	f.T.Helper()
	var infras infrav1.GCEMachineList
	f.Eventually(fmt.Sprintf("%d running Machines of type %s", count, machineType), func() error {
		var machines clusterv1.MachineList
		infras = infrav1.GCEMachineList{}
		f.Must(f.Client.List(f.Context(), &machines, client.InNamespace(f.Namespace)))
		f.Must(f.Client.List(f.Context(), &infras, client.InNamespace(f.Namespace)))
		if len(machines.Items) != count || len(infras.Items) != count {
			return fmt.Errorf("there are %d Machines and %d GCEMachines", len(machines.Items), len(infras.Items))
		}
		for _, infra := range infras.Items {
			ready := condition(infra.Status.Conditions, "Ready")
			if ready.Status != metav1.ConditionTrue || infra.Status.MachineType != machineType || slices.Contains(excluded, infra.Name) {
				return fmt.Errorf("%s is a %q with %+v", infra.Name, infra.Status.MachineType, ready)
			}
		}
		for _, machine := range machines.Items {
			if machine.Status.Phase != string(clusterv1.MachinePhaseRunning) || !machine.Status.NodeRef.IsDefined() {
				return fmt.Errorf("%s is %s with %+v", machine.Name, machine.Status.Phase, condition(machine.Status.Conditions, "Ready"))
			}
		}
		return nil
	})
	return infras.Items
}

func condition(conditions []metav1.Condition, conditionType string) metav1.Condition {
	return ptr.Deref(meta.FindStatusCondition(conditions, conditionType), metav1.Condition{})
}

// awaitReason waits until the object's condition of that type has that reason. conditions must point into the object.
func (f *fixture) awaitReason(object client.Object, conditions *[]metav1.Condition, conditionType, reason string) metav1.Condition {
	f.T.Helper()
	f.Await(object, conditionType+" with reason "+reason, func() bool { return condition(*conditions, conditionType).Reason == reason })
	return condition(*conditions, conditionType)
}

func (f *fixture) awaitReady(infra *infrav1.GCEMachine, reason string) metav1.Condition {
	f.T.Helper()
	return f.awaitReason(infra, &infra.Status.Conditions, "Ready", reason)
}

func (f *fixture) countWrites(method string) int {
	return len(slices.DeleteFunc(f.Writes(), func(write string) bool { return write != method }))
}
