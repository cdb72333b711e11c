package expander

import (
	"context"
	"math/big"
)

// leastWaste keeps the options that leave the smallest share of CPU plus share
// of memory unrequested. Fractions keep equal shares equal.
func leastWaste(_ context.Context, _ *Decision, options []*Option) []*Option {
	used := make(map[*Option]*big.Rat, len(options))
	for _, o := range options {
		milliCPU, memory := o.capacity()
		used[o] = new(big.Rat).Add(big.NewRat(o.MilliCPU, max(1, milliCPU)), big.NewRat(o.Memory, max(1, memory)))
	}
	return keepLeast(options, func(a, b *Option) int { return used[b].Cmp(used[a]) })
}
