package explain

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gceactuator/gce-actuator/internal/fleet"
	"github.com/gceactuator/gce-actuator/pkg/apis/condition"
)

const longestTimeline = 15

func (q *inquiry) add(when time.Time, source, text string, trouble bool) {
	if when.IsZero() {
		when = q.object.Created
	}
	// Kubernetes keeps whole seconds, so finer times would sort Google's doings after their effects.
	q.Timeline = append(q.Timeline, Moment{Time: when.UTC().Truncate(time.Second), Source: source, Text: text, Trouble: trouble})
}

func (q *inquiry) note(format string, args ...any) {
	q.Notes = append(q.Notes, fmt.Sprintf(format, args...))
}

func labelled(reason, message string) string {
	if message == "" {
		return reason
	}
	return reason + ": " + message
}

func (q *inquiry) addLife() {
	created := q.object.Kind + " created"
	if q.machine != nil && q.machine.Set.Name != "" {
		created += " by " + q.machine.Set.String()
	}
	q.add(q.object.Created, "object", created, false)
	if q.object.Deleting() {
		q.add(q.object.Deleted, "object", "Deletion asked for", false)
	}
}

// These say something only when they are false.
var quietConditions = []string{"Drainable", "Terminable", condition.SpecApplied, condition.SpecUnderstood}

func (q *inquiry) addConditions(conditions []fleet.Condition) {
	for _, c := range conditions {
		switch {
		case c.Type == "", c.Type == "InstanceExists", c.Type == "Paused" && c.Status != "True":
		case c.Status == "True" && slices.Contains(quietConditions, c.Type):
		default:
			text := c.Type + "=" + c.Status
			if c.Reason != "" {
				text += ", " + labelled(c.Reason, c.Message)
			}
			q.add(c.Since, "condition", text, c.Status != "True" && !(&fleet.Wait{Reason: c.Reason}).Routine())
		}
	}
}

func (q *inquiry) addEvents(ctx context.Context, name string, uid types.UID) {
	var events corev1.EventList
	if err := q.Cluster.List(ctx, &events, client.InNamespace(q.Namespace), client.MatchingFields{"involvedObject.name": name}); err != nil {
		q.note("Events are left out: %v", err)
		return
	}
	for _, event := range events.Items {
		text := labelled(event.Reason, event.Message)
		if event.InvolvedObject.UID != uid || q.tells(text) {
			continue
		}
		if event.Count > 1 {
			text += fmt.Sprintf(" (%d times)", event.Count)
		}
		when := slices.MaxFunc([]time.Time{event.CreationTimestamp.Time, event.LastTimestamp.Time, event.EventTime.Time}, time.Time.Compare)
		q.add(when, "event", text, event.Type == corev1.EventTypeWarning)
	}
}

// tells reports whether the timeline says that already.
func (q *inquiry) tells(text string) bool {
	return slices.ContainsFunc(q.Timeline, func(m Moment) bool { return strings.HasSuffix(m.Text, text) })
}

// addCompanions puts those that hold the Machine up first, and stops short of listing a whole pool.
func (q *inquiry) addCompanions() {
	const most = 5
	readiness := func(c *fleet.Companion) int {
		if c.Wait() == nil {
			return 1
		}
		return 0
	}
	slices.SortStableFunc(q.companions, func(a, b *fleet.Companion) int { return readiness(a) - readiness(b) })
	for _, c := range q.companions[:min(len(q.companions), most)] {
		if wait := c.Wait(); wait != nil {
			q.add(c.Ready.Since, "companion", c.String()+" is not ready, "+labelled(wait.Reason, wait.Message), true)
		} else {
			q.add(c.Ready.Since, "companion", c.String()+" is ready", false)
		}
	}
}

// Reasons that only explain gives.
const (
	reasonNodeNotReady    = "NodeNotReady"
	reasonTooFewMachines  = "TooFewMachines"
	reasonCapacityUnknown = "CapacityUnknown"
)

// nodeTrouble adds the Node to the timeline. That of a Cluster API Machine is in another cluster.
func (q *inquiry) nodeTrouble(ctx context.Context) *fleet.Wait {
	var node corev1.Node
	if q.Kind != fleet.KindMachine || q.Node == "" || q.Cluster.Get(ctx, client.ObjectKey{Name: q.Node}, &node) != nil {
		return nil
	}
	q.add(node.CreationTimestamp.Time, "object", "Node "+node.Name+" joined", false)
	for _, c := range node.Status.Conditions {
		if c.Type == corev1.NodeReady && c.Status != corev1.ConditionTrue {
			q.add(c.LastTransitionTime.Time, "condition", "Node Ready="+string(c.Status)+", "+labelled(c.Reason, c.Message), true)
			return &fleet.Wait{Reason: reasonNodeNotReady, Message: "The VM runs and has joined, but its Node is not ready. " + c.Message}
		}
	}
	return nil
}

// finishTimeline sorts it, and keeps its start and its end.
func (q *inquiry) finishTimeline() {
	// Within a second, causes come before their effects.
	order := []string{"companion", "operation", "event", "condition"}
	rank := func(m Moment) int {
		if strings.HasPrefix(m.Text, "Node ") {
			return len(order)
		}
		return slices.Index(order, m.Source)
	}
	slices.SortStableFunc(q.Timeline, func(a, b Moment) int {
		if byTime := a.Time.Compare(b.Time); byTime != 0 {
			return byTime
		}
		return rank(a) - rank(b)
	})
	if extra := len(q.Timeline) - longestTimeline; extra > 0 {
		q.Timeline = slices.Delete(q.Timeline, 1, 1+extra)
		q.note("%d earlier lines of the timeline are left out.", extra)
	}
}
