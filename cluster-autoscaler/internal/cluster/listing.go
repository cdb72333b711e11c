package cluster

import (
	"cmp"
	"slices"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/tools/cache"
)

type object interface {
	comparable
	metav1.Object
}

// listing lists a store in namespace and name order, and sorts it only after a
// change. It asks the store itself, since event handlers hear of changes later.
type listing[T object] struct {
	store cache.Store

	mu     sync.Mutex
	sorted []T
	known  sets.Set[T]
}

// list returns a slice that must not be changed.
func (l *listing[T]) list() []T {
	l.mu.Lock()
	defer l.mu.Unlock()
	items := list[T](l.store)
	if len(items) != len(l.sorted) || !l.known.HasAll(items...) {
		slices.SortFunc(items, func(a, b T) int {
			return cmp.Or(cmp.Compare(a.GetNamespace(), b.GetNamespace()), cmp.Compare(a.GetName(), b.GetName()))
		})
		l.sorted, l.known = items, sets.New(items...)
	}
	return l.sorted
}

func list[T object](store cache.Store) []T {
	items := store.List()
	typed := make([]T, len(items))
	for i, item := range items {
		typed[i] = item.(T)
	}
	return typed
}
