package simulation

import (
	"encoding/json"
	"maps"

	"github.com/openshift/api/features"
	machinev1 "github.com/openshift/api/machine/v1beta1"
	machinecontroller "github.com/openshift/machine-api-operator/pkg/controller/machine"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/component-base/featuregate"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/gceactuator/gce-actuator/pkg/actuators/controllers/machineapi/drain"
	"github.com/gceactuator/gce-actuator/pkg/actuators/controllers/machineapi/machine"
	"github.com/gceactuator/gce-actuator/pkg/actuators/engine/instance"
	"github.com/gceactuator/gce-actuator/pkg/apis/condition"
	"github.com/gceactuator/gce-actuator/pkg/apis/records"
	"github.com/gceactuator/gce-actuator/pkg/cloud/names"
)

const (
	clusterID     = "sim"
	autoscaledSet = "autoscaled"
	image         = "projects/images/global/images/node"
	workers       = 3
)

// machineAPI runs the actuator under machine-api-operator's Machine controller, and the drain.
type machineAPI struct{}

func (machineAPI) String() string { return "Machine API" }

func (machineAPI) install(w *world) { w.must(w.kube.Create(w.ctx, autoscaledMachineSet())) }

func autoscaledMachineSet() *machinev1.MachineSet {
	return &machinev1.MachineSet{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: autoscaledSet, Annotations: map[string]string{
			"machine.openshift.io/cluster-api-autoscaler-node-group-min-size": "1",
		}},
		Spec: machinev1.MachineSetSpec{Replicas: new(int32(2))},
	}
}

func featureGate() featuregate.MutableFeatureGate {
	gate := featuregate.NewFeatureGate()
	migration := featuregate.Feature(features.FeatureGateMachineAPIMigration)
	utilruntime.Must(gate.Add(map[featuregate.Feature]featuregate.FeatureSpec{migration: {}}))
	return gate
}

func (machineAPI) addControllers(p *process, mgr manager.Manager, config instance.Config) error {
	machines, err := machine.Add(p.ctx, mgr, machine.Options{Instances: instance.New(p.ctx, config), Gate: featureGate(), Workers: workers})
	if err != nil {
		return err
	}
	return drain.Add(mgr, drain.Options{Machines: machines, Evict: p.evict, Workers: workers, Limit: p.world.maxDrains})
}

func (machineAPI) clusterLabel() string { return records.ClusterLabel(clusterID) }

func (machineAPI) blank(name string) client.Object {
	return &machinev1.Machine{ObjectMeta: named(name)}
}

func providerSpec(m *trackedMachine) *machinev1.GCPMachineProviderSpec {
	wanted, mark := m.manifest, func() map[string]string { return map[string]string{idLabel: m.id} }
	spec := &machinev1.GCPMachineProviderSpec{
		Region: names.RegionOf(wanted.zone), Zone: wanted.zone, MachineType: wanted.machineType, Labels: mark(),
		Disks: []*machinev1.GCPDisk{
			{Boot: true, AutoDelete: true, SizeGB: bootDiskGB + wanted.extraGB, Type: "pd-ssd", Image: image, Labels: mark()},
		},
		NetworkInterfaces:  []*machinev1.GCPNetworkInterface{{Network: "main", Subnetwork: "nodes", PublicIP: wanted.address != ""}},
		CredentialsSecret:  &corev1.LocalObjectReference{Name: credentialsSecret},
		UserDataSecret:     &corev1.LocalObjectReference{Name: userDataSecret},
		DeletionProtection: wanted.protected, TargetPools: wanted.pools,
	}
	if wanted.spot {
		spec.ProvisioningModel = new(machinev1.GCPSpotInstance)
	}
	if wanted.keepDisk {
		labels := map[string]string{idLabel: m.id, keptLabel: "yes"}
		spec.Disks = append(spec.Disks, &machinev1.GCPDisk{SizeGB: 64, Type: "pd-ssd", Labels: labels})
	}
	if wanted.colour != "" {
		spec.Labels["colour"], spec.Tags = wanted.colour, []string{wanted.colour}
		spec.Metadata = []*machinev1.GCPMetadata{{Key: "colour", Value: &wanted.colour}}
	}
	if wanted.diskColour != "" {
		spec.Disks[0].Labels["colour"] = wanted.diskColour
	}
	if wanted.invalid {
		spec.Disks[0].Boot = false
	}
	return spec
}

