// Package explain says why a Machine or a companion is where it is, and what to do next.
package explain

import (
	"cmp"
	"context"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gceactuator/gce-actuator/internal/fleet"
	"github.com/gceactuator/gce-actuator/pkg/actuators/model/machines"
	"github.com/gceactuator/gce-actuator/pkg/apis/condition"
	"github.com/gceactuator/gce-actuator/pkg/cloud/names"
)

// Explanation is the output of gcectl explain -o json.
type Explanation struct {
	fleet.Ref
	Phase       string `json:"phase,omitempty"`
	VMState     string `json:"vmState,omitempty"`
	Zone        string `json:"zone,omitempty"`
	MachineType string `json:"machineType,omitempty"`
	Node        string `json:"node,omitempty"`

	Timeline []Moment `json:"timeline"`
	// Console is the end of the serial console of a VM that has not joined.
	Console []string `json:"console,omitempty"`
	// Notes hold what is no cause but worth knowing, such as what could not be read.
	Notes []string `json:"notes,omitempty"`
	// Cause is missing if all is well.
	Cause *fleet.Wait `json:"cause,omitempty"`
	Next  []Step      `json:"next"`
}

// Moment is one line of a timeline.
type Moment struct {
	Time time.Time `json:"time"`
	// Source is object, condition, event, operation or companion.
	Source  string `json:"source"`
	Text    string `json:"text"`
	Trouble bool   `json:"trouble,omitempty"`
}

// Step is one way on. Its commands are for a POSIX shell, in order.
type Step struct {
	Text     string   `json:"text"`
	Commands []string `json:"commands,omitempty"`
}

// Explainer explains the objects of one fleet.
type Explainer struct {
	Fleet   *fleet.Fleet
	Cluster client.Reader
	// Google is nil if the cloud is not to be asked.
	Google *fleet.Access
	// Kubectl is how the commands that it suggests start.
	Kubectl      []string
	ConsoleLines int
}

// inquiry is the work on one Explanation.
type inquiry struct {
	Explainer
	Explanation
	object *fleet.Object

	// The rest is set for a Machine only.
	machine    *fleet.Machine
	subject    *machines.Description
	companions []*fleet.Companion
	site       fleet.Site
	vm         names.Instance
	// account is the controller's service account, if its Secret names one.
	account string
}

// Explain explains the object with that name, which may start with a kind and a slash.
func (e Explainer) Explain(ctx context.Context, name string) (*Explanation, error) {
	found, err := find(e.Fleet, name)
	if err != nil {
		return nil, err
	}
	q := &inquiry{Explainer: e, object: found.object, Explanation: Explanation{Ref: found.object.Ref}}
	switch {
	case found.machine != nil:
		q.aboutMachine(ctx, found.machine)
	case found.companion != nil:
		q.aboutCompanion(ctx, found.companion)
	default:
		q.aboutSet(ctx, found.set)
	}
	q.finishTimeline()
	return &q.Explanation, nil
}

func (q *inquiry) aboutMachine(ctx context.Context, m *fleet.Machine) {
	q.machine, q.object, q.subject = m, &m.Object, m.Subject()
	q.Ref, q.Phase, q.VMState, q.Node = m.Ref, m.Phase, m.VMState, m.Node
	q.Zone, q.MachineType = m.Shape()
	q.site, q.vm = fleet.Locate(q.subject)
	q.companions = companionsOf(q.Fleet, m)
	q.Cause = cmp.Or(m.Wait(), q.nodeTrouble(ctx), m.Unapplied())

	q.addLife()
	q.addConditions(m.Conditions)
	q.addEvents(ctx, m.Name, m.UID)
	if m.Owner != "" {
		q.addEvents(ctx, m.Owner, m.OwnerUID)
	}
	q.addCompanions()
	q.askGoogle(ctx)
	if warnings := m.Misunderstood(); warnings != nil && (q.Cause == nil || q.Cause.Reason != warnings.Reason) {
		q.note("The spec draws warnings: %s", warnings.Message)
	}
	q.Next = q.machineSteps()
}

func (q *inquiry) aboutCompanion(ctx context.Context, c *fleet.Companion) {
	q.Cause = c.Wait()
	q.addLife()
	q.addConditions([]fleet.Condition{c.Ready})
	q.addEvents(ctx, c.Name, c.UID)
	if c.ClaimedBy != "" {
		q.note("It is held by %s.", c.ClaimedBy)
	}
	q.Next = []Step{}
	if q.Cause != nil {
		q.Next = q.companionSteps(c)
	}
}

// aboutSet explains the set's most troubled Machine, if it has one that is not ready.
func (q *inquiry) aboutSet(ctx context.Context, set *fleet.Set) {
	var worst *fleet.Machine
	var members, waiting int
	for _, m := range q.Fleet.Machines {
		if m.Set != set.Ref {
			continue
		}
		members++
		wait := m.Wait()
		if wait == nil {
			continue
		}
		waiting++
		if worst == nil || wait.Routine() == worst.Wait().Routine() && m.Created.Before(worst.Created) || !wait.Routine() && worst.Wait().Routine() {
			worst = m
		}
	}
	if worst != nil {
		q.note("%s has %d of %d Machines not ready, and this is one of them.", set.Ref, waiting, members)
		q.aboutMachine(ctx, worst)
		return
	}
	q.addLife()
	q.addEvents(ctx, set.Name, set.UID)
	q.Next = []Step{}
	if members < int(set.Wanted) {
		q.Cause = &fleet.Wait{Reason: reasonTooFewMachines, Message: "The set has fewer Machines than it wants."}
		q.Next = []Step{{"Its own controller makes them. Check that it runs, and what it says of the set.", []string{q.kubectl(set.Ref, "describe")}}}
	} else if template := set.Template(); template != nil && len(template.Findings.Errors()) > 0 {
		q.Cause = &fleet.Wait{Reason: string(condition.ReasonInvalidSpec), Message: template.Findings.Errors().String()}
		q.Next = []Step{{"Correct the template, or every Machine made from it fails.", []string{q.kubectl(set.Ref, "edit")}}}
	} else if set.Unsized {
		q.Cause = &fleet.Wait{Reason: reasonCapacityUnknown, Message: "The set has no capacity annotations, so the autoscaler cannot scale it from zero."}
		q.Next = []Step{{Text: "Mend what its events above report, which would also hold up its Machines. With no event, check that the controller runs."}}
	}
}
