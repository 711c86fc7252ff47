package cloud

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"
)

// lazyMap makes each value on first use. Its zero value is ready.
type lazyMap[K comparable, V any] struct {
	mu    sync.Mutex
	items map[K]V
}

func (m *lazyMap[K, V]) get(key K, create func() V) V {
	m.mu.Lock()
	defer m.mu.Unlock()
	value, ok := m.items[key]
	if !ok {
		if m.items == nil {
			m.items = map[K]V{}
		}
		value = create()
		m.items[key] = value
	}
	return value
}

func (m *lazyMap[K, V]) values() []V {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Collect(maps.Values(m.items))
}

// turn is a lock that may be held across a call, since waiting for it ends with a context.
// Its zero value is ready.
type turn struct {
	once sync.Once
	held chan struct{}
}

func (t *turn) take(ctx context.Context) error {
	t.once.Do(func() { t.held = make(chan struct{}, 1) })
	select {
	case t.held <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (t *turn) release() { <-t.held }

func sleep(ctx context.Context, d time.Duration) error {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-timer.C:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// each calls do for all items, a bounded number at a time, and waits for them.
func each[T any](items []T, do func(T)) {
	var running sync.WaitGroup
	slots := make(chan struct{}, maxCallsInFlight/2)
	for _, item := range items {
		slots <- struct{}{}
		running.Go(func() {
			defer func() { <-slots }()
			do(item)
		})
	}
	running.Wait()
}
