package fleet

import (
	"encoding/json"
	"sync"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	machinecontroller "github.com/openshift/machine-api-operator/pkg/controller/machine"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/utils/ptr"

	"github.com/gceactuator/gce-actuator/pkg/actuators/model/machines"
	"github.com/gceactuator/gce-actuator/pkg/apis/condition"
)

func (f *Fleet) addMachineAPI(objects []runtime.Object) {
	for _, set := range ofType[*machinev1.MachineSet](objects) {
		f.Sets = append(f.Sets, &Set{
			Object:        objectOf("MachineSet", set),
			Wanted:        ptr.Deref(set.Spec.Replicas, 1),
			LacksCapacity: set.Annotations["capacity.cluster-autoscaler.kubernetes.io/cpu"] == "",
			Template: sync.OnceValue(func() *machines.Description {
				template := set.Spec.Template
				return machines.DescribeMachine(&machinev1.Machine{
					ObjectMeta: metav1.ObjectMeta{Namespace: set.Namespace, Labels: template.Labels, Annotations: template.Annotations},
					Spec:       template.Spec,
				})
			}),
		})
	}
	for _, object := range ofType[*machinev1.Machine](objects) {
		f.Machines = append(f.Machines, fromMachineAPI(object))
	}
}

func fromMachineAPI(object *machinev1.Machine) *Machine {
	status := &object.Status
	m := &Machine{
		Object:  objectOf(machines.KindMachine, object),
		Phase:   ptr.Deref(status.Phase, ""),
		VMState: object.Annotations[machinecontroller.MachineInstanceStateAnnotationName],
		Failure: ptr.Deref(status.ErrorMessage, ""),
		HandedOver: status.AuthoritativeAPI == machinev1.MachineAuthorityClusterAPI ||
			status.AuthoritativeAPI == machinev1.MachineAuthorityMigrating,
		Description: sync.OnceValue(func() *machines.Description { return machines.DescribeMachine(object) }),

		zone:        object.Labels[machinecontroller.MachineAZLabelName],
		machineType: object.Labels[machinecontroller.MachineInstanceTypeLabelName],
		readiness:   condition.InstanceReady,
		awaitsNode:  status.NodeRef == nil,
	}
	if status.NodeRef != nil {
		m.Node = status.NodeRef.Name
	}
	if owner := metav1.GetControllerOfNoCopy(object); owner != nil {
		m.Set = Ref{owner.Kind, object.Namespace, owner.Name}
	}
	for _, hooks := range [][]machinev1.LifecycleHook{object.Spec.LifecycleHooks.PreDrain, object.Spec.LifecycleHooks.PreTerminate} {
		for _, hook := range hooks {
			m.Hooks = append(m.Hooks, hook.Name+" (of "+hook.Owner+")")
		}
	}
	for _, c := range status.Conditions {
		m.Conditions = append(m.Conditions, Condition{string(c.Type), string(c.Status), c.Reason, c.Message, c.LastTransitionTime.Time})
	}
	if m.condition(m.readiness).Type == "" && m.awaitsNode {
		m.addOpenShiftFailure(status.ProviderStatus)
	}
	return m
}

// addOpenShiftFailure adds why OpenShift's own provider made no VM, which that provider reports only in providerStatus.
func (m *Machine) addOpenShiftFailure(raw *runtime.RawExtension) {
	var provider machinev1.GCPMachineProviderStatus
	if raw == nil || json.Unmarshal(raw.Raw, &provider) != nil {
		return
	}
	for _, c := range provider.Conditions {
		if c.Type == string(machinev1.MachineCreated) && c.Status == metav1.ConditionFalse {
			m.readiness = c.Type
			m.Conditions = append(m.Conditions, standardCondition("", c))
		}
	}
}

func standardCondition(prefix string, c metav1.Condition) Condition {
	return Condition{prefix + c.Type, string(c.Status), c.Reason, c.Message, c.LastTransitionTime.Time}
}
