package aws

import (
	"maps"
	"sync"
	"time"
)

const (
	// errorLifetime keeps a failing lookup from being made in every loop.
	errorLifetime = 10 * time.Second
	day           = 24 * time.Hour
)

// memo remembers lookups. When one fails, its last good answer stands.
type memo[V any] struct {
	mu      sync.Mutex
	entries map[string]entry[V]
}

type entry[V any] struct {
	value   V
	err     error
	expires time.Time
}

func (m *memo[V]) forget(key string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.entries, key)
}

func (m *memo[V]) get(now time.Time, key string, lifetime time.Duration, fetch func() (V, error)) (V, error) {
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
	maps.DeleteFunc(m.entries, func(_ string, e entry[V]) bool { return now.Sub(e.expires) > day })
	m.entries[key] = next
	return next.value, next.err
}
