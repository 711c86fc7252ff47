package cloud

import (
	"context"
	"sync"
	"time"

	"google.golang.org/api/compute/v1"

	"github.com/gceactuator/gce-actuator/pkg/cloud/names"
)

// gatherTime lets the inserts that one poll found finished ask for their VMs together.
const gatherTime = 30 * time.Millisecond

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

// ReadNewVM is ReadVM for a VM whose insert has just finished with that id. Calls that come
// together share one list.
func (c *Client) ReadNewVM(ctx context.Context, key names.Instance, id uint64) (*VM, error) {
	zone := c.newVMs.get(locationOf(key), func() *newVMBatcher { return &newVMBatcher{} })
	zone.mu.Lock()
	if zone.next == nil {
		zone.next = &newVMBatch{wanted: map[uint64]*VM{}, done: make(chan struct{})}
		go c.listNewVMs(c.clients.ctx, locationOf(key), zone)
	}
	batch := zone.next
	batch.wanted[id] = nil
	zone.mu.Unlock()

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

func (c *Client) listNewVMs(ctx context.Context, where location, zone *newVMBatcher) {
	_ = sleep(ctx, gatherTime)
	zone.mu.Lock()
	batch := zone.next
	zone.next = nil
	zone.mu.Unlock()
	defer close(batch.done)

	missing := len(batch.wanted)
	// VMs still being made are newer, and stand in front.
	size, pages := recentPages(missing + c.tracker(where).count())
	for pageToken := ""; missing > 1 && pages > 0; pages-- {
		page, err := call(ctx, c, instancesList, where, func(ctx context.Context, conn *connection) (*compute.InstanceList, error) {
			list := fromPage(conn.compute.Instances.List(where.project, where.zone), pageToken)
			return list.OrderBy(newestFirst).MaxResults(size).Fields(vmListFields).Context(ctx).Do()
		})
		if isClass(err, Throttled) {
			pages++ // Single reads would only draw more on the same quota.
			continue
		}
		if err != nil {
			return
		}
		for _, instance := range page.Items {
			if seen, wanted := batch.wanted[instance.Id]; wanted && seen == nil {
				batch.wanted[instance.Id] = summarize(instance)
				missing--
			}
		}
		if pageToken = page.NextPageToken; pageToken == "" {
			return
		}
	}
}
