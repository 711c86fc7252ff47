package pool

import (
	"slices"
	"strings"

	"github.com/gceactuator/gce-actuator/pkg/apis/condition"
	"github.com/gceactuator/gce-actuator/pkg/apis/gcpprovider"
)

// replace plans the swaps and the new surge machines, the safest first.
func (n *planner) replace() {
	queue := n.queue()
	take := func(old, replacement *Machine) {
		n.plan.Swaps = append(n.plan.Swaps, Swap{Old: old, New: replacement})
		queue = without(queue, old)
		n.targets, n.surge = without(n.targets, old), without(n.surge, replacement)
		if n.available(old) {
			n.spare--
		}
	}

	// A surge machine whose Node is available takes an old one's place, so that as many Nodes serve as before.
	for _, m := range where(n.surge, func(m *Machine) bool { return n.available(m) && !m.NeedsReplacement() }) {
		old := n.makesWay(queue)
		if old == nil {
			break
		}
		take(old, m)
		n.spare++
	}
	if n.plan.Returning {
		n.createForReturn()
		return
	}

	// A member that is broken serves nothing, so it is replaced without waiting for a surge machine.
	for len(queue) > 0 && !n.available(queue[0]) {
		at := slices.IndexFunc(queue, func(m *Machine) bool { return n.broken(m) && (n.vmsAllowed > 0 || !m.hasVM()) })
		if at < 0 {
			break
		}
		if queue[at].hasVM() {
			n.vmsAllowed--
		}
		take(queue[at], nil)
	}

	// More machines would only compete with those that wait for room.
	waiting := slices.ContainsFunc(n.Members, func(m *Machine) bool { return m.Replacement != nil && !m.hasVM() && m.Problem != nil })
	if !waiting {
		n.plan.Create = max(0, min(n.maxSurge-len(n.surge), len(n.targets)-len(n.surge), n.vmsAllowed))
		n.vmsAllowed -= n.plan.Create
	}

	// What is left of maxUnavailable lets old Nodes go before their replacements are there.
	for range n.allowedGaps() {
		if len(queue) == 0 || !n.mayGo(queue[0], n.spare) {
			break
		}
		old, crowded := queue[0], where(n.surge, n.lacksRoom)
		if at := slices.IndexFunc(crowded, func(m *Machine) bool { return !m.Failed }); at >= 0 {
			take(old, crowded[at])
		} else if uncovered := len(n.targets) - (len(n.surge) - len(crowded)) - n.plan.Create; uncovered > 0 && n.vmsAllowed > 0 {
			n.vmsAllowed--
			take(old, nil)
		} else {
			break
		}
		if n.inDoubt() && n.available(old) {
			n.plan.Record.Risked = old.Name
		}
	}
}

// makesWay returns the member whose place an available surge machine takes, or nil.
func (n *planner) makesWay(queue []*Machine) *Machine {
	if len(queue) > 0 && (queue[0].Mark == MarkedByOthers || n.mayGo(queue[0], n.spare+1)) {
		return queue[0]
	}
	// No old Node may go while members lack their VMs, and the surge machine may hold the quota or the address that they wait for.
	waiting := where(n.Members, func(m *Machine) bool { return m.Keep == "" && !m.hasVM() && m.Problem != nil && !n.swapped(m) })
	if n.spare >= 0 || len(waiting) == 0 {
		return nil
	}
	return waiting[0]
}

// swapped reports whether this step takes the member's place away.
func (n *planner) swapped(m *Machine) bool {
	return slices.ContainsFunc(n.plan.Swaps, func(swap Swap) bool { return swap.Old == m })
}

// mayGo reports whether a member can give up its place while that many are spare. A step can end between the two writes of
// a swap, and the set then deletes either of two marked machines. So no available one is marked after one that is not.
func (n *planner) mayGo(m *Machine, spare int) bool {
	return !n.available(m) || spare > 0 && !slices.ContainsFunc(n.plan.Swaps, func(swap Swap) bool { return !n.available(swap.Old) })
}

// queue returns the members in the order in which they give up their places.
func (n *planner) queue() []*Machine {
	if len(n.targets) == 0 && !slices.ContainsFunc(n.Members, n.isNew) {
		return nil
	}
	// The set deletes a machine that has failed, or that others have marked, as readily as one that we mark. So those come
	// first, and the budget is checked for the machine that will really go.
	doomed := func(m *Machine) bool { return m.Failed || m.Mark == MarkedByOthers }
	queue := where(n.Members, func(m *Machine) bool {
		return m.Keep == "" && (doomed(m) || n.broken(m) || n.stuck(m) && n.isNew(m)) || slices.Contains(n.targets, m)
	})
	order := func(m *Machine) int {
		return rank(doomed(m) && n.available(m), doomed(m), !n.available(m), m.Mark == MarkedByRollout)
	}
	slices.SortStableFunc(queue, func(a, b *Machine) int { return order(a) - order(b) })
	return queue
}

