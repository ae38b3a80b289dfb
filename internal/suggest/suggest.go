// Package suggest finds the name that a mistyped one probably meant.
package suggest

import (
	"fmt"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Nearest returns the candidate with the least edit distance from name,
// ignoring case. It reports false when even that one shares less than half of
// its letters with name. The earlier candidate wins a tie.
func Nearest(name string, candidates []string) (string, bool) {
	best, least := "", -1
	for _, c := range candidates {
		d := levenshtein.ComputeDistance(strings.ToLower(name), strings.ToLower(c))
		if d <= (max(len(name), len(c))+1)/2 && (least < 0 || d < least) {
			best, least = c, d
		}
	}
	return best, least >= 0
}

// Hint returns ` (did you mean "x"?)` for the end of an error message, or ""
// when no candidate is near.
func Hint(name string, candidates []string) string {
	if near, ok := Nearest(name, candidates); ok {
		return fmt.Sprintf(" (did you mean %q?)", near)
	}
	return ""
}
