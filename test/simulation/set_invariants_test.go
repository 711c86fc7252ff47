package simulation

import (
	"math"
	"slices"
	"time"
)

// This file holds the invariants of sets. They go by the objects and the cloud, and read none of the controller's records.
// All but auditSet run under world.mu.

const (
	specIsTheUsers  invariant = "the spec is the user's"
	enoughServing   invariant = "maxUnavailable holds"
	boundedSurge    invariant = "maxSurge holds"
	cheapMistakes   invariant = "a bad template costs no Node"
	onlyOutdated    invariant = "only what is due is replaced"
	newBeforeOld    invariant = "a return builds first"
	noChurn         invariant = "no churn"
	autoscalerKeeps invariant = "the autoscaler spares new Nodes"
	stallShows      invariant = "a stall shows"
)

// callsInAStep is the most calls that the controller makes between reading a set and its last write for it.
const callsInAStep = 15

// rolloutLedger holds who has done what lately, so that each deletion can be put down to the rollout or to others.
type rolloutLedger struct {
	// staleness is how old the facts can be on which the controller writes.
	staleness time.Duration
	// swaps are the Machines that the rollout has put into the set, and lastMarked is the one that it has marked since.
	swaps      []swapIn
	lastMarked *setMachine
	// losses holds when a Node stopped serving through no doing of the rollout's. removals holds when others deleted a
	// member, lowered the replicas or made one too many, once for each Machine.
	losses, removals []time.Time

	trial  templateTrial
	streak failureStreak
}

type swapIn struct {
	*setMachine
	at time.Time
	// onFirstChoice is set if the Machine had served on its first choice by then.
	onFirstChoice bool
}

// templateTrial lasts until the template is edited, or the user asks for another try.
type templateTrial struct {
	// hadRoom is set if the set could surge all along.
	hadRoom bool
	// cost counts the serving Nodes that were given up for a bad template.
	cost int
	// scaledAway are the Machines that were marked when the user last scaled down.
	scaledAway []*setMachine
	// interrupted is set if others removed a Machine of the template before it served.
	interrupted bool
}

// failureStreak lasts until a Node turns Ready, or somebody changes the set.
type failureStreak struct {
	began time.Time
	// wasted counts the Machines that the rollout made, and that were deleted without having served.
	wasted int
}

func (l *rolloutLedger) noteStaleness(age time.Duration) { l.staleness = max(l.staleness, age) }

// seenUpTo returns the time up to which the controller must know of all changes when it writes.
func (w *world) seenUpTo() time.Time { return time.Now().Add(-w.staleness - time.Second) }

// setReaction is how long the set's controller can take to delete a Machine that is one too many.
func (w *world) setReaction() time.Duration { return 5*w.setLag + time.Second }

func countSince(times []time.Time, then time.Time) int {
	return len(slices.DeleteFunc(slices.Clone(times), then.After))
}

func (w *world) noteEdit(before setState) {
	w.streak = failureStreak{began: time.Now()}
	for range before.replicas - w.set.replicas {
		w.removals = append(w.removals, time.Now())
	}
	if before.template != w.set.template || before.paused && !w.set.paused || !before.rolls() || !before.exists() {
		w.trial = templateTrial{hadRoom: !w.tightQuota && !w.addresses}
	}
	// A Machine may still show a quota that has been lifted.
	waits := w.machinesThat(func(m *setMachine) bool { return m.status.reason == "QuotaExceeded" })
	if surge, _ := w.set.limits(); surge == 0 || len(waits) > 0 {
		w.trial.hadRoom = false
	}
}

// checkAsked checks that the set has wanted replacements at some time since the controller can last have read it.
func (w *world) checkAsked(m *setMachine) {
	if !slices.ContainsFunc(w.setsSince(w.seenUpTo()), func(s setState) bool { return s.exists() && s.replaces() && !s.paused }) {
		w.violate(onlyOutdated, "%s was made or swapped in while the set asked for no replacements", m.name)
	}
}

// checkCreation checks a Machine that the rollout has just made.
func (w *world) checkCreation(made *setMachine) {
	w.checkAsked(made)
	since := w.seenUpTo()
	var maxSurge, ceiling int
	for _, s := range w.setsSince(since) {
		surge, unavailable := s.limits()
		maxSurge, ceiling = max(maxSurge, surge), max(ceiling, s.replicas+surge+unavailable)
	}
	if surge := len(w.machinesThat(w.isSurge)); w.isSurge(made) && surge > maxSurge {
		w.violate(boundedSurge, "%s is surge Machine %d of %d", made.name, surge, maxSurge)
	}

	// A member without a VM is replaced for free.
	free := func(m *setMachine) bool { return m.mark() != "" && (m.builtAt.IsZero() || m.builtAt.After(since)) }
	total := len(w.machinesThat(func(m *setMachine) bool { return w.owned(m) && !free(m) }))
	if total > ceiling+countSince(w.removals, since) && (w.isSurge(made) || len(w.machinesThat(free)) == 0) {
		w.violate(boundedSurge, "%s is Machine %d of %d", made.name, total, ceiling)
	}

	// The waits between tries start at a minute or more, and double. A return tries one Machine at a time.
	tries := 2 + int(math.Log2(1+time.Since(w.streak.began).Minutes()))
	allowed := maxSurge + tries
	if w.set.template.bad() || len(w.machinesThat(w.outdated)) > 0 {
		allowed = ceiling * tries
	}
	if w.streak.wasted > allowed {
		w.violate(noChurn, "%s follows %d Machines in %v that never served", made.name, w.streak.wasted, time.Since(w.streak.began))
	}
}

