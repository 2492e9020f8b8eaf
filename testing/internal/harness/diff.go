package harness

import (
	"fmt"
	"strings"
)

// Compare returns nil if two lists of rows are equal, and otherwise their first differences.
// A missing row is numbered as it is in want, and any other as it is in got.
func Compare(got, want []Row) error {
	const mostShown = 10
	var lines []string
	for g, w := 0, 0; (g < len(got) || w < len(want)) && len(lines) <= mostShown; g, w = g+1, w+1 {
		extra, missing := realign(got[g:], want[w:])
		for ; extra+missing > 0 && len(lines) <= mostShown; extra, missing = max(extra-1, 0), max(missing-1, 0) {
			switch {
			case missing == 0:
				lines, g = append(lines, fmt.Sprintf("row %d: extra %s", g+1, got[g])), g+1
			case extra == 0:
				lines, w = append(lines, fmt.Sprintf("row %d: missing %s", w+1, want[w])), w+1
			case got[g].equal(want[w]): // possible only where realign gave up
				g, w = g+1, w+1
			default:
				lines = append(lines, changed(g+1, got[g], want[w]))
				g++
				w++
			}
		}
	}
	if len(lines) == 0 {
		return nil
	}
	if len(lines) > mostShown {
		lines[mostShown] = "and more"
	}
	return fmt.Errorf("the rows differ (got %d, want %d)\n  %s", len(got), len(want), strings.Join(lines, "\n  "))
}

// realign returns the fewest rows to skip in each list so that both continue with an equal row, or else the lengths of
// both. In a tie it prefers to skip the same number in each, which is reported as changed rows.
func realign(got, want []Row) (extra, missing int) {
	const reach = 500
	for sum := 0; sum <= min(len(got)+len(want), reach); sum++ {
		for g := (sum + 1) / 2; g <= sum; g++ {
			for _, skip := range [2][2]int{{g, sum - g}, {sum - g, g}} {
				if skip[0] < len(got) && skip[1] < len(want) && got[skip[0]].equal(want[skip[1]]) {
					return skip[0], skip[1]
				}
			}
		}
	}
	return len(got), len(want)
}

func changed(number int, got, want Row) string {
	label := fmt.Sprintf("row %d: ", number)
	indent := "\n  " + strings.Repeat(" ", len(label))
	text := fmt.Sprint(label, "got  ", got, indent, "want ", want)
	if names := got.differences(want); len(names) < len(got.Schema) {
		text += indent + "they differ in " + strings.Join(names, ", ")
	}
	return text
}
