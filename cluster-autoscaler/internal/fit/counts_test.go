package fit

import (
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestCountsAgreeWithAMap(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var (
			got  counts
			held []domain
		)
		want, most := map[domain]int32{}, rapid.SampledFrom([]int{1, 5, 200}).Draw(t, "most")
		for _, d := range rapid.SliceOfN(rapid.Int32Range(int32(none)+1, 5000), 300, 300).Draw(t, "domains") {
			held = append(held, domain(d))
			require.Equal(t, want[domain(d)], got.add(domain(d), 1))
			if want[domain(d)]++; len(held) > most {
				require.Equal(t, want[held[0]], got.add(held[0], -1))
				if want[held[0]]--; want[held[0]] == 0 {
					require.Zero(t, got.in(held[0]))
					delete(want, held[0])
				}
				held = held[1:]
			}
		}
		require.Len(t, want, got.occupied)
		for d, n := range want {
			require.Equal(t, n, got.in(d))
		}
	})
}
