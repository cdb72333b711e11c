package launch

import (
	"context"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestCallsReachAGroupInTheOrderPlaced(t *testing.T) {
	tracker, g := &Tracker{turns: map[string]chan struct{}{}}, &group{}
	var ran []int
	for i := range 100 {
		tracker.inBackground(t.Context(), g, "pool", func(context.Context) func() {
			ran = append(ran, i)
			return nil
		})
	}
	tracker.calls.Wait()

	assert.Len(t, ran, 100)
	assert.True(t, slices.IsSorted(ran), ran)
}
