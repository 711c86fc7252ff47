package condition

// The types of the conditions that say how a VM departs from what its machine asks for first. Each is either true or absent.
const (
	// Drifted is there while someone's change makes the VM differ from its machine. Its message names the fields.
	Drifted = "Drifted"
	// OnFallback is there while the VM is one of the spec's fallbacks. Its message names that and the first choice.
	OnFallback = "OnFallback"
)
