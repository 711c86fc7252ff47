package instance

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gceactuator/gce-actuator/pkg/apis/condition"
	"github.com/gceactuator/gce-actuator/pkg/cloud"
	"github.com/gceactuator/gce-actuator/pkg/cloud/names"
)

// Outcome is what a pass knows about a VM.
type Outcome int

// The phases.
const (
	// Unknown: there is no news. Leave what was published as it is, apart from the conditions given.
	Unknown Outcome = iota
	// Pending: there is no VM yet.
	Pending
	// Exists: the VM is there, running or not.
	Exists
	// Failed: no VM will be made from this spec.
	Failed
	// Lost: the VM has vanished or was preempted, and is never made again.
	Lost
	// Deleting: a VM exists or may yet appear.
	Deleting
	// Gone: no VM of this object exists or can appear, so its finalizer may go.
	Gone
)

// Status is the result of a pass.
type Status struct {
	Outcome Outcome
	// Record is what records.Annotation should now hold, or "" to leave it alone. Write it
	// together with ProviderID, under an optimistic lock.
	Record string
	// Conditions holds those that the pass has news of. In the phases Failed and Lost, the first
	// says why.
	Conditions []condition.Condition

	// The rest is set in the phase Exists.
	ProviderID string
	Location   names.Instance
	VM         *cloud.VM
	// Fallback is the alternative that was built in place of the spec's VM, if any.
	Fallback string
}

// Addresses returns the VM's IPs and internal DNS names, or nil if there is no VM.
func (s *Status) Addresses() []corev1.NodeAddress {
	if s.VM == nil {
		return nil
	}
	var addresses []corev1.NodeAddress
	add := func(kind corev1.NodeAddressType, address string) {
		if address != "" {
			addresses = append(addresses, corev1.NodeAddress{Type: kind, Address: address})
		}
	}
	add(corev1.NodeInternalIP, s.VM.InternalIP)
	for _, address := range s.VM.ExternalIPs {
		add(corev1.NodeExternalIP, address)
	}
	at := s.Location
	add(corev1.NodeInternalDNS, at.Name+"."+at.Zone+".c."+at.Project+".internal")
	add(corev1.NodeInternalDNS, at.Name+".c."+at.Project+".internal")
	add(corev1.NodeInternalDNS, at.Name)
	return addresses
}

// notReady is the status of a pass that ends with a problem.
func notReady(phase Outcome, problem *condition.Problem) Status {
	status := metav1.ConditionFalse
	if phase == Unknown {
		status = metav1.ConditionUnknown
	}
	return Status{Outcome: phase, Conditions: []condition.Condition{problem.Condition(condition.InstanceReady, status)}}
}
