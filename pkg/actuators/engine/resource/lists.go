package resource

import (
	"context"
	"maps"
	"math"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/gceactuator/gce-actuator/pkg/actuators/model/kinds"
	"github.com/gceactuator/gce-actuator/pkg/actuators/support/async"
	"github.com/gceactuator/gce-actuator/pkg/apis/records"
	"github.com/gceactuator/gce-actuator/pkg/cloud"
)

// unusedListLife is how long a list that nobody reads is kept.
const unusedListLife = time.Hour

// listCache lets all resources with the same credentials, project and location share each list.
type listCache struct {
	ctx context.Context
	api kinds.API

	mu     sync.Mutex
	scopes map[listScope]*sharedList
	swept  time.Time
}

// listScope has the client, so that nobody gets what other credentials have read, or their errors.
type listScope struct {
	client *cloud.Client
	// where has no Name.
	where records.Location
}

type sharedList struct {
	items map[string]*kinds.Resource
	err   error
	at    time.Time

	lastUsed time.Time
	running  bool
	// waiters holds the earliest time at which each wants a list to have begun.
	waiters map[*Lifecycle]time.Time
	// served is the value of recentWaiters at the last list.
	served float64
}

func (c *listCache) scopeOf(client *cloud.Client, where records.Location) *sharedList {
	if time.Since(c.swept) > unusedListLife {
		c.swept = time.Now()
		maps.DeleteFunc(c.scopes, func(_ listScope, list *sharedList) bool {
			return !list.running && time.Since(list.lastUsed) > unusedListLife
		})
	}
	scope := listScope{client, where.Identity()}
	scope.where.Name = ""
	if c.scopes[scope] == nil {
		c.scopes[scope] = &sharedList{waiters: map[*Lifecycle]time.Time{}}
	}
	c.scopes[scope].lastUsed = time.Now()
	return c.scopes[scope]
}

// latest returns what the newest list said, or the zero observation.
func (c *listCache) latest(client *cloud.Client, where records.Location) observation {
	c.mu.Lock()
	defer c.mu.Unlock()
	list := c.scopeOf(client, where)
	return observation{resource: list.items[where.Name], err: list.err, at: list.at}
}

// request wakes the waiter once there is a list that began at notBefore or later.
func (c *listCache) request(client *cloud.Client, where records.Location, notBefore time.Time, waiter *Lifecycle) {
	c.mu.Lock()
	list := c.scopeOf(client, where)
	if !list.at.IsZero() && !list.at.Before(notBefore) {
		c.mu.Unlock()
		waiter.wake()
		return
	}
	defer c.mu.Unlock()
	list.waiters[waiter] = notBefore
	if !list.running {
		list.running = true
		go c.serve(client, where, list, list.delay())
	}
}

// serve makes lists until nobody waits for one.
func (c *listCache) serve(client *cloud.Client, where records.Location, list *sharedList, delay time.Duration) {
	for more := true; more && async.Sleep(c.ctx, delay); {
		began := time.Now()
		items, err := async.Recover(c.ctx, func(ctx context.Context) (map[string]*kinds.Resource, error) {
			return c.api.List(ctx, client, where)
		})

		c.mu.Lock()
		woken := list.store(items, err, began)
		list.running = len(list.waiters) > 0
		more, delay = list.running, list.delay()
		c.mu.Unlock()
		for _, waiter := range woken {
			waiter.wake()
		}
	}
}

// store keeps the result of a list, and returns the waiters that it is recent enough for.
func (l *sharedList) store(items map[string]*kinds.Resource, err error, began time.Time) []*Lifecycle {
	var woken []*Lifecycle
	for waiter, notBefore := range l.waiters {
		if !began.Before(notBefore) {
			delete(l.waiters, waiter)
			woken = append(woken, waiter)
		}
	}
	l.served = l.recentWaiters() + float64(len(woken))
	l.items, l.err, l.at = items, err, began
	// A fixed order lets a simulation be replayed.
	slices.SortFunc(woken, func(a, b *Lifecycle) int { return strings.Compare(a.name, b.name) })
	return woken
}

// delay is how long to collect waiters before the next list. It is short for a few, and grows with their number and
// with the length of the list, so that a thousand objects cost tens of lists.
func (l *sharedList) delay() time.Duration {
	const (
		shortestDelay, shortestGap, longestGap = 20 * time.Millisecond, 200 * time.Millisecond, 3 * time.Second
		gapPerWaiter, gapPerItem, fewWaiters   = 20 * time.Millisecond, 2 * time.Millisecond, 20
	)
	waiters := int(l.recentWaiters()) + len(l.waiters) - fewWaiters
	gap := shortestGap + max(time.Duration(waiters)*gapPerWaiter, time.Duration(len(l.items))*gapPerItem)
	return max(shortestDelay, time.Until(l.at.Add(min(gap, longestGap))))
}

// recentWaiters is roughly the number of waiters that were served in the last ten seconds.
func (l *sharedList) recentWaiters() float64 {
	return l.served * math.Exp(-time.Since(l.at).Seconds()/10)
}
