package cloud

import (
	"context"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"google.golang.org/api/compute/v1"

	"github.com/gceactuator/gce-actuator/pkg/cloud/names"
)

const (
	// With more clusters than this in a zone, one unfiltered list is simpler than a long filter.
	maxFilterLabels = 16
	// A few failed lists in a row are not worth a condition on every Machine of the zone.
	quietListFailures = 3
)

var labelKey = regexp.MustCompile(`^[a-z][-_a-z0-9]{0,62}$`)

// Observation is what is known about a watched VM. The zero value means nothing yet.
type Observation struct {
	// VM is the VM that has the name, as last seen.
	VM *VM
	// Absent is set if a direct read found no VM of that name. A list never sets it.
	Absent bool
	// Err is set while the zone or the VM cannot be read; VM is then out of date.
	Err *Error
}

// WatchOptions describe one VM to watch.
type WatchOptions struct {
	Key names.Instance
	// ID is the numeric id expected, or zero. Any other in a list is checked by a direct read.
	ID uint64
	// Label is a label key that the VM should carry with the value "owned". It narrows the list; a VM
	// without it costs a read of its own.
	Label string
	// Seen is the VM if the caller has just read it.
	Seen *VM
	// Wake is called when the sighting changes. It must not block.
	Wake func()
}

// Watch keeps the sighting of one VM fresh.
type Watch struct {
	zone    *inventory
	options WatchOptions

	// Guarded by zone.mu.
	sighting Observation
	asOf     time.Time
}

// inventory lists one zone's VMs for all its watches, for as long as it has any.
type inventory struct {
	client *Client
	where  location
	kick   chan struct{}

	mu       sync.Mutex
	watches  map[*Watch]struct{}
	running  bool
	listing  *listing
	failures int
	failure  *Error
}

type listing struct {
	started time.Time
	// labels is nil if the list was not filtered.
	labels []string
	vms    map[string]*VM
}

func (l *listing) covers(label string) bool {
	return l != nil && (l.labels == nil || slices.Contains(l.labels, label))
}

// WatchVM starts to watch a VM. It does not block.
func (c *Client) WatchVM(options WatchOptions) *Watch {
	where := locationOf(options.Key)
	zone := c.inventories.get(where, func() *inventory {
		return &inventory{client: c, where: where, kick: make(chan struct{}, 1), watches: map[*Watch]struct{}{}}
	})
	watch := &Watch{zone: zone, options: options}

	zone.mu.Lock()
	defer zone.mu.Unlock()
	zone.watches[watch] = struct{}{}
	switch listed := watch.foundIn(zone.listing); {
	case options.Seen != nil:
		watch.sighting, watch.asOf = Observation{VM: options.Seen}, time.Now()
	case listed != nil:
		watch.sighting, watch.asOf = Observation{VM: listed, Err: zone.failure}, zone.listing.started
	case zone.failures > 0:
		watch.sighting.Err = zone.failure
	default:
		zone.wakeUp()
	}
	if !zone.running {
		zone.running = true
		go zone.run(c.clients.ctx)
	}
	return watch
}

// Latest returns what is known now.
func (w *Watch) Latest() Observation {
	w.zone.mu.Lock()
	defer w.zone.mu.Unlock()
	return w.sighting
}

// Stop ends the watch.
func (w *Watch) Stop() {
	w.zone.mu.Lock()
	defer w.zone.mu.Unlock()
	delete(w.zone.watches, w)
}

func (w *Watch) foundIn(list *listing) *VM {
	if list == nil {
		return nil
	}
	if vm := list.vms[w.options.Key.Name]; vm != nil && (w.options.ID == 0 || w.options.ID == vm.ID) {
		return vm
	}
	return nil
}

// note must be called with zone.mu held.
func (w *Watch) note(sighting Observation) {
	old := w.sighting
	sameError := old.Err == sighting.Err || old.Err != nil && sighting.Err != nil && old.Err.Code == sighting.Err.Code
	if sameError && old.Absent == sighting.Absent && old.VM.equal(sighting.VM) {
		w.sighting.VM = sighting.VM // The old listing can then be freed.
		return
	}
	w.sighting = sighting
	w.options.Wake()
}

func (z *inventory) wakeUp() {
	select {
	case z.kick <- struct{}{}:
	default:
	}
}

