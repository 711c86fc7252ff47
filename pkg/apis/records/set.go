package records

import (
	"encoding/json"
	"time"
)

// SetVersion is the version of the Set format.
const SetVersion = 1

// Set is the record of a MachineSet. It is about one revision of the template, and starts afresh with the next.
type Set struct {
	Version int `json:"v"`
	// Revision is a hash of the template.
	Revision string `json:"revision"`
	// Admitted is a JSON merge patch with what admission webhooks change in a Machine of the template, if anything.
	Admitted json.RawMessage `json:"admitted,omitempty"`
	// Refusal holds the API server's words if it refuses a Machine of this template.
	Refusal string `json:"refusal,omitempty"`
	// Risked names the Machine whose Node was given up to try the template, until a new Node shows that it works.
	Risked string `json:"risked,omitempty"`
	// TagTrial names the Machine whose Node was the first to get the template's network tags.
	TagTrial string `json:"tagTrial,omitempty"`

	Rollout Failures `json:"rollout,omitzero"`
	Return  Failures `json:"return,omitzero"`
}

// Failures counts the tries in a row in which a new Machine got no Ready Node.
type Failures struct {
	Count int `json:"count,omitempty"`
	// At is when the last was counted, in Unix seconds. It covers every Machine that was created before then.
	At int64 `json:"at,omitempty"`
	// Cause describes the last.
	Cause string `json:"cause,omitempty"`
}

// Time returns At.
func (f Failures) Time() time.Time { return time.Unix(f.At, 0) }

// ParseSet reads a MachineSet's Annotation. It returns an empty record if that is missing, damaged or of another version,
// because all of it can be found out again.
func ParseSet(value string) Set {
	var parsed Set
	if json.Unmarshal([]byte(value), &parsed) != nil || parsed.Version != SetVersion {
		return Set{}
	}
	return parsed
}

// Encode returns the value for Annotation.
func (r Set) Encode() string {
	r.Version = SetVersion
	// Admitted is valid JSON, and the rest always encodes.
	encoded, _ := json.Marshal(r)
	return string(encoded)
}