// broken reports whether a member is better replaced at once: it is outdated and has no working VM or no Node in time, or it
// is new and another try is due.
func (n *planner) broken(m *Machine) bool {
	if !n.Policy.Rollout || m.Keep != "" {
		return false
	}
	if m.Outdated() {
		// One that waits for its VM can still take any edit that is made in place.
		return m.Failed || (m.NeedsReplacement() || m.hasVM()) && n.neverServed(m) && n.failure(m) != ""
	}
	return n.dueForRetry(m)
}

// allowedGaps returns how many more members may be swapped for a machine that is not available yet.
func (n *planner) allowedGaps() int {
	if slices.ContainsFunc(n.Members, n.outdatedFromTheStart) {
		return 0
	}
	limit := n.maxUnavailable
	if n.inDoubt() {
		// No Node is risked on such a template, and only one if there is no other way to try it.
		failures := n.plan.Record.Rollout
		if n.hasRoomToTry() || n.riskTaken() || failures.Count > 0 && !n.reached(failures.Time().Add(backoff(firstRetry, failures.Count))) {
			return 0
		}
		limit = min(limit, 1)
	}
	gaps := len(where(n.Members, func(m *Machine) bool { return !m.NeedsReplacement() && !n.available(m) }))
	for _, swap := range n.plan.Swaps {
		if swap.New == nil && swap.Old.NeedsReplacement() {
			gaps++
		}
	}
	return max(0, limit-gaps)
}

// inDoubt reports whether the template has not given an available Node yet, or has failed since.
func (n *planner) inDoubt() bool { return n.plan.Record.Rollout.Count > 0 || !n.proven() }

func (n *planner) hasRoomToTry() bool {
	return n.maxSurge > 0 && (len(n.surge) == 0 || len(where(n.surge, n.lacksRoom)) < len(n.surge))
}

// riskTaken reports whether the one Node that the template may cost has been given up. The autoscaler removes a member that
// does not work by shrinking the set, which would otherwise free the budget again and again. Users may shrink it as they like.
func (n *planner) riskTaken() bool {
	record := n.plan.Record
	return record.Risked != "" && (n.Autoscaled || record.Rollout.Count > 0) &&
		!slices.ContainsFunc(n.Members, func(m *Machine) bool { return m.Name == record.Risked })
}

// proven reports whether a machine of this template has a Node that is available.
func (n *planner) proven() bool {
	return slices.ContainsFunc(slices.Concat(n.Members, n.Surge), func(m *Machine) bool { return !m.Outdated() && n.available(m) })
}

// lacksRoom reports whether a new machine has no VM for want of something that an old machine holds.
func (n *planner) lacksRoom(m *Machine) bool {
	fields := n.roomFields(m)
	if fields == nil {
		return false
	}
	held, known := n.heldByOld[m.Problem.Reason]
	if !known {
		held = slices.ContainsFunc(n.Members, func(old *Machine) bool {
			return old.hasVM() && (old.NeedsReplacement() || old.Fallback != "") && !old.differsIn(fields...)
		})
		n.heldByOld[m.Problem.Reason] = held
	}
	return held
}

// roomFields returns the fields in which another machine must be like this one to hold what it waits for, or nil if none can.
func (n *planner) roomFields(m *Machine) []string {
	if m.hasVM() || m.Problem == nil || n.Spec == nil {
		return nil
	}
	hosts := []string{"projectID", "zone", "machineType", "gpus", "provisioningModel", "preemptible", "reservation", "nodeAffinities"}
	switch m.Problem.Reason {
	case condition.ReasonAddressUnavailable, condition.ReasonResourceInUse:
		return []string{"internal-address", "external-address"}
	case condition.ReasonSubnetworkFull:
		return []string{"networkInterfaces"}
	case condition.ReasonQuotaExceeded:
		return hosts
	case condition.ReasonStockout:
		// A zone gives the capacity of a deleted VM to anybody.
		if gcpprovider.NamesReservation(n.Spec) || len(n.Spec.NodeAffinities) > 0 {
			return hosts
		}
	case condition.ReasonRequestRefused:
		// Google has no code for a placement policy that is full.
		if len(n.Spec.ResourcePolicies) > 0 && strings.Contains(strings.ToLower(m.Problem.Message), "placement") {
			return append(hosts, "resource-policies")
		}
	}
	return nil
}

// createForReturn sends one machine ahead to see whether the first choice can be had, and the rest once it has its VM.
func (n *planner) createForReturn() {
	if len(n.targets) == 0 {
		return
	}
	failures, limit := n.plan.Record.Return, 1
	if failures.Count > 0 && !n.reached(n.nextReturn()) {
		return
	}
	since := latest(failures.Time(), slices.MaxFunc(n.targets, func(a, b *Machine) int { return a.Built.Compare(b.Built) }).Built)
	if slices.ContainsFunc(slices.Concat(n.Members, n.Surge), func(m *Machine) bool { return m.Fallback == "" && m.Built.After(since) }) {
		limit = n.maxSurge
	}
	n.plan.Create = max(0, min(min(limit, n.maxSurge, len(n.targets))-len(n.surge), n.vmsAllowed))
}

func without(machines []*Machine, unwanted *Machine) []*Machine {
	return where(machines, func(m *Machine) bool { return m != unwanted })
}
