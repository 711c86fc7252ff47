package clusterapi

import (
	"context"
	"hash/fnv"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/gceactuator/gce-actuator/pkg/actuators/engine/instance"
	"github.com/gceactuator/gce-actuator/pkg/actuators/model/infraspec"
	"github.com/gceactuator/gce-actuator/pkg/actuators/model/machines"
	"github.com/gceactuator/gce-actuator/pkg/apis/condition"
	infrav1 "github.com/gceactuator/gce-actuator/pkg/apis/infrastructure/v1alpha1"
	"github.com/gceactuator/gce-actuator/pkg/apis/records"
)

const bootstrapDataKey = "value"

// surroundings are the objects that a GCEMachine depends on. Deletion goes on without any of them.
type surroundings struct {
	home
	clusterName string
	// machine is nil unless it owns the GCEMachine and refers to it. A copy keeps the original's owner.
	machine *clusterv1.Machine
}

func (r *machineReconciler) surroundingsOf(ctx context.Context, object *infrav1.GCEMachine) (surroundings, error) {
	around := surroundings{clusterName: object.Labels[clusterv1.ClusterNameLabel]}
	owner, err := find[clusterv1.Machine](ctx, r.client, object.Namespace, ownerName(object, "Machine"))
	if err != nil {
		return around, err
	}
	if owner != nil && referred(owner.Spec.InfrastructureRef, machineKind) == object.Name {
		around.machine, around.clusterName = owner, owner.Spec.ClusterName
	}
	around.home, err = r.findHome(ctx, object.Namespace, around.clusterName)
	return around, err
}

// awaited returns what the life cycle cannot go on without, or nil.
func (s surroundings) awaited(object *infrav1.GCEMachine) *condition.Problem {
	switch {
	case s.machine == nil:
		return condition.Problemf(reasonWaitingForMachine, "No Machine owns this object yet. Name it in a Machine's spec.infrastructureRef.")
	case s.cluster == nil:
		return condition.Problemf(reasonWaitingForCluster, "Cluster %q does not exist. Create it; work then resumes by itself.", s.clusterName)
	case !s.complete:
		return condition.Problemf(reasonWaitingForInfra, "GCECluster %q does not exist. Create it; work then resumes by itself.", s.cluster.Spec.InfrastructureRef.Name)
	case object.Spec.ProviderID != "":
		// The rest is needed only to build, and is missing for a while after a move or a restore.
		return nil
	case !ptr.Deref(s.cluster.Status.Initialization.InfrastructureProvisioned, false):
		return condition.Problemf(reasonWaitingForInfra, "The infrastructure of Cluster %q is not provisioned yet; see its InfrastructureReady condition.", s.clusterName)
	case s.machine.Spec.Bootstrap.DataSecretName == nil:
		return condition.Problemf(reasonWaitingForBootstrapData, "Machine %q has no spec.bootstrap.dataSecretName yet; see its BootstrapConfigReady condition.", s.machine.Name)
	case s.machine.Spec.FailureDomain == "" && object.Spec.Zone == "" && s.defaultZone(object) == "":
		return condition.Problemf(reasonWaitingForFailureDomain, "Cluster %q has no failure domains. Set the Machine's failureDomain, this object's zone, or the GCECluster's zones.", s.clusterName)
	}
	return nil
}

// defaultZone is the zone that was chosen or, the first time, one of the cluster's. The hash
// spreads machines, and gives every pass the same answer until the record holds it.
func (s surroundings) defaultZone(object *infrav1.GCEMachine) string {
	if zone := chosenZone(object); zone != "" {
		return zone
	}
	zones := s.zones()
	if len(zones) == 0 {
		return ""
	}
	hash := fnv.New32a()
	hash.Write([]byte(object.Name))
	return zones[hash.Sum32()%uint32(len(zones))]
}

// chosenZone is where the object's VM is or was asked for, or "". Status is no source: a move drops it.
func chosenZone(object *infrav1.GCEMachine) string {
	subject := identify(object)
	if record, err := records.ParseInstance(subject.Record); err == nil && record.BelongsTo(subject.Namespace, subject.Name) && record.Location().Zone != "" {
		return record.Location().Zone
	}
	if parts := strings.Split(strings.TrimPrefix(subject.ProviderID, "gce://"), "/"); len(parts) == 3 && !subject.CopiedProviderID() {
		return parts[1]
	}
	return ""
}

func keyOf(name types.NamespacedName) machines.Key {
	return machines.Key{Kind: machineKind, Namespace: name.Namespace, Name: name.Name}
}

func identify(object *infrav1.GCEMachine) *machines.Description {
	return &machines.Description{
		Key:        keyOf(client.ObjectKeyFromObject(object)),
		VMName:     object.Name,
		Record:     object.Annotations[records.Annotation],
		ProviderID: object.Spec.ProviderID,
	}
}

// describe returns a GCEMachine as the life cycle sees it, without the functions that reach the cluster.
func describe(object *infrav1.GCEMachine, around surroundings) *machines.Description {
	subject := identify(object)
	subject.UID, subject.ResourceVersion, subject.Created = object.UID, object.ResourceVersion, object.CreationTimestamp.Time
	subject.ClusterID = infraspec.ClusterID(object.Namespace, around.clusterName)
	subject.Provisioned = object.Status.Initialization.Provisioned
	subject.Untouched = !controllerutil.ContainsFinalizer(object, finalizer)
	subject.UserDataKey, subject.Windows = bootstrapDataKey, object.Spec.OperatingSystem == infrav1.Windows

	place, bootstrapSecret := infraspec.Placement{Cluster: around.defaults, DefaultZone: around.defaultZone(object)}, ""
	if machine := around.machine; machine != nil {
		_, place.ControlPlane = machine.Labels[clusterv1.MachineControlPlaneLabel]
		place.FailureDomain, bootstrapSecret = machine.Spec.FailureDomain, ptr.Deref(machine.Spec.Bootstrap.DataSecretName, "")
	}
	subject.Spec, subject.Options, subject.Findings = infraspec.Resolve(&object.Spec, place)
	subject.Findings = append(subject.Findings, infraspec.StrayAnnotations(object.Annotations)...)
	if bootstrapSecret != "" {
		subject.Spec.UserDataSecret = &corev1.LocalObjectReference{Name: bootstrapSecret}
	}

	if service := around.defaults.ControlPlaneLoadBalancer.BackendService; place.ControlPlane && service != "" {
		zone := subject.Spec.Zone
		if chosen := chosenZone(object); object.Spec.ProviderID != "" && chosen != "" {
			zone = chosen // An edit of the zone does not move the VM.
		}
		subject.InstanceGroup, subject.BackendService = "control-plane-"+subject.ClusterID+"-"+zone, service
	}
	return subject
}

func (r *machineReconciler) subject(object *infrav1.GCEMachine, around surroundings) *instance.Machine {
	name := client.ObjectKeyFromObject(object)
	subject := &instance.Machine{Description: describe(object, around)}
	subject.Wake = r.waker(name)
	subject.Save = func(ctx context.Context, record string) error {
		return r.patch(ctx, object, func(next *infrav1.GCEMachine) { hold(next, record) })
	}
	subject.Claimed = func(ctx context.Context, providerID string) (bool, error) {
		var claimants infrav1.GCEMachineList
		err := r.client.List(ctx, &claimants, client.MatchingFields{providerIDIndex: providerID})
		return slices.ContainsFunc(claimants.Items, func(other infrav1.GCEMachine) bool {
			return client.ObjectKeyFromObject(&other) != name && !identify(&other).CopiedProviderID()
		}), err
	}
	return subject
}
