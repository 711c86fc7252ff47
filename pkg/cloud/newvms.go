package cloud

import (
	"context"
	"sync"
	"time"

	"github.com/googleapis/gax-go/v2"

	"github.com/gceactuator/gce-actuator/pkg/cloud/names"
)

// batchWindow lets all the inserts that one poll found finished join the same batch.
const batchWindow = 30 * time.Millisecond

// newVMBatcher reads a zone's newest VMs with one list, in place of one get each.
type newVMBatcher struct {
	mu   sync.Mutex
	next *newVMBatch
}

type newVMBatch struct {
	// wanted is keyed by numeric id. Its values are filled in before done is closed.
	wanted map[uint64]*VM
	done   chan struct{}
}

// A batch is open only for a moment after the batcher was asked for, so an idle batcher has none.
func (*newVMBatcher) inUse() bool { return false }

// ReadNewVM is ReadVM for a VM whose insert has just finished with that id. Calls that come
// together share one list.
func (c *Client) ReadNewVM(ctx context.Context, key names.Instance, id uint64) (*VM, error) {
	batcher := c.newVMs.get(locationOf(key), func() *newVMBatcher { return &newVMBatcher{} })
	batcher.mu.Lock()
	if batcher.next == nil {
		batcher.next = &newVMBatch{wanted: map[uint64]*VM{}, done: make(chan struct{})}
		go batcher.run(c.clients.ctx, c, locationOf(key))
	}
	batch := batcher.next
	batch.wanted[id] = nil
	batcher.mu.Unlock()

	select {
	case <-batch.done:
	case <-ctx.Done():
		return nil, unsent(ctx.Err())
	}
	if vm := batch.wanted[id]; vm != nil {
		return vm, nil
	}
	return c.ReadVM(ctx, key)
}

func (b *newVMBatcher) run(ctx context.Context, c *Client, where location) {
	_ = gax.Sleep(ctx, batchWindow)
	b.mu.Lock()
	batch := b.next
	b.next = nil
	b.mu.Unlock()

	// Each caller reads its VM directly if the list did not find it, so an error needs no handling.
	if len(batch.wanted) > 1 {
		_ = catchPanic(c.logger(ctx), func() error { return c.listNewVMs(ctx, where, batch.wanted) })
	}
	close(batch.done)
}

func (c *Client) listNewVMs(ctx context.Context, where location, wanted map[uint64]*VM) error {
	missing := len(wanted)
	// VMs that are still being made are newer, and come first in the list.
	pageSize, pagesLeft := recentPages(missing + c.tracker(where).count())
	list := c.api().Instances.List(where.project, where.zone).OrderBy(newestFirst).MaxResults(pageSize).Fields(vmListFields)
	for page, err := range listPages(ctx, c, instancesList, where, list) {
		if isClass(err, Throttled) {
			continue // Single reads would only use more of the same quota.
		}
		if err != nil {
			return err
		}
		for _, instance := range page.Items {
			if seen, isWanted := wanted[instance.Id]; isWanted && seen == nil {
				wanted[instance.Id] = summarize(instance)
				missing--
			}
		}
		pagesLeft--
		if missing <= 1 || pagesLeft == 0 {
			break
		}
	}
	return nil
}
