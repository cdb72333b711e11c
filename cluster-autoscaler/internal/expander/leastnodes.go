package expander

import (
	"cmp"
	"context"
)

// leastNodes keeps the options that add the fewest nodes. The chain has already
// dropped any that add none.
func leastNodes(_ context.Context, _ *Decision, options []*Option) []*Option {
	return keepLeast(options, func(a, b *Option) int { return cmp.Compare(a.Nodes(), b.Nodes()) })
}
