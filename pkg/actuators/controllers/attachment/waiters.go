package attachment

import "sync"

// topic is one companion, or with no name, all of its kind in the namespace.
type topic struct{ namespace, kind, name string }

// waiters wakes each machine once, at the next change to a topic.
type waiters struct {
	mu sync.Mutex
	// byTopic has no empty entry.
	byTopic map[topic]map[claimant]func()
}

func (w *waiters) add(on topic, who claimant, wake func()) (remove func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.byTopic == nil {
		w.byTopic = map[topic]map[claimant]func(){}
	}
	if w.byTopic[on] == nil {
		w.byTopic[on] = map[claimant]func(){}
	}
	w.byTopic[on][who] = wake
	return func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.removeLocked(on, who)
	}
}

func (w *waiters) removeLocked(on topic, who claimant) {
	delete(w.byTopic[on], who)
	if len(w.byTopic[on]) == 0 {
		delete(w.byTopic, on)
	}
}

func (w *waiters) forget(who claimant) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for on := range w.byTopic {
		w.removeLocked(on, who)
	}
}

func (w *waiters) wake(on topic) {
	w.mu.Lock()
	waiting := w.byTopic[on]
	delete(w.byTopic, on)
	w.mu.Unlock()
	for _, wake := range waiting {
		wake()
	}
}

// awaited reports whether some machine waits for a companion of that kind.
func (w *waiters) awaited(kind string) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	for on := range w.byTopic {
		if on.kind == kind {
			return true
		}
	}
	return false
}
