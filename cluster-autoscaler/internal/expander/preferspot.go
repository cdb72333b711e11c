package expander

import (
	"context"
	"math/big"
	"slices"
)

// preferSpot keeps the spot options when there are any, unless they would cost
// more than on-demand nodes for the same pods.
func preferSpot(_ context.Context, _ *Decision, options []*Option) []*Option {
	if spot := keep(options, func(o *Option) bool { return o.Lead().Spot() && !o.Overpriced }); len(spot) > 0 {
		return spot
	}
	// A split that was passed over for its price must not lose to something dearer.
	rate := func(o *Option) *big.Rat { return big.NewRat(o.Cost().Micros, o.served()) }
	cheaper := keep(options, func(o *Option) bool {
		return !slices.ContainsFunc(options, func(split *Option) bool {
			return split.Overpriced && (o.Overpriced || !o.Cost().Known || rate(o).Cmp(rate(split)) > 0)
		})
	})
	if len(cheaper) > 0 {
		return cheaper
	}
	if onDemand := keep(options, func(o *Option) bool { return !o.Overpriced }); len(onDemand) > 0 {
		return onDemand
	}
	return options
}