const (
	fallbackKey   = "gce-actuator.dev/fallback"
	onStockoutKey = "gce-actuator.dev/on-stockout"
	onDriftKey    = "gce-actuator.dev/on-drift"
	pausedKey     = "gce-actuator.dev/paused"
	addressKey    = "gce-actuator.dev/external-address"
	extraSpecKey  = "gce-actuator.dev/extra-spec"
)

func optionAnnotations(wanted machineManifest) map[string]string {
	options := map[string]string{fallbackKey: wanted.fallback, onStockoutKey: wanted.onStockout, addressKey: wanted.address}
	if wanted.paused {
		options[pausedKey] = "true"
	}
	if wanted.revert {
		options[onDriftKey] = "Revert"
	}
	if wanted.flex {
		options[extraSpecKey] = "{provisioningModel: FLEX_START, maxRunDuration: 7d, requestValidForDuration: 3m}"
	}
	maps.DeleteFunc(options, func(_, value string) bool { return value == "" })
	return options
}

func rawSpec(spec any) *runtime.RawExtension {
	raw, err := json.Marshal(spec)
	if err != nil {
		panic(err)
	}
	return &runtime.RawExtension{Raw: raw}
}

func (machineAPI) setSpec(w *world, object client.Object, m *trackedMachine) {
	stored, wanted := object.(*machinev1.Machine), m.manifest
	metav1.SetMetaDataLabel(&stored.ObjectMeta, idLabel, m.id)
	metav1.SetMetaDataLabel(&stored.ObjectMeta, machinev1.MachineClusterIDLabel, clusterID)
	if wanted.controlPlane {
		stored.Labels["machine.openshift.io/cluster-api-machine-role"] = "master"
	}
	if !w.drains {
		annotate(stored, machinecontroller.ExcludeNodeDrainingAnnotation, "true")
	}
	options := optionAnnotations(wanted)
	for _, key := range []string{fallbackKey, onStockoutKey, onDriftKey, pausedKey, addressKey, extraSpecKey} {
		annotate(stored, key, options[key])
	}
	if wanted.autoscaled {
		stored.OwnerReferences = []metav1.OwnerReference{
			{APIVersion: machinev1.GroupVersion.String(), Kind: "MachineSet", Name: autoscaledSet, Controller: new(true)},
		}
	}
	stored.Spec.ProviderSpec.Value = rawSpec(providerSpec(m))
}

func (machineAPI) handOver(w *world, object client.Object, id string) {
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: object.GetName()}, Spec: corev1.NodeSpec{ProviderID: id}}
	w.must(client.IgnoreNotFound(w.kube.Delete(w.ctx, node)))
	w.must(w.kube.Create(w.ctx, node))
	object.SetFinalizers([]string{machinev1.MachineFinalizer})
	object.(*machinev1.Machine).Spec.ProviderID = &id
}

func (machineAPI) read(object client.Object) (machineStatus, bool) {
	stored, ok := object.(*machinev1.Machine)
	if !ok {
		return machineStatus{}, false
	}
	seen := machineStatus{
		deleting:       stored.DeletionTimestamp != nil,
		phase:          ptr.Deref(stored.Status.Phase, ""),
		providerID:     ptr.Deref(stored.Spec.ProviderID, ""),
		record:         stored.Annotations[records.Annotation],
		outOfResources: ptr.Deref(stored.Status.ErrorReason, "") == machinev1.InsufficientResourcesMachineError,
	}
	seen.failed = seen.phase == machinev1.PhaseFailed
	for _, address := range stored.Status.Addresses {
		seen.addresses = append(seen.addresses, address.Address)
	}
	for _, c := range stored.Status.Conditions {
		switch c.Type {
		case condition.InstanceReady:
			seen.reason, seen.message = condition.Reason(c.Reason), c.Message
		case condition.SpecApplied:
			seen.applied, seen.appliedMessage = condition.Reason(c.Reason), c.Message
		case condition.Drifted:
			seen.drifted = c.Message
		case machinev1.MachineDrained:
			seen.drain, seen.drainMessage = condition.Reason(c.Reason), c.Message
		default:
		}
	}
	return seen, true
}

// join links the Machine to a Node. The library then stops polling, so a lost wake-up shows.
func (a machineAPI) join(w *world, name string) {
	stored := a.blank(name).(*machinev1.Machine)
	w.updateStatus(stored, func() {
		if len(stored.Status.Addresses) > 0 {
			stored.Status.NodeRef = &corev1.ObjectReference{Kind: "Node", Name: name}
		}
	})
	// A Node that joins after the deletion is not drained, by any provider.
	if w.drains && stored.Status.NodeRef != nil && stored.DeletionTimestamp == nil {
		w.registerNode(stored)
	}
}
