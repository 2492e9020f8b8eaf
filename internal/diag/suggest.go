package diag

import (
	"fmt"
	"strings"
	"unicode/utf8"
)

// DidYouMean returns a hint that names the candidate nearest to name, or "" if none is near.
func DidYouMean(name string, candidates []string) string {
	const longestName = 100
	typed := []rune(strings.ToLower(name))
	if len(typed) > longestName {
		return ""
	}
	best, bestDistance := "", max(len(typed)/3, 1)+1
	for _, candidate := range candidates {
		if extra := utf8.RuneCountInString(candidate) - len(typed); max(extra, -extra) >= bestDistance {
			continue
		}
		if d := editDistance(typed, []rune(strings.ToLower(candidate))); d < bestDistance && d < len(typed) {
			best, bestDistance = candidate, d
		}
	}
	if best == "" {
		return ""
	}
	return fmt.Sprintf("did you mean %q?", best)
}

// Choices returns the DidYouMean hint, or else lists the candidates after intro.
func Choices(name, intro string, candidates []string) string {
	if hint := DidYouMean(name, candidates); hint != "" || len(candidates) == 0 {
		return hint
	}
	return intro + " " + Shorten(strings.Join(candidates, ", "), 300)
}

// editDistance counts insertions, deletions, substitutions and swaps of neighbours.
func editDistance(a, b []rune) int {
	twoBack, previous, row := make([]int, len(b)+1), make([]int, len(b)+1), make([]int, len(b)+1)
	for j := range previous {
		previous[j] = j
	}
	for i := range a {
		row[0] = i + 1
		for j := range b {
			substitute := previous[j]
			if a[i] != b[j] {
				substitute++
			}
			row[j+1] = min(substitute, previous[j+1]+1, row[j]+1)
			if i > 0 && j > 0 && a[i] == b[j-1] && a[i-1] == b[j] {
				row[j+1] = min(row[j+1], twoBack[j-1]+1)
			}
		}
		twoBack, previous, row = previous, row, twoBack
	}
	return previous[len(b)]
}
