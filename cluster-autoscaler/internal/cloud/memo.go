package cloud

import (
	"maps"
	"sync"
	"time"
)

// errorLifetime keeps a failing lookup from being made in every loop.
const errorLifetime = 10 * time.Second

// Memo remembers lookups. When one fails, its last good answer stands.
type Memo[V any] struct {
	mu      sync.Mutex
	entries map[string]entry[V]
}

type entry[V any] struct {
	value   V
	err     error
	expires time.Time
}

// Forget makes the next Get fetch.
func (m *Memo[V]) Forget(key string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.entries, key)
}

// Get returns what is remembered, or else fetches it.
func (m *Memo[V]) Get(now time.Time, key string, lifetime time.Duration, fetch func() (V, error)) (V, error) {
	m.mu.Lock()
	last, known := m.entries[key]
	m.mu.Unlock()
	if known && now.Before(last.expires) {
		return last.value, last.err
	}
	next := entry[V]{expires: now.Add(lifetime)}
	if next.value, next.err = fetch(); next.err != nil {
		next.expires = now.Add(errorLifetime)
		if known && last.err == nil {
			next.value, next.err = last.value, nil
		}
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.entries == nil {
		m.entries = map[string]entry[V]{}
	}
	maps.DeleteFunc(m.entries, func(_ string, e entry[V]) bool { return now.Sub(e.expires) > 24*time.Hour })
	m.entries[key] = next
	return next.value, next.err
}
