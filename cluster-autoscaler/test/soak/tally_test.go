package soak

import (
	"fmt"
	"strings"
	"sync/atomic"
)

type happening int

const (
	launches happening = iota
	withdrawals
	removals
	drains
	replacements
	restarts
	faults
	// orphanings are crashes between a fleet and its attach, on AWS.
	orphanings
)

var happenings = [...]string{"launches", "withdrawals", "removals", "drains", "replacements", "restarts", "failed calls", "crashes before attach"}

// tally shows that the rules held because they were kept, and not because
// nothing happened.
type tally [len(happenings)]atomic.Int64

func (t *tally) add(what happening, n int) {
	if t != nil {
		t[what].Add(int64(n))
	}
}

func (t *tally) missing(aws bool) (names []string) {
	for i, name := range happenings {
		if t[i].Load() == 0 && (aws || happening(i) != orphanings) {
			names = append(names, name)
		}
	}
	return names
}

func (t *tally) String() string {
	var parts []string
	for i, name := range happenings {
		if n := t[i].Load(); n > 0 {
			parts = append(parts, fmt.Sprint(n, " ", name))
		}
	}
	return strings.Join(parts, ", ")
}
