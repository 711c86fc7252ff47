package companion

import (
	"context"
	"maps"
	"math"
	"sync"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gceactuator/gce-actuator/pkg/cloud"
)

const (
	// shelfLife is how long a list that nobody reads is kept.
	shelfLife = time.Hour
	// longestGap is the most that gathering waiters delays a list.
	longestGap = 3 * time.Second
)

// A sighting is what one read said of one resource.
type sighting[R any] struct {
	// have is nil if the resource was absent.
	have *R
	err  error
	// at is when the read began, so it shows every write that ended before.
	at time.Time
	// direct is set for a get. Only that proves absence: a list may lag.
	direct bool
}

// inventory lets all objects of one project and location share each list.
type inventory[R any] struct {
	ctx  context.Context
	list func(context.Context, *cloud.Client, identity) (map[string]*R, error)
	wake func(client.ObjectKey)

	mu sync.Mutex
	// shelves is keyed by an identity without its Name.
	shelves map[identity]*shelf[R]
	swept   time.Time
}

type shelf[R any] struct {
	items map[string]*R
	err   error
	at    time.Time

	used    time.Time
	listing bool
	served  float64
	// waiters holds the time at or after which each wants a list to have begun.
	waiters map[client.ObjectKey]time.Time
}

func (v *inventory[R]) shelfOf(id identity) *shelf[R] {
	if time.Since(v.swept) > shelfLife {
		v.swept = time.Now()
		maps.DeleteFunc(v.shelves, func(_ identity, s *shelf[R]) bool { return !s.listing && time.Since(s.used) > shelfLife })
	}
	id.Name, id.Beta = "", false
	s := v.shelves[id]
	if s == nil {
		s = &shelf[R]{waiters: map[client.ObjectKey]time.Time{}}
		v.shelves[id] = s
	}
	s.used = time.Now()
	return s
}

// latest returns what the newest list said, or the zero sighting.
func (v *inventory[R]) latest(id identity) sighting[R] {
	v.mu.Lock()
	defer v.mu.Unlock()
	s := v.shelfOf(id)
	return sighting[R]{have: s.items[id.Name], err: s.err, at: s.at}
}

// request wakes the waiter once there is a list that began at or after since.
func (v *inventory[R]) request(c *cloud.Client, id identity, since time.Time, waiter client.ObjectKey) {
	v.mu.Lock()
	defer v.mu.Unlock()
	s := v.shelfOf(id)
	if !s.at.Before(since) {
		v.wake(waiter)
		return
	}
	s.waiters[waiter] = since
	if !s.listing {
		s.listing = true
		go v.serve(c, id, s, s.pause())
	}
}

// pause gathers waiters. It is short for a few, and grows with a crowd and with the list, so that
// a thousand objects cost tens of lists.
func (s *shelf[R]) pause() time.Duration {
	const few = 20
	extra := max(20*(s.crowd()+float64(len(s.waiters))-few), 2*float64(len(s.items)))
	gap := min(200*time.Millisecond+time.Duration(extra)*time.Millisecond, longestGap)
	return max(20*time.Millisecond, time.Until(s.at.Add(gap)))
}

// crowd is about the number of waiters that the last ten seconds have seen.
func (s *shelf[R]) crowd() float64 { return s.served * math.Exp(-time.Since(s.at).Seconds()/10) }

func (v *inventory[R]) serve(c *cloud.Client, id identity, s *shelf[R], pause time.Duration) {
	for more := true; more; {
		select {
		case <-time.After(pause):
		case <-v.ctx.Done():
			return
		}
		began := time.Now()
		items, err := v.list(v.ctx, c, id)

		v.mu.Lock()
		s.served = s.crowd()
		s.items, s.err, s.at = items, err, began
		for waiter, since := range s.waiters {
			if !began.Before(since) {
				delete(s.waiters, waiter)
				s.served++
				v.wake(waiter)
			}
		}
		s.listing = len(s.waiters) > 0
		more, pause = s.listing, s.pause()
		v.mu.Unlock()
	}
}
