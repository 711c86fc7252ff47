package drain

import (
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
)

// slots limits the number of Nodes whose pods are stopping. The others wait in a queue.
type slots struct {
	// limit is 0 for no limit.
	limit int
	wake  func(types.NamespacedName)

	mu      sync.Mutex
	holders sets.Set[types.NamespacedName]
	queue   []types.NamespacedName
}

func newSlots(limit int, wake func(types.NamespacedName)) *slots {
	return &slots{limit: limit, wake: wake, holders: sets.New[types.NamespacedName]()}
}

// acquire reports whether the Machine has a slot. If not, it joins the queue, and is woken when one is free. A drain that
// has started goes first, so that it is not kept waiting once its disruption budget allows an eviction.
func (s *slots) acquire(machine types.NamespacedName, started bool) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.limit == 0 || s.holders.Has(machine) {
		return true
	}
	place := slices.Index(s.queue, machine)
	if place < 0 {
		if place = len(s.queue); started {
			place = 0
		}
		s.queue = slices.Insert(s.queue, place, machine)
	}
	if place >= s.limit-len(s.holders) {
		return false
	}
	s.queue = slices.Delete(s.queue, place, place+1)
	s.holders.Insert(machine)
	return true
}

// hold gives the Machine a slot, even if none is free.
func (s *slots) hold(machine types.NamespacedName) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.holders.Insert(machine)
}

// release gives up the Machine's slot, or its place in the queue.
func (s *slots) release(machine types.NamespacedName) {
	s.mu.Lock()
	s.holders.Delete(machine)
	s.mu.Unlock()
	s.leaveQueue(machine)
}

// leaveQueue gives up the Machine's place in the queue, but not its slot.
func (s *slots) leaveQueue(machine types.NamespacedName) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.queue = slices.DeleteFunc(s.queue, func(waiting types.NamespacedName) bool { return waiting == machine })
	for _, next := range s.queue[:max(0, min(s.limit-len(s.holders), len(s.queue)))] {
		s.wake(next)
	}
}
