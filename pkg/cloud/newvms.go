package cloud

import (
	"context"
	"time"

	"github.com/gceactuator/gce-actuator/pkg/cloud/names"
)

// newVMWindow lets all the inserts that one poll found finished join the same batch.
const newVMWindow = 30 * time.Millisecond

// ReadNewVM is ReadVM for a VM whose insert has just finished with that id. Calls that come
// together share one list.
func (c *Client) ReadNewVM(ctx context.Context, key names.Instance, id uint64) (*VM, error) {
	where := locationOf(key)
	shared := c.newVMs.get(where, func() *batcher[uint64, *VM] { return &batcher[uint64, *VM]{} })
	// Each caller reads its VM directly if the list did not find it, so an error needs no handling.
	vm, _ := shared.get(ctx, c, id, newVMWindow, func(ctx context.Context, wanted map[uint64]*VM) error {
		if len(wanted) == 1 {
			return nil
		}
		return c.listNewVMs(ctx, where, wanted)
	})
	if vm != nil {
		return vm, nil
	}
	return c.ReadVM(ctx, key)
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
