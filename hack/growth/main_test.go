package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestBothAxesAreLogarithmic(t *testing.T) {
	out := &strings.Builder{}
	require.NoError(t, draw(strings.NewReader("BenchmarkScaleUp/pods=replicas/nodes=400-2 \t 1\t 10000000 ns/op\n"+
		"BenchmarkScaleUp/pods=replicas/nodes=20000-2 \t 1\t 1000000000 ns/op\n"), out))
	assert.Contains(t, out.String(), `points="50,295 355,168"`)
	require.ErrorContains(t, draw(strings.NewReader("PASS"), out), "make bench")
}