func (w *world) noteSwap(m *setMachine) {
	w.logLocked(controller, "puts %s into the set", m.name)
	w.checkAsked(m)
	w.swaps = append(w.swaps, swapIn{setMachine: m, at: time.Now(), onFirstChoice: m.hasServed && !m.onFallback()})
	m.tookPlaceOf, w.lastMarked = w.lastMarked, nil
	if m.serving() {
		w.count("swap for a Ready Node")
	} else {
		w.count("swap before the Node is Ready")
	}
}

// noteDeletion gets the Machine as it was just before.
func (w *world) noteDeletion(by string, m *setMachine, wasMember bool) {
	if m.byRollout && !m.hasServed && (by == controller || m.markedByRollout()) {
		w.streak.wasted++
	}
	if !wasMember {
		return
	}
	swaps := slices.DeleteFunc(slices.Clone(w.swaps), func(s swapIn) bool { return time.Since(s.at) > w.setReaction() })
	since := w.seenUpTo().Add(-w.setReaction() - w.set.minReady)
	// If others shrink the set or delete a member during a swap, the set has one more to delete, and picks it by its policy.
	ours := m.markedByRollout() || m.mark() == "" && countSince(w.removals, since) == 0
	if by == controller {
		w.violate(onlyOutdated, "the controller deleted %s, which is for the set to do", m.name)
	} else if by == setController && len(swaps) > 0 && ours {
		if m.serving() && m.servingSince.Before(since) {
			w.checkServing(m, since)
			w.checkCause(m, w.setsSince(since), swaps)
		}
		return
	}
	if m.serving() {
		w.losses = append(w.losses, time.Now())
	}
	if by != setController {
		w.removals = append(w.removals, time.Now())
	}
	w.trial.interrupted = w.trial.interrupted || !m.outdatedBy(w.set.template)
}

// checkServing checks the budget after the rollout has given up a serving Node. What has changed since then is held in the
// rollout's favour, because it cannot have known: the lowest floor counts, and so do the Nodes that others have taken away.
func (w *world) checkServing(old *setMachine, since time.Time) {
	floor := math.MaxInt
	for _, s := range w.setsSince(since) {
		_, unavailable := s.limits()
		floor = min(floor, s.replicas-unavailable)
	}
	serving := len(w.machinesThat(func(m *setMachine) bool { return w.member(m) && m.serving() }))
	if lost := countSince(w.losses, since); serving+lost < floor {
		w.violate(enoughServing, "%s was given up, which leaves %d serving Nodes of %d; others took %d", old.name, serving, floor, lost)
	}
}

// checkCause checks that one of those states of the set called for giving up a serving Node.
func (w *world) checkCause(old *setMachine, sets []setState, swaps []swapIn) {
	ever := func(holds func(setState) bool) bool { return slices.ContainsFunc(sets, holds) }
	isBad := func(s swapIn) bool { return s.template.bad() && !s.outdatedBy(w.set.template) }
	switch {
	case isBad(swaps[len(swaps)-1]):
		hadRoom := w.trial.hadRoom && !ever(func(s setState) bool { surge, _ := s.limits(); return surge == 0 })
		if !slices.ContainsFunc(w.trial.scaledAway, func(m *setMachine) bool { return m.name == old.name }) {
			w.trial.cost++
		}
		if hadRoom || w.trial.cost > 1 {
			w.violate(cheapMistakes, "%s is Node %d to go for a bad template; room to surge: %v", old.name, w.trial.cost, hadRoom)
		}
	case ever(func(s setState) bool { return s.rolls() && old.outdatedBy(s.template) }):
	case !old.onFallback() || !ever(func(s setState) bool { return s.returnAfter > 0 && time.Since(old.createdAt) >= s.returnAfter }):
		w.violate(onlyOutdated, "%s was given up, though it is neither outdated nor due to return", old.name)
	case !slices.ContainsFunc(swaps, func(s swapIn) bool { return s.onFirstChoice }):
		w.violate(newBeforeOld, "%s was given up before a Node on the first choice was Ready", old.name)
	default:
		w.count("return to the first choice")
	}
}

// checkAutoscalerSpares checks a Node that the autoscaler is about to remove. One that waits for an old Node's pods must be safe.
func (w *world) checkAutoscalerSpares(m *setMachine) {
	old := m.tookPlaceOf
	waits := w.isSurge(m) || old != nil && old.alive() && old.status.deleting
	wanted := !slices.ContainsFunc(w.setsSince(m.createdAt), func(s setState) bool { return !s.exists() || !s.replaces() })
	if waits && wanted && w.process.ctx.Err() == nil && time.Since(w.startedAt) > 2*time.Minute {
		w.violate(autoscalerKeeps, "the Node of %s has been open to the autoscaler for %v", m.name, time.Since(m.neededAt))
	}
}

// auditSet checks the cloud's log of writes.
func (w *world) auditSet() {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, write := range w.cloud.Writes(project) {
		if write.Method == "instances.delete" {
			w.checkDrained(write)
		}
	}
}
