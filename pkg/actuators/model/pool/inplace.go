package pool

import (
	"slices"
	"time"

	"github.com/gceactuator/gce-actuator/pkg/actuators/model/drift"
)

// tagTrial is how long the first Node must stay Ready with new network tags. A firewall rule that no longer covers it cuts it
// off, and Kubernetes takes 50 seconds to notice.
const tagTrial = time.Minute

// updateInPlace gives the template's spec to a few members at a time, so that an edit which fails or does harm stops there.
func (n *planner) updateInPlace() {
	if !n.Policy.Rollout {
		return
	}
	due := where(n.Members, func(m *Machine) bool {
		return m.Outdated() && !m.NeedsReplacement() && !m.Paused && !m.Failed && !n.swapped(m)
	})
	if len(due) == 0 {
		return
	}
	window := max(1, n.maxSurge+n.maxUnavailable) - len(where(n.Members, n.holdsUpEdits))
	if n.tagsUntried(due) {
		window = min(window, 1-len(where(n.Members, func(m *Machine) bool { return !m.Outdated() && m.Node.Name != "" })))
	}
	for _, m := range due {
		// One that is in trouble has nothing to lose, and this may be the edit that mends it.
		if free := !m.ready() || m.Updating || m.Problem != nil; free || window > 0 {
			n.plan.Update = append(n.plan.Update, m)
			window--
		}
	}
}

// holdsUpEdits reports whether a member has the template's spec, and has yet to show that it works with it.
func (n *planner) holdsUpEdits(m *Machine) bool {
	return !m.Outdated() && !m.Failed && !m.Paused && m.Node.Name != "" && (m.Updating || m.Problem != nil || !m.ready())
}

func (n *planner) tagsUntried(due []*Machine) bool {
	return slices.ContainsFunc(due, func(m *Machine) bool { return slices.Contains(m.InPlace, drift.Tags) }) &&
		!slices.ContainsFunc(n.Members, func(m *Machine) bool {
			return !m.Outdated() && m.ready() && !m.Updated.IsZero() && n.reached(m.Updated.Add(tagTrial))
		})
}
