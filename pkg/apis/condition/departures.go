package condition

// The types of the conditions that say how a VM departs from what its machine asks for first. Each is either true or absent.
const (
	// Drifted is there while someone's change makes the VM differ from its machine. Its message names the fields.
	Drifted = "Drifted"
	// OnFallback is there while the VM is one of the spec's fallbacks. Its message names that and the first choice.
	OnFallback = "OnFallback"
)

// Reasons of those conditions. Drifted may also have ReasonPaused.
const (
	ReasonInstanceDrifted        Reason = "InstanceDrifted"
	ReasonReverting              Reason = "Reverting"
	ReasonRevertPostponed        Reason = "RevertPostponed"
	ReasonFirstChoiceUnavailable Reason = "FirstChoiceUnavailable"
)

// EventDriftReverted is the event of a machine whose VM has been given back what someone had changed.
const EventDriftReverted = "DriftReverted"

// TrueOrAbsent reports whether conditions of that type are removed when they no longer hold. None makes a machine unready.
func TrueOrAbsent(conditionType string) bool {
	return IsNotice(conditionType) || conditionType == Drifted || conditionType == OnFallback
}
