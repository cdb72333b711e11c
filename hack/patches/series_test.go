package main

import (
	"crypto/sha1"
	"fmt"
	"go/format"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// TestFormOfTheSeries checks what can be checked without upstream's tree.
// Reading the series already refuses anything but bare insertions.
func TestFormOfTheSeries(t *testing.T) {
	s, err := readSeries("../../patches")
	require.NoError(t, err)
	readme, err := os.ReadFile("../../patches/README.md")
	require.NoError(t, err)
	assert.Contains(t, string(readme), baseTag)

	for _, p := range s {
		t.Run(p.name, func(t *testing.T) {
			assert.Contains(t, string(readme), "("+p.name+")")
			for _, part := range []string{"\nFrom: Ladder maintainers <", "\nSubject: [PATCH ", "\nProblem:\n", "\nDesign:\n", "\n```release-note\n"} {
				assert.Contains(t, p.message, part)
			}
			for _, ending := range []string{"_test.go", ".md"} {
				assert.True(t, slices.ContainsFunc(p.changes, func(c change) bool { return strings.HasSuffix(c.path, ending) }), "no *%s file", ending)
			}
			for _, c := range p.changes {
				if c.before != absent {
					continue
				}
				id := sha1.Sum(fmt.Appendf(nil, "blob %d\x00%s", len(c.inserted), c.inserted))
				assert.Equal(t, c.after, blobID(fmt.Sprintf("%x", id)), "%s was edited inside the patch", c.path)
				if strings.HasSuffix(c.path, ".go") {
					formatted, err := format.Source([]byte(c.inserted))
					require.NoError(t, err, c.path)
					assert.Equal(t, string(formatted), c.inserted, c.path)
					assert.True(t, strings.HasPrefix(c.inserted, "/*\nCopyright The Kubernetes Authors.\n"), "%s lacks the licence header", c.path)
				}
			}
		})
	}
}
