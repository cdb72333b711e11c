package expander

import (
	"cmp"
	"context"
)

// mostPods keeps the options that serve the most pods.
func mostPods(_ context.Context, _ *Decision, options []*Option) []*Option {
	return keepLeast(options, func(a, b *Option) int { return cmp.Compare(len(b.Pods), len(a.Pods)) })
}
