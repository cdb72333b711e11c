package cloud

import (
	"fmt"
	"sync"
)

// Warnings are what the operator has been told, or is about to be.
type Warnings struct {
	mu     sync.Mutex
	told   map[string]bool
	untold []string
}

// Add tells the operator something, once for each topic.
func (w *Warnings) Add(topic, format string, args ...any) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.told == nil {
		w.told = map[string]bool{}
	}
	if !w.told[topic] {
		w.told[topic], w.untold = true, append(w.untold, fmt.Sprintf(format, args...))
	}
}

// Take returns the warnings that are new.
func (w *Warnings) Take() []string {
	w.mu.Lock()
	defer w.mu.Unlock()
	untold := w.untold
	w.untold = nil
	return untold
}
