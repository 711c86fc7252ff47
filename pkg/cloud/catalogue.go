package cloud

import (
	"context"
	"maps"
	"slices"
	"sync"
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

// catalogue caches what seldom changes. Its values are shared, so never change one.
type catalogue struct {
	machineTypes replyCache[compute.MachineType]
	images       replyCache[compute.Image]
	regions      replyCache[compute.Region]
}

func (c *catalogue) forgetFailures() {
	c.machineTypes.forgetFailures()
	c.images.forgetFailures()
	c.regions.forgetFailures()
}

// MachineType returns a predefined or custom machine type.
func (c *Client) MachineType(ctx context.Context, project, zone, name string) (*compute.MachineType, error) {
	return c.catalogue.machineTypes.get(ctx, c, project+"/"+zone+"/"+name, catalogueLife, func() (*compute.MachineType, error) {
		return do(c.clients.ctx, c, machineTypesGet, zonal(project, zone), c.api().MachineTypes.Get(project, zone, name))
	})
}

// Image returns an image, or with family set, the newest image of that family.
func (c *Client) Image(ctx context.Context, project, name string, family bool) (*compute.Image, error) {
	if family {
		return c.catalogue.images.get(ctx, c, "family/"+project+"/"+name, imageLife, func() (*compute.Image, error) {
			return do(c.clients.ctx, c, imagesGetFromFamily, global(project), c.api().Images.GetFromFamily(project, name))
		})
	}
	return c.catalogue.images.get(ctx, c, "image/"+project+"/"+name, imageLife, func() (*compute.Image, error) {
		return do(c.clients.ctx, c, imagesGet, global(project), c.api().Images.Get(project, name))
	})
}

// Zones returns the names of a region's zones, sorted.
func (c *Client) Zones(ctx context.Context, project, region string) ([]string, error) {
	found, err := c.catalogue.regions.get(ctx, c, project+"/"+region, catalogueLife, func() (*compute.Region, error) {
		return do(c.clients.ctx, c, regionsGet, regional(project, region), c.api().Regions.Get(project, region))
	})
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

// replyCache keeps replies until they expire. Callers of one key share one fetch, which outlives any that leave.
type replyCache[T any] struct {
	fetches singleflight.Group
	mu      sync.Mutex
	entries map[string]cachedReply[T]
}

type cachedReply[T any] struct {
	value   *T
	err     error
	expires time.Time
}

func (r cachedReply[T]) expired() bool { return !time.Now().Before(r.expires) }

func (r *replyCache[T]) get(ctx context.Context, c *Client, key string, life time.Duration, fetch func() (*T, error)) (*T, error) {
	r.mu.Lock()
	if reply := r.entries[key]; !reply.expired() {
		r.mu.Unlock()
		return reply.value, reply.err
	}
	// The lock is still held, so a fetch that is about to end is joined and not repeated.
	fetched := r.fetches.DoChan(key, func() (any, error) {
		var reply cachedReply[T]
		reply.err = catchPanic(c.logger(ctx), func() (err error) {
			reply.value, err = fetch()
			return err
		})
		r.store(key, reply, life)
		return reply.value, reply.err
	})
	r.mu.Unlock()

	select {
	case result := <-fetched:
		return result.Val.(*T), result.Err
	case <-ctx.Done():
		return nil, unsent(ctx.Err())
	}
}

func (r *replyCache[T]) store(key string, reply cachedReply[T], life time.Duration) {
	if reply.err != nil {
		life = catalogueFailureLife
	}
	reply.expires = time.Now().Add(life)

	r.mu.Lock()
	defer r.mu.Unlock()
	if r.entries == nil {
		r.entries = map[string]cachedReply[T]{}
	}
	maps.DeleteFunc(r.entries, func(_ string, other cachedReply[T]) bool { return other.expired() })
	r.entries[key] = reply
}

func (r *replyCache[T]) forgetFailures() {
	r.mu.Lock()
	defer r.mu.Unlock()
	maps.DeleteFunc(r.entries, func(_ string, reply cachedReply[T]) bool { return reply.err != nil })
}
