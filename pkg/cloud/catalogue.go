package cloud

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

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
	// Families move on, and an image can be made again under its name.
	imageLife = 10 * time.Minute
	// Long enough for a burst of Machines to share a refusal, and no longer.
	catalogueFailureLife = time.Second
)

// catalogue caches what seldom changes. Its values are shared, so never change one.
type catalogue struct {
	machineTypes lookups[*compute.MachineType]
	images       lookups[*compute.Image]
	regions      lookups[*compute.Region]
}

func (c *catalogue) forgetFailures() {
	c.machineTypes.forgetFailures()
	c.images.forgetFailures()
	c.regions.forgetFailures()
}

// MachineType returns a predefined or custom machine type.
func (c *Client) MachineType(ctx context.Context, project, zone, name string) (*compute.MachineType, error) {
	return c.catalogue.machineTypes.get(ctx, project+"/"+zone+"/"+name, catalogueLife, func() (*compute.MachineType, error) {
		return call(c.clients.ctx, c, machineTypesGet, zonal(project, zone), func(ctx context.Context, conn *connection) (*compute.MachineType, error) {
			return conn.compute.MachineTypes.Get(project, zone, name).Context(ctx).Do()
		})
	})
}

// Image returns an image, or with family set, the newest image of that family.
func (c *Client) Image(ctx context.Context, project, name string, family bool) (*compute.Image, error) {
	method := imagesGet
	if family {
		method = imagesGetFromFamily
	}
	return c.catalogue.images.get(ctx, method.Name+"/"+project+"/"+name, imageLife, func() (*compute.Image, error) {
		return call(c.clients.ctx, c, method, global(project), func(ctx context.Context, conn *connection) (*compute.Image, error) {
			if family {
				return conn.compute.Images.GetFromFamily(project, name).Context(ctx).Do()
			}
			return conn.compute.Images.Get(project, name).Context(ctx).Do()
		})
	})
}

// Zones returns the names of a region's zones, sorted.
func (c *Client) Zones(ctx context.Context, project, region string) ([]string, error) {
	found, err := c.catalogue.regions.get(ctx, project+"/"+region, catalogueLife, func() (*compute.Region, error) {
		return call(c.clients.ctx, c, regionsGet, regional(project, region), func(ctx context.Context, conn *connection) (*compute.Region, error) {
			return conn.compute.Regions.Get(project, region).Context(ctx).Do()
		})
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

// lookups is an expiring cache in which callers of one key share one fetch.
type lookups[V any] struct {
	mu      sync.Mutex
	entries map[string]*lookup[V]
}

type lookup[V any] struct {
	done chan struct{}
	// These are zero until done is closed.
	value   V
	err     error
	expires time.Time
}

func (l *lookup[V]) expired() bool { return !l.expires.IsZero() && !time.Now().Before(l.expires) }

func (l *lookups[V]) get(ctx context.Context, key string, life time.Duration, fetch func() (V, error)) (V, error) {
	l.mu.Lock()
	entry := l.entries[key]
	if entry == nil || entry.expired() {
		if l.entries == nil {
			l.entries = map[string]*lookup[V]{}
		}
		maps.DeleteFunc(l.entries, func(_ string, other *lookup[V]) bool { return other.expired() })
		entry = &lookup[V]{done: make(chan struct{})}
		l.entries[key] = entry
		go func() {
			value, err := fetch()
			if err != nil {
				life = catalogueFailureLife
			}
			l.mu.Lock()
			defer l.mu.Unlock()
			entry.value, entry.err, entry.expires = value, err, time.Now().Add(life)
			close(entry.done)
		}()
	}
	l.mu.Unlock()

	select {
	case <-entry.done:
		return entry.value, entry.err
	case <-ctx.Done():
		var none V
		return none, unsent(ctx.Err())
	}
}

func (l *lookups[V]) forgetFailures() {
	l.mu.Lock()
	defer l.mu.Unlock()
	maps.DeleteFunc(l.entries, func(_ string, entry *lookup[V]) bool { return entry.err != nil })
}
