package simulation

import (
	"encoding/json"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/gceactuator/gce-actuator/pkg/actuators/controllers/clusterapi"
	"github.com/gceactuator/gce-actuator/pkg/actuators/engine/instance"
	"github.com/gceactuator/gce-actuator/pkg/apis/condition"
	"github.com/gceactuator/gce-actuator/pkg/apis/gcpprovider"
	infrav1 "github.com/gceactuator/gce-actuator/pkg/apis/infrastructure/v1alpha1"
	"github.com/gceactuator/gce-actuator/pkg/apis/records"
)

// clusterAPI runs the infrastructure provider. It plays the part of Cluster API's own controllers.
type clusterAPI struct{}

var failureDomains = []string{zoneA, zoneB, region + "-c"}

func (clusterAPI) String() string { return "Cluster API" }

func infrastructure(kind, name string) clusterv1.ContractVersionedObjectReference {
	return clusterv1.ContractVersionedObjectReference{APIGroup: infrav1.GroupVersion.Group, Kind: kind, Name: name}
}

func ownedBy(kind, name string) []metav1.OwnerReference {
	return []metav1.OwnerReference{{APIVersion: clusterv1.GroupVersion.String(), Kind: kind, Name: name}}
}

func (clusterAPI) install(w *world) {
	w.must(w.cloud.Add("projects/" + project + "/regions/" + region + "/backendServices/api"))
	cluster := &clusterv1.Cluster{
		ObjectMeta: named(clusterID),
		Spec:       clusterv1.ClusterSpec{InfrastructureRef: infrastructure("GCECluster", clusterID)},
	}
	w.must(w.kube.Create(w.ctx, cluster))
	w.updateStatus(cluster, func() {
		cluster.Status.Initialization.InfrastructureProvisioned = new(true)
		for _, zone := range failureDomains {
			cluster.Status.FailureDomains = append(cluster.Status.FailureDomains, clusterv1.FailureDomain{Name: zone})
		}
	})
	w.must(w.kube.Create(w.ctx, &infrav1.GCECluster{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: clusterID, OwnerReferences: ownedBy("Cluster", clusterID)},
		Spec: infrav1.GCEClusterSpec{
			Region: region, CredentialsSecret: &infrav1.LocalReference{Name: credentialsSecret},
			ControlPlaneEndpoint:     clusterv1.APIEndpoint{Host: "192.0.2.1", Port: 6443},
			ControlPlaneLoadBalancer: infrav1.LoadBalancer{BackendService: "api"},
		},
	}))
}

func (clusterAPI) addControllers(p *process, mgr manager.Manager, config instance.Config) error {
	return clusterapi.Add(p.ctx, mgr, clusterapi.Options{Instances: instance.New(p.ctx, config), Secrets: config.Secrets, Workers: workers})
}

func (clusterAPI) clusterLabel() string {
	return records.ClusterLabel(records.ClusterID(namespace, clusterID))
}

func (clusterAPI) blank(name string) client.Object {
	return &infrav1.GCEMachine{ObjectMeta: named(name)}
}

func (clusterAPI) setSpec(w *world, object client.Object, m *trackedMachine) {
	owner := &clusterv1.Machine{
		ObjectMeta: named(m.id),
		Spec: clusterv1.MachineSpec{
			ClusterName: clusterID, InfrastructureRef: infrastructure("GCEMachine", m.name),
			Bootstrap: clusterv1.Bootstrap{DataSecretName: new(userDataSecret)},
		},
	}
	if m.manifest.controlPlane {
		owner.Labels = map[string]string{clusterv1.MachineControlPlaneLabel: ""}
	}
	w.must(client.IgnoreAlreadyExists(w.kube.Create(w.ctx, owner)))

	stored := object.(*infrav1.GCEMachine)
	stored.Labels = map[string]string{idLabel: m.id, clusterv1.ClusterNameLabel: clusterID}
	stored.OwnerReferences = ownedBy("Machine", m.id)
	raw, err := json.Marshal(providerSpec(m))
	w.must(err)
	spec, _ := gcpprovider.Parse(raw, optionAnnotations(m.manifest))
	stored.Spec.InstanceSpec = spec.InstanceSpec
}

func (clusterAPI) handOver(_ *world, object client.Object, id string) {
	object.SetFinalizers([]string{"infrastructure.gce-actuator.dev/instance"})
	object.(*infrav1.GCEMachine).Spec.ProviderID = id
}

func (clusterAPI) read(object client.Object) (machineStatus, bool) {
	stored, ok := object.(*infrav1.GCEMachine)
	if !ok {
		return machineStatus{}, false
	}
	seen := machineStatus{deleting: stored.DeletionTimestamp != nil, providerID: stored.Spec.ProviderID}
	seen.record = stored.Annotations[records.Annotation]
	for _, address := range stored.Status.Addresses {
		seen.addresses = append(seen.addresses, address.Address)
	}
	if applied := meta.FindStatusCondition(stored.Status.Conditions, condition.SpecApplied); applied != nil {
		seen.applied, seen.appliedMessage = condition.Reason(applied.Reason), applied.Message
	}
	if drifted := meta.FindStatusCondition(stored.Status.Conditions, condition.Drifted); drifted != nil {
		seen.drifted = drifted.Message
	}
	if ready := meta.FindStatusCondition(stored.Status.Conditions, condition.InstanceReady); ready != nil {
		seen.reason, seen.message = condition.Reason(ready.Reason), ready.Message
	}
	// Cluster API has no phase Failed. These are the conditions that say the same.
	switch seen.reason {
	case condition.ReasonInvalidSpec, condition.ReasonRequestRefused:
		seen.failed, seen.awaitsEdit = seen.providerID == "", true
	case condition.ReasonInstanceLost, condition.ReasonPreempted:
		seen.failed = true
	default:
		seen.outOfResources = strings.Contains(seen.message, "has given up")
		seen.failed = seen.outOfResources
	}
	return seen, true
}

func (clusterAPI) join(*world, string) {}
