package fleet

import "github.com/gceactuator/gce-actuator/pkg/apis/condition"

// A Notice says what Google will do to a Machine's VM. It does not keep the Machine from being ready.
type Notice struct {
	// Type is that of the condition: InstanceEnding or HostMaintenance.
	Type    string           `json:"type"`
	Reason  condition.Reason `json:"reason"`
	Message string           `json:"message"`
}

// Notices leaves out those of a Machine that the controller no longer keeps up to date.
func (m *Machine) Notices() (notices []Notice) {
	if m.Deleting() || m.HandedOver || m.Failed() {
		return nil
	}
	for _, conditionType := range []string{condition.HostMaintenance, condition.InstanceEnding} {
		if c := m.condition(conditionType); c.Status == "True" {
			notices = append(notices, Notice{c.Type, condition.Reason(c.Reason), c.Message})
		}
	}
	return notices
}

// NeedsAttention is false for an end that the controller sees to by itself.
func (n Notice) NeedsAttention() bool { return !n.Reason.Routine() }
