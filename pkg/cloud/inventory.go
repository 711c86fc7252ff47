package cloud

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/googleapis/gax-go/v2"

	"github.com/gceactuator/gce-actuator/pkg/cloud/names"
)

// Up to this many transient failures of a list in a row are not worth a condition on every Machine of the zone.
const unreportedListFailures = 3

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
	// ID is the numeric id expected, or zero. If a list shows another, a direct read checks that.
	ID uint64
	// Label is a label key that the VM should carry with the value "owned". It narrows the list; a VM
	// without it costs a read of its own.
	Label string
	// Seen is the VM if the caller has just read it.
	Seen *VM
	// Wake is called when the observation changes. It must not block.
	Wake func()
}

// Watch keeps the observation of one VM up to date.
type Watch struct {
	zone    *inventory
	options WatchOptions

	// zone.mu guards these.
	latest Observation
	asOf   time.Time
}

// inventory lists one zone's VMs for all its watches, for as long as it has any.
type inventory struct {
	client     *Client
	where      location
	refreshNow chan struct{}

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
		return &inventory{client: c, where: where, refreshNow: make(chan struct{}, 1), watches: map[*Watch]struct{}{}}
	})
	watch := &Watch{zone: zone, options: options}

	zone.mu.Lock()
	defer zone.mu.Unlock()
	zone.watches[watch] = struct{}{}
	switch listed := watch.foundIn(zone.listing); {
	case options.Seen != nil:
		watch.latest, watch.asOf = Observation{VM: options.Seen}, time.Now()
	case listed != nil:
		watch.latest, watch.asOf = Observation{VM: listed, Err: zone.failure}, zone.listing.started
	case zone.failures > 0:
		watch.latest.Err = zone.failure
	default:
		zone.requestRefresh()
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
	return w.latest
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

// update must be called with zone.mu held.
func (w *Watch) update(seen Observation) {
	old := w.latest
	sameError := old.Err == seen.Err || old.Err != nil && seen.Err != nil && old.Err.Code == seen.Err.Code
	if sameError && old.Absent == seen.Absent && old.VM.equal(seen.VM) {
		w.latest.VM = seen.VM // The old listing can then be freed.
		return
	}
	w.latest = seen
	w.options.Wake()
}

func (z *inventory) inUse() bool {
	z.mu.Lock()
	defer z.mu.Unlock()
	return z.running
}

func (z *inventory) requestRefresh() {
	select {
	case z.refreshNow <- struct{}{}:
	default:
	}
}

func (z *inventory) retryNow() {
	z.mu.Lock()
	defer z.mu.Unlock()
	if z.failures > 0 {
		z.requestRefresh()
	}
}

func (z *inventory) run(ctx context.Context) {
	nextList := time.NewTimer(z.client.clients.config.InventoryPeriod)
	defer nextList.Stop()
	for {
		due := false
		select {
		case <-nextList.C:
			due = true
		case <-z.refreshNow:
			// After a restart many watches start together, and one list can serve them all.
			_ = gax.Sleep(ctx, 100*time.Millisecond)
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

		// A panic has been logged, and the next list is scheduled already.
		_ = catchPanic(z.client.logger(ctx), func() error { return z.refresh(ctx, labels, relist, nextList) })
	}
}

// refresh brings the watches up to date, from a new list if relist is set.
func (z *inventory) refresh(ctx context.Context, labels []string, relist bool, nextList *time.Timer) error {
	if relist {
		period := z.client.clients.config.InventoryPeriod
		nextList.Reset(period)
		if err := catchPanic(z.client.logger(ctx), func() error { return z.list(ctx, labels) }); err != nil {
			failures := z.listFailed(Classify(err))
			// gax.Backoff has random jitter, with which a simulation could not be replayed.
			nextList.Reset(min(period, time.Second<<min(failures, 5)))
			return nil
		}
	}
	return inParallel(z.client.logger(ctx), z.distribute(relist), func(watch *Watch) error {
		z.readDirectly(ctx, watch)
		return nil
	})
}

func (z *inventory) labels() []string {
	labels := map[string]bool{}
	for watch := range z.watches {
		labels[watch.options.Label] = true
	}
	return slices.Sorted(maps.Keys(labels))
}

func (z *inventory) list(ctx context.Context, labels []string) error {
	result, err := withFilter(z.client, instancesList, z.where, ownedFilter(labels), func(method Method, filter string) (*listing, error) {
		result := &listing{started: time.Now(), vms: map[string]*VM{}}
		if filter != "" {
			result.labels = labels
		}
		list := z.client.api().Instances.List(z.where.project, z.where.zone).MaxResults(maxPageSize).Fields(vmListFields)
		for page, err := range listPages(ctx, z.client, method, z.where, filterBy(list, filter)) {
			if err != nil {
				return nil, err
			}
			for _, instance := range page.Items {
				result.vms[instance.Name] = summarize(instance)
			}
		}
		return result, nil
	})
	if err != nil {
		return err
	}
	z.mu.Lock()
	defer z.mu.Unlock()
	z.listing, z.failures, z.failure = result, 0, nil
	return nil
}

// listFailed returns how many lists have failed in a row.
func (z *inventory) listFailed(failure *Error) int {
	z.mu.Lock()
	defer z.mu.Unlock()
	z.failures++
	if !failure.Retryable() || z.failures > unreportedListFailures {
		z.failure = failure
		for watch := range z.watches {
			watch.update(Observation{VM: watch.latest.VM, Absent: watch.latest.Absent, Err: failure})
		}
	}
	return z.failures
}

// distribute updates the watches from the listing, and returns those that need a read of their own.
func (z *inventory) distribute(isNew bool) (unlisted []*Watch) {
	z.mu.Lock()
	defer z.mu.Unlock()
	for watch := range z.watches {
		switch vm := watch.foundIn(z.listing); {
		case !watch.asOf.IsZero() && (!isNew || watch.asOf.After(z.listing.started)):
			// The watch knows at least as much as the listing.
		case vm != nil:
			watch.asOf = z.listing.started
			watch.update(Observation{VM: vm})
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
		watch.update(Observation{VM: watch.latest.VM, Err: Classify(err)})
		return
	}
	watch.update(Observation{VM: vm, Absent: vm == nil})
}
