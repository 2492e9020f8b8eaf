package csv

import (
	"io"
	"math"
	"slices"

	"github.com/beamcql/beamcql/internal/format"
)

// Survey is the text of a CSV file whose columns are not declared.
type Survey struct {
	Separator string
	Rival     string     // another separator that divides the records as evenly, or ""
	Width     int        // the fields of most records, without trailing separators
	Records   [][]string // those that are not empty
}

// NewSurvey finds the separator that gives the most records one width. A separator that is given is the only one tried.
// It holds all of src in memory, so src must be short.
func NewSurvey(separator string, src io.Reader) (Survey, error) {
	s := &format.Scanner{Hold: true}
	if err := s.OpenText(src, &format.Charset{Name: "UTF-8"}); err != nil {
		return Survey{}, err
	}
	standard := syntax{quoting: true}
	separators := usualSeparators
	if stated := separatorLine(s); separator != "" {
		separators = []string{separator}
	} else if stated != "" {
		separators = []string{stated}
	}
	var best Survey
	var bestScore []int
	for _, separator := range separators {
		head, err := samples(s, standard.with(separator), math.MaxInt, headBytes)
		if err != nil {
			return Survey{}, err
		}
		next, even := survey(separator, head)
		score := []int{min(next.Width, 2), even}
		switch order := slices.Compare(score, bestScore); {
		case order > 0:
			best, bestScore = next, score
		case order == 0 && next.Width > 1: // on a tie, the earlier separator is the likelier to stand within values
			next.Rival = best.Separator
			best = next
		}
	}
	all, err := samples(s, standard.with(best.Separator), math.MaxInt, math.MaxInt64)
	whole, _ := survey(best.Separator, all)
	whole.Rival = best.Rival
	return whole, err
}

// survey describes the head as one separator splits it. even counts the records of the usual width.
func survey(separator string, head []sample) (s Survey, even int) {
	s.Separator, s.Width = separator, usualWidth(head)
	if s.Width == 0 && len(head) > 0 { // too few records for a majority
		s.Width = len(head[len(head)-1].cells)
	}
	for _, record := range head {
		if len(record.cells) == s.Width {
			even++
		}
		s.Records = append(s.Records, record.cells)
	}
	for s.Width > 1 && !slices.ContainsFunc(s.Records, func(cells []string) bool { return !blankFrom(cells, s.Width-1) }) {
		s.Width--
	}
	return s, even
}
