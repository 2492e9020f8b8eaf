package format

import (
	"io"
	"math"
	"slices"
)

// Survey is the text of a CSV file whose columns are not declared.
type Survey struct {
	Separator string
	Rival     string     // another separator that divides the records as evenly, or ""
	Width     int        // the fields of most records, without trailing separators
	Records   [][]string // those that are not empty
}

// SurveyCSV finds the separator that gives the most records one width. A separator that is given is the only one tried.
// It holds all of src in memory, so src must be short.
func SurveyCSV(separator string, src io.Reader) (Survey, error) {
	_, d, err := Config{Name: CSV}.compile()
	if err != nil {
		return Survey{}, err
	}
	r := &Reader{dialect: d, scanner: scanner{syntax: d.syntax, hold: true}}
	if err := r.open(src); err != nil {
		return Survey{}, err
	}
	d.charset.western = d.charset.assumed
	separators := usualSeparators
	if stated := r.scanner.separatorLine(); separator != "" {
		separators = []string{separator}
	} else if stated != "" {
		separators = []string{stated}
	}
	var best Survey
	var bestScore []int
	for _, separator := range separators {
		head, err := r.scanner.samples(paddedSyntax(separator), math.MaxInt, headBytes)
		if err != nil {
			return Survey{}, err
		}
		next, even := survey(separator, head, &d.charset)
		score := []int{min(next.Width, 2), even}
		switch order := slices.Compare(score, bestScore); {
		case order > 0:
			best, bestScore = next, score
		case order == 0 && next.Width > 1: // commas are the likelier to be within values
			next.Rival = best.Separator
			best = next
		}
	}
	all, err := r.scanner.samples(paddedSyntax(best.Separator), math.MaxInt, math.MaxInt64)
	whole, _ := survey(best.Separator, all, &d.charset)
	whole.Rival = best.Rival
	return whole, err
}

func paddedSyntax(separator string) syntax {
	return syntax{separator: separator, quoting: true, padded: separator != " "}
}

// survey also counts the records of the usual width.
func survey(separator string, head []sample, c *charset) (s Survey, even int) {
	s.Separator, s.Width = separator, usualWidth(head)
	if s.Width == 0 && len(head) > 0 { // too few records for a majority
		s.Width = len(head[len(head)-1].cells)
	}
	for _, record := range head {
		if len(record.cells) == s.Width {
			even++
		}
		for i, cell := range record.cells {
			record.cells[i] = c.repaired(cell)
		}
		s.Records = append(s.Records, record.cells)
	}
	for s.Width > 1 && !slices.ContainsFunc(s.Records, func(cells []string) bool { return !blankFrom(cells, s.Width-1) }) {
		s.Width--
	}
	return s, even
}