func (z *inventory) retryNow() {
	z.mu.Lock()
	defer z.mu.Unlock()
	if z.failures > 0 {
		z.wakeUp()
	}
}

func (z *inventory) run(ctx context.Context) {
	period := z.client.clients.config.InventoryPeriod
	timer := time.NewTimer(period)
	defer timer.Stop()
	for {
		due := false
		select {
		case <-timer.C:
			due = true
		case <-z.kick:
			// After a restart, watches come in a rush.
			_ = sleep(ctx, 100*time.Millisecond)
		case <-ctx.Done():
			return
		}

		z.mu.Lock()
		if len(z.watches) == 0 {
			z.running, z.listing, z.failures, z.failure = false, nil, 0, nil
			z.mu.Unlock()
			return
		}
		labels := z.labels()
		relist := due || z.failures > 0 || slices.ContainsFunc(labels, func(label string) bool { return !z.listing.covers(label) })
		z.mu.Unlock()

		if relist {
			timer.Reset(period)
			list, err := z.list(ctx, labels)
			if failures := z.listed(list, Classify(err)); failures > 0 {
				timer.Reset(min(period, time.Second<<min(failures, 5)))
				continue
			}
		}
		each(z.distribute(relist), func(watch *Watch) { z.readDirectly(ctx, watch) })
	}
}

func (z *inventory) labels() []string {
	labels := map[string]bool{}
	for watch := range z.watches {
		labels[watch.options.Label] = true
	}
	return slices.Sorted(maps.Keys(labels))
}

func (z *inventory) list(ctx context.Context, labels []string) (*listing, error) {
	result := &listing{started: time.Now(), vms: map[string]*VM{}}
	method, filter := instancesList, ""
	// Only a well-formed key may stand in a filter.
	if len(labels) <= maxFilterLabels && !slices.ContainsFunc(labels, func(label string) bool { return !labelKey.MatchString(label) }) {
		result.labels, method = labels, instancesList.filtered()
		filter = "(labels." + strings.Join(labels, " = owned) OR (labels.") + " = owned)"
	}
	for pageToken := ""; ; {
		page, err := call(ctx, z.client, method, z.where, func(ctx context.Context, conn *connection) (*compute.InstanceList, error) {
			list := fromPage(conn.compute.Instances.List(z.where.project, z.where.zone), pageToken)
			if filter != "" {
				list.Filter(filter)
			}
			return list.MaxResults(maxPageSize).Fields(vmListFields).Context(ctx).Do()
		})
		if err != nil {
			return nil, err
		}
		for _, instance := range page.Items {
			result.vms[instance.Name] = summarize(instance)
		}
		if pageToken = page.NextPageToken; pageToken == "" {
			return result, nil
		}
	}
}

// listed takes in the result of a list, and returns how many have failed in a row.
func (z *inventory) listed(list *listing, failure *Error) int {
	z.mu.Lock()
	defer z.mu.Unlock()
	if failure == nil {
		z.listing, z.failures, z.failure = list, 0, nil
		return 0
	}
	z.failures++
	if passing := failure.Class == Transient || failure.Class == Throttled; !passing || z.failures > quietListFailures {
		z.failure = failure
		for watch := range z.watches {
			watch.note(Observation{VM: watch.sighting.VM, Absent: watch.sighting.Absent, Err: failure})
		}
	}
	return z.failures
}

// distribute hands the listing to the watches, and returns those that need a read of their own.
func (z *inventory) distribute(fresh bool) (unlisted []*Watch) {
	z.mu.Lock()
	defer z.mu.Unlock()
	for watch := range z.watches {
		switch vm := watch.foundIn(z.listing); {
		case !watch.asOf.IsZero() && (!fresh || watch.asOf.After(z.listing.started)):
		case vm != nil:
			watch.asOf = z.listing.started
			watch.note(Observation{VM: vm})
		default:
			unlisted = append(unlisted, watch)
		}
	}
	return unlisted
}

func (z *inventory) readDirectly(ctx context.Context, watch *Watch) {
	started := time.Now()
	vm, err := z.client.ReadVM(ctx, watch.options.Key)
	z.mu.Lock()
	defer z.mu.Unlock()
	watch.asOf = started
	if err != nil {
		watch.note(Observation{VM: watch.sighting.VM, Err: Classify(err)})
		return
	}
	watch.note(Observation{VM: vm, Absent: vm == nil})
}
