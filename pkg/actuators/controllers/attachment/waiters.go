package attachment

import (
	"maps"
	"sync"
	"time"
)

// waiterLife is how long a machine that never asks again is remembered. One that still waits asks sooner.
const waiterLife = 30 * time.Minute

// topic is one companion, or with no name, all of its kind in the namespace.
type topic struct{ namespace, kind, name string }

// waiters wakes each machine once, at the next change to a topic.
type waiters struct {
	mu      sync.Mutex
	byTopic map[topic]map[claimant]waiter
	swept   time.Time
}

type waiter struct {
	wake  func()
	since time.Time
}

func (w *waiters) add(on topic, who claimant, wake func()) (remove func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.sweep()
	if w.byTopic == nil {
		w.byTopic = map[topic]map[claimant]waiter{}
	}
	if w.byTopic[on] == nil {
		w.byTopic[on] = map[claimant]waiter{}
	}
	w.byTopic[on][who] = waiter{wake: wake, since: time.Now()}
	return func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		delete(w.byTopic[on], who)
	}
}

func (w *waiters) wake(on topic) {
	w.mu.Lock()
	waiting := w.byTopic[on]
	delete(w.byTopic, on)
	w.mu.Unlock()
	for _, waiter := range waiting {
		waiter.wake()
	}
}

// awaited reports whether some machine waits for a companion of that kind.
func (w *waiters) awaited(kind string) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.sweep()
	for on, waiting := range w.byTopic {
		if on.kind == kind && len(waiting) > 0 {
			return true
		}
	}
	return false
}

func (w *waiters) sweep() {
	if time.Since(w.swept) < time.Minute {
		return
	}
	w.swept = time.Now()
	maps.DeleteFunc(w.byTopic, func(_ topic, waiting map[claimant]waiter) bool {
		maps.DeleteFunc(waiting, func(_ claimant, waiter waiter) bool { return time.Since(waiter.since) > waiterLife })
		return len(waiting) == 0
	})
}
