package userfile

import (
	"fmt"
	"strings"

	"github.com/agnivade/levenshtein"
)

// These keep an error short enough for a log line or an event.
const mistakesShown, longestProblem = 20, 500

// Mistake is one thing wrong at one field.
type Mistake struct{ Path, Problem string }

// Mistakes is everything wrong with one file.
type Mistakes []Mistake

// Add records a mistake, unless the field has one already: a value that could
// not be read should not also be reported as missing.
func (m *Mistakes) Add(path, format string, args ...any) {
	listed, _ := m.Listed()
	for _, earlier := range listed {
		if earlier.Path == path {
			return
		}
	}
	if len(*m) >= mistakesShown {
		// The rest are only counted, and each could quote a very long value.
		*m = append(*m, Mistake{})
		return
	}
	*m = append(*m, Mistake{Path: path, Problem: shorten(fmt.Sprintf(format, args...), longestProblem)})
}

// shorten cuts out the middle, where a long value is, and keeps the advice at the end.
func shorten(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit/2]+"..."+text[len(text)-limit/2:], "")
}

// Listed returns the mistakes that were recorded in full, and how many more were only counted.
func (m Mistakes) Listed() (listed Mistakes, more int) {
	listed = m[:min(len(m), mistakesShown)]
	return listed, len(m) - len(listed)
}

// Err is nil when there are no mistakes.
func (m Mistakes) Err() error {
	if len(m) == 0 {
		return nil
	}
	return m
}

func (m Mistakes) Error() string {
	var parts []string
	listed, more := m.Listed()
	for _, mistake := range listed {
		parts = append(parts, strings.TrimPrefix(mistake.Path+": "+mistake.Problem, ": "))
	}
	if more > 0 {
		parts = append(parts, fmt.Sprintf("and %d more", more))
	}
	return strings.Join(parts, "; ")
}

// DidYouMean returns ` (did you mean "x"?)` for the known word that is closest
// to a mistyped one, or nothing when none is close.
func DidYouMean(word string, known []string) string {
	const longestWord = 256
	if len(word) > longestWord {
		return ""
	}
	best, bestDistance := "", max(2, len(word)/3)+1
	for _, candidate := range known {
		if d := levenshtein.ComputeDistance(strings.ToLower(word), strings.ToLower(candidate)); d < bestDistance {
			best, bestDistance = candidate, d
		}
	}
	if best == "" {
		return ""
	}
	return fmt.Sprintf(" (did you mean %q?)", best)
}
