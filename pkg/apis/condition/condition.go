// Package condition holds the types and reasons of the conditions that the controller publishes, and the one
// error type for a wait or failure that users should see.
package condition

import (
	"errors"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// The types of a machine's conditions.
const (
	// InstanceReady is true while the VM runs. Otherwise it says what is awaited or wrong.
	InstanceReady = "InstanceReady"
	// SpecApplied is true while the VM has every edit made to the spec.
	SpecApplied = "SpecApplied"
	// SpecUnderstood is false while the spec draws warnings, as for an unknown field.
	SpecUnderstood = "SpecUnderstood"
	// NodeApprovable is false, on OpenShift, while a Machine without a Node is too old to count on automatic approval.
	NodeApprovable = "NodeApprovable"
)

// Condition is independent of the machine APIs. Each controller converts it to its API's own type.
type Condition struct {
	Type    string
	Status  metav1.ConditionStatus
	Reason  Reason
	Message string
}

// Problem is a wait or failure that is shown to users. Its message ends with what to do next.
type Problem struct {
	Reason  Reason
	Message string
	// Field is the path of the field at fault, if there is one, such as spec.region.
	Field string
}

// Problemf returns a Problem with a formatted message.
func Problemf(reason Reason, format string, args ...any) *Problem {
	return &Problem{Reason: reason, Message: fmt.Sprintf(format, args...)}
}

// AsProblem returns the Problem that err is or wraps, or nil.
func AsProblem(err error) *Problem {
	problem, _ := errors.AsType[*Problem](err)
	return problem
}

func (p *Problem) Error() string { return string(p.Reason) + ": " + p.Message }

// Condition returns the condition that reports the problem.
func (p *Problem) Condition(conditionType string, status metav1.ConditionStatus) Condition {
	return Condition{Type: conditionType, Status: status, Reason: p.Reason, Message: p.Message}
}
