package expander

import "context"

// preferSpot keeps the spot options when there are any, unless they would cost
// more than on-demand nodes for the same pods.
func preferSpot(_ context.Context, _ *Decision, options []*Option) []*Option {
	if worthwhile := keep(options, func(o *Option) bool { return !o.Overpriced }); len(worthwhile) > 0 {
		options = worthwhile
	}
	if spot := keep(options, func(o *Option) bool { return o.Lead().Spot() }); len(spot) > 0 {
		return spot
	}
	return options
}
