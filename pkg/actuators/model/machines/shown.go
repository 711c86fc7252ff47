package machines

import (
	"encoding/json"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	infrav1 "github.com/gceactuator/gce-actuator/pkg/apis/infrastructure/v1alpha1"
	"github.com/gceactuator/gce-actuator/pkg/apis/records"
	"github.com/gceactuator/gce-actuator/pkg/cloud/names"
)

// readObject fills in what both APIs keep in an object's metadata.
func (d *Description) readObject(object metav1.Object) {
	d.UID, d.ResourceVersion = object.GetUID(), object.GetResourceVersion()
	d.Generation, d.Created = object.GetGeneration(), object.GetCreationTimestamp().Time
	for key, value := range object.GetAnnotations() {
		if key != records.Annotation {
			d.OtherAnnotationBytes += len(key) + len(value)
		}
	}
}

func (s *Shown) add(kind corev1.NodeAddressType, address string) {
	if kind == corev1.NodeInternalIP {
		s.InternalIPs = append(s.InternalIPs, address)
	} else if where, ok := names.ParseZonalDNSName(address); ok {
		s.Location = where
	}
}

func shownByMachine(machine *machinev1.Machine) Shown {
	var shown Shown
	for _, address := range machine.Status.Addresses {
		shown.add(address.Type, address.Address)
	}
	if len(machine.Status.Addresses) == 0 && ptr.Deref(machine.Status.Phase, "") != machinev1.PhaseProvisioning {
		// If it has a providerID, it was created with that.
		shown.ExistedBy = machine.CreationTimestamp.Time
	}
	var provider machinev1.GCPMachineProviderStatus
	if status := machine.Status.ProviderStatus; status != nil && json.Unmarshal(status.Raw, &provider) == nil {
		created := meta.FindStatusCondition(provider.Conditions, string(machinev1.MachineCreated))
		// An earlier time was not written for this object.
		if created != nil && created.Status == metav1.ConditionTrue && !created.LastTransitionTime.Before(&machine.CreationTimestamp) {
			shown.ExistedBy = created.LastTransitionTime.Time
		}
	}
	return shown
}

func shownByGCEMachine(object *infrav1.GCEMachine, owner *clusterv1.Machine) Shown {
	var shown Shown
	addresses := object.Status.Addresses
	if len(addresses) == 0 && owner != nil {
		addresses = owner.Status.Addresses
	}
	for _, address := range addresses {
		shown.add(corev1.NodeAddressType(address.Type), address.Address)
	}
	switch ready := meta.FindStatusCondition(object.Status.Conditions, clusterv1.ReadyCondition); {
	case ready != nil && ready.Status == metav1.ConditionTrue:
		shown.ExistedBy = ready.LastTransitionTime.Time
	case !object.Status.Initialization.Provisioned:
		// If it has a providerID, it was created with that.
		shown.ExistedBy = object.CreationTimestamp.Time
	}
	return shown
}
