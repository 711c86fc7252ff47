package fleet

import (
	"maps"
	"slices"
	"strings"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gceactuator/gce-actuator/pkg/actuators/model/machines"
	"github.com/gceactuator/gce-actuator/pkg/apis/condition"
	"github.com/gceactuator/gce-actuator/pkg/apis/gcpprovider"
	infrav1 "github.com/gceactuator/gce-actuator/pkg/apis/infrastructure/v1alpha1"
)

// ownerPrefix marks, among a GCEMachine's conditions, those of its Machine.
const ownerPrefix = "Machine "

func (f *Fleet) addClusterAPI(objects []runtime.Object) {
	addSet := func(object Object, replicas *int32, spec *clusterv1.MachineSpec) {
		if spec.InfrastructureRef.APIGroup == infrav1.GroupVersion.Group {
			noTemplate := func() *machines.Description { return nil }
			f.Sets = append(f.Sets, &Set{Object: object, Wanted: ptr.Deref(replicas, 1), ClusterAPI: true, Template: noTemplate})
		}
	}
	for _, deployment := range ofType[*clusterv1.MachineDeployment](objects) {
		addSet(objectOf("MachineDeployment", deployment), deployment.Spec.Replicas, &deployment.Spec.Template.Spec)
	}
	for _, set := range ofType[*clusterv1.MachineSet](objects) {
		if set.Labels[clusterv1.MachineDeploymentNameLabel] == "" {
			addSet(objectOf("MachineSet", set), set.Spec.Replicas, &set.Spec.Template.Spec)
		}
	}

	f.addClusters(objects)
	owners := map[types.NamespacedName]*clusterv1.Machine{}
	for _, owner := range ofType[*clusterv1.Machine](objects) {
		if reference := owner.Spec.InfrastructureRef; reference.APIGroup == infrav1.GroupVersion.Group {
			owners[types.NamespacedName{Namespace: owner.Namespace, Name: reference.Name}] = owner
		}
	}
	for _, object := range ofType[*infrav1.GCEMachine](objects) {
		f.Machines = append(f.Machines, f.fromClusterAPI(object, owners[client.ObjectKeyFromObject(object)]))
	}
}

// fromClusterAPI takes a nil owner for a GCEMachine that no Machine refers to.
func (f *Fleet) fromClusterAPI(object *infrav1.GCEMachine, owner *clusterv1.Machine) *Machine {
	m := &Machine{
		Object:      objectOf(machines.KindGCEMachine, object),
		VMState:     object.Status.InstanceState,
		ClusterName: object.Labels[clusterv1.ClusterNameLabel],

		zone:        object.Status.FailureDomain,
		machineType: object.Status.MachineType,
		readiness:   condition.InstanceReady,
	}
	if owner != nil {
		m.ClusterName = owner.Spec.ClusterName
		_, m.ControlPlane = owner.Labels[clusterv1.MachineControlPlaneLabel]
	}
	m.Cluster = f.byClusterName[types.NamespacedName{Namespace: m.Namespace, Name: m.ClusterName}]
	m.Description = sync.OnceValue(func() *machines.Description { return m.describe(object, owner) })
	for _, c := range object.Status.Conditions {
		// Ready only mirrors InstanceReady.
		if c.Type != clusterv1.ReadyCondition {
			m.Conditions = append(m.Conditions, standardCondition("", c))
		}
	}
	if owner == nil {
		return m
	}

	m.Owner, m.OwnerUID, m.Phase = owner.Name, owner.UID, owner.Status.Phase
	m.Node, m.awaitsNode = owner.Status.NodeRef.Name, owner.Status.NodeRef.Name == ""
	if owner.DeletionTimestamp != nil {
		m.Deleted = owner.DeletionTimestamp.Time
	}
	if set := metav1.GetControllerOfNoCopy(owner); set != nil {
		m.Set = Ref{set.Kind, owner.Namespace, set.Name}
	}
	if deployment := owner.Labels[clusterv1.MachineDeploymentNameLabel]; deployment != "" {
		m.Set = Ref{"MachineDeployment", owner.Namespace, deployment}
	}
	for _, key := range slices.Sorted(maps.Keys(owner.Annotations)) {
		if strings.HasPrefix(key, clusterv1.PreDrainDeleteHookAnnotationPrefix) ||
			strings.HasPrefix(key, clusterv1.PreTerminateDeleteHookAnnotationPrefix) {
			m.Hooks = append(m.Hooks, key)
		}
	}
	for _, c := range owner.Status.Conditions {
		if c.Type == clusterv1.MachineBootstrapConfigReadyCondition ||
			c.Type == clusterv1.MachineDeletingCondition && c.Status == metav1.ConditionTrue {
			m.Conditions = append(m.Conditions, standardCondition(ownerPrefix, c))
		}
	}
	return m
}

func (m *Machine) describe(object *infrav1.GCEMachine, owner *clusterv1.Machine) *machines.Description {
	owners := machines.Owners{Machine: owner, ClusterName: m.ClusterName}
	if m.Cluster != nil {
		owners.Cluster = m.Cluster.Layout
	}
	description := machines.DescribeGCEMachine(object, owners)
	if description.Spec.Zone == "" {
		// The controller has yet to choose one.
		description.Findings = slices.DeleteFunc(description.Findings, func(f gcpprovider.Finding) bool { return f.Path == "zone" })
	}
	return description
}
