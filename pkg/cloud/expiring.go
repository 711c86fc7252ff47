package cloud

import (
	"maps"
	"sync"
	"time"
)

const idleLife = 15 * time.Minute

// expiringMap makes each value on first use. Its keys come from users' specs, so it drops a value that nobody has
// asked for in idleLife, unless that is still in use. The zero value is ready.
type expiringMap[K comparable, V interface{ inUse() bool }] struct {
	mu      sync.Mutex
	entries map[K]expiring[V]
	swept   time.Time
}

type expiring[V any] struct {
	value   V
	expires time.Time
}

func (e expiring[V]) expired() bool { return !time.Now().Before(e.expires) }

func (m *expiringMap[K, V]) get(key K, create func() V) V {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.entries == nil {
		m.entries = map[K]expiring[V]{}
	}
	entry, found := m.entries[key]
	if !found {
		entry.value = create()
	}
	entry.expires = time.Now().Add(idleLife)
	m.entries[key] = entry

	if time.Since(m.swept) >= time.Minute {
		m.swept = time.Now()
		maps.DeleteFunc(m.entries, func(_ K, other expiring[V]) bool { return other.expired() && !other.value.inUse() })
	}
	return entry.value
}

func (m *expiringMap[K, V]) values() (values []V) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, entry := range m.entries {
		values = append(values, entry.value)
	}
	return values
}
