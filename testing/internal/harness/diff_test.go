package harness

import (
	"fmt"
	"strconv"
	"strings"
	"testing"
)

func lines(text string) (rows []Row) {
	for line := range strings.FieldsSeq(text) {
		rows = append(rows, Row{line: line})
	}
	return rows
}

func count(from, to int) (text string) {
	for n := from; n < to; n++ {
		text += strconv.Itoa(n) + " "
	}
	return text
}

func TestRowsAreAligned(t *testing.T) {
	for _, c := range []struct{ got, want, diff string }{
		{"", "", ""},
		{"a a b", "a a b", ""},
		{"b c d", "a b c d", "row 1: missing a"},
		{"a b x c", "a b c", "row 3: extra x"},
		{"a", "a a", "row 2: missing a"},
		{"a b", "", "row 1: extra a row 2: extra b"},
		{"x b a b", "a b a b", "row 1: got x want a"},
		{"a x y d f", "a b d e f", "row 2: got x want b row 3: extra y row 4: missing e"},
		{count(0, 5000) + count(5001, 9000), count(0, 9000), "row 5001: missing 5000"},
	} {
		var diff string
		if err := Compare(lines(c.got), lines(c.want)); err != nil {
			_, diff, _ = strings.Cut(err.Error(), "\n")
		}
		diff = strings.Join(strings.Fields(diff), " ")
		if diff != c.diff {
			t.Errorf("%.40s and %.40s: got %q, want %q", c.got, c.want, diff, c.diff)
		}
	}
}

func TestLongDiffsAreCut(t *testing.T) {
	diff := fmt.Sprint(Compare(lines(count(0, 9000)), lines(count(9000, 9900))))
	if !strings.HasPrefix(diff, "the rows differ (got 9000, want 900)") || !strings.HasSuffix(diff, "want 9009\n  and more") {
		t.Error(diff)
	}
}
