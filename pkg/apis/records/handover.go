package records

import "strings"

// HandoverAnnotation is a pre-terminate hook of Cluster API. It keeps a Machine that is being replaced in its set's count,
// until the surge Machine has taken its place.
const HandoverAnnotation = "pre-terminate.delete.hook.machine.cluster.x-k8s.io/gce-actuator-return"

// Handover is the value of HandoverAnnotation.
type Handover struct {
	// Set names the MachineSet, and To the surge Machine.
	Set, To string
}

// ParseHandover returns the Handover of the Machine with those annotations, or nil.
func ParseHandover(annotations map[string]string) *Handover {
	value, found := annotations[HandoverAnnotation]
	if !found {
		return nil
	}
	set, to, _ := strings.Cut(value, "/")
	return &Handover{Set: set, To: to}
}

// Encode returns the value for HandoverAnnotation.
func (h Handover) Encode() string { return h.Set + "/" + h.To }
