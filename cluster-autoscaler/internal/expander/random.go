package expander

import "context"

// random keeps one option, drawn from the plan's seed.
func random(_ context.Context, d *Decision, options []*Option) []*Option {
	return []*Option{options[d.Rand.IntN(len(options))]}
}
