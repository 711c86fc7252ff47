package cloud

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/singleflight"
	"google.golang.org/api/compute/v1"

	"github.com/gceactuator/gce-actuator/pkg/cloud/names"
)

var (
	machineTypesGet     = declare("machineTypes.get", reads, "compute.machineTypes.get")
	imagesGet           = declare("images.get", reads, "compute.images.get")
	imagesGetFromFamily = declare("images.getFromFamily", reads, "compute.images.getFromFamily")
	regionsGet          = declare("regions.get", reads, "compute.regions.get")
)

const (
	catalogueLife = time.Hour
	// A family gets new images, and an image can be made again under its name.
	imageLife = 10 * time.Minute
	// A failure is kept just long enough for a burst of Machines to share it.
	catalogueFailureLife = time.Second
)

// MachineType returns a predefined or custom machine type. It is shared, so never change it.
func (c *Client) MachineType(ctx context.Context, project, zone, name string) (*compute.MachineType, error) {
	return cached(ctx, c, machineTypesGet, zonal(project, zone), name, catalogueLife, c.api().MachineTypes.Get(project, zone, name))
}

// Image returns an image, or with family set, the newest image of that family. It is shared, so never change it.
func (c *Client) Image(ctx context.Context, project, name string, family bool) (*compute.Image, error) {
	if family {
		return cached(ctx, c, imagesGetFromFamily, global(project), name, imageLife, c.api().Images.GetFromFamily(project, name))
	}
	return cached(ctx, c, imagesGet, global(project), name, imageLife, c.api().Images.Get(project, name))
}

// Zones returns the names of a region's zones, sorted.
func (c *Client) Zones(ctx context.Context, project, region string) ([]string, error) {
	found, err := cached(ctx, c, regionsGet, regional(project, region), region, catalogueLife, c.api().Regions.Get(project, region))
	if err != nil {
		return nil, err
	}
	zones := make([]string, len(found.Zones))
	for i, link := range found.Zones {
		zones[i] = names.LastSegment(link)
	}
	slices.Sort(zones)
	return zones, nil
}

type catalogueKey struct {
	method string
	where  location
	name   string
}

type catalogueEntry struct {
	fetches singleflight.Group
	reply   atomic.Pointer[expiring[singleflight.Result]]
}

func (e *catalogueEntry) inUse() bool {
	reply := e.reply.Load()
	return reply != nil && !reply.expired()
}

func (e *catalogueEntry) forgetFailure() {
	if reply := e.reply.Load(); reply != nil && reply.value.Err != nil {
		e.reply.CompareAndSwap(reply, nil)
	}
}

// cached is do for a reply that is kept for life. Callers share one call, which goes on if some of them leave.
func cached[R request[R, T], T any](ctx context.Context, c *Client, method Method, where location, name string,
	life time.Duration, get R,
) (*T, error) {
	entry := c.catalogue.get(catalogueKey{method.Name, where, name}, func() *catalogueEntry { return &catalogueEntry{} })
	fetched := entry.fetches.DoChan("", func() (any, error) {
		if reply := entry.reply.Load(); reply != nil && !reply.expired() {
			return reply.value.Val, reply.value.Err
		}
		var value *T
		err := catchPanic(c.logger(ctx), func() (err error) {
			value, err = do(c.clients.ctx, c, method, where, get)
			return err
		})
		if err != nil {
			life = catalogueFailureLife
		}
		entry.reply.Store(&expiring[singleflight.Result]{singleflight.Result{Val: value, Err: err}, time.Now().Add(life)})
		return value, err
	})
	select {
	case result := <-fetched:
		return result.Val.(*T), result.Err
	case <-ctx.Done():
		return nil, unsent(ctx.Err())
	}
}
