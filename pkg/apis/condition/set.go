package condition

// The types of a MachineSet's conditions.
const (
	// MachinesUpToDate is true while every Machine matches the template.
	MachinesUpToDate = "MachinesUpToDate"
	// MachinesOnFirstChoice is true while no Machine runs on a fallback.
	MachinesOnFirstChoice = "MachinesOnFirstChoice"
	// MachinesCreated is false, with the Machines' own reason, while some cannot get a VM.
	MachinesCreated = "MachinesCreated"
	// Progressing is there while the set asks for rollouts. It is false while one cannot go on.
	Progressing = "Progressing"
)

// Reasons of a MachineSet's conditions.
const (
	ReasonOutdated      Reason = "Outdated"
	ReasonFirstChoice   Reason = "FirstChoice"
	ReasonFallbackInUse Reason = "FallbackInUse"
	ReasonNotBlocked    Reason = "NotBlocked"

	ReasonRollingOut      Reason = "RollingOut"
	ReasonRolloutComplete Reason = "RolloutComplete"
	ReasonRolloutPaused   Reason = "RolloutPaused"
	ReasonRolloutStalled  Reason = "RolloutStalled"
	ReasonNoRoomToSurge   Reason = "NoRoomToSurge"
	ReasonInvalidPolicy   Reason = "InvalidPolicy"
)

// ReasonWaitingForRoom is that of a new Machine whose VM is not asked for until the one that it replaces has gone.
const ReasonWaitingForRoom Reason = "WaitingForRoom"
