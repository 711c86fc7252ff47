package drain

import (
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
)

const (
	// batchGap is the longest pause between two deletions that still belong together. It also gives the scheduler time to
	// see the last cordon.
	batchGap = time.Second
	// maxBatchWait keeps a steady stream of deletions, or a Machine whose drain never starts, from holding up every drain.
	maxBatchWait = 30 * time.Second
	batchPoll    = batchGap / 2
)

// batch holds evictions back until the Nodes that are deleted together are all cordoned. Otherwise the scheduler would move
// pods from one of them to the next. A scale-down deletes its Machines one by one, so nothing but a pause marks its end.
type batch struct {
	mu sync.Mutex
	// pending holds the Machines whose drain has yet to take a first step, with the time at which each was added.
	pending map[types.NamespacedName]time.Time
	// changed is when a Machine was last added or removed.
	changed time.Time
}

func newBatch() *batch { return &batch{pending: map[types.NamespacedName]time.Time{}} }

func (b *batch) add(machine types.NamespacedName) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.changed = time.Now()
	b.pending[machine] = b.changed
}

func (b *batch) remove(machine types.NamespacedName) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if _, present := b.pending[machine]; present {
		b.changed = time.Now()
		delete(b.pending, machine)
	}
}

// isComplete reports whether a drain whose Node was cordoned at that time may evict.
func (b *batch) isComplete(cordonedAt time.Time) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	if time.Since(cordonedAt) >= maxBatchWait {
		return true
	}
	for _, added := range b.pending {
		if time.Since(added) < maxBatchWait {
			return false
		}
	}
	return time.Since(b.changed) >= batchGap
}
