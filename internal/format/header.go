package format

import (
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/beamcql/beamcql/internal/block"
	"github.com/beamcql/beamcql/internal/diag"
	"github.com/beamcql/beamcql/internal/text"
	"github.com/beamcql/beamcql/internal/types"
)

// maxLeadingLines is how many empty lines may stand before a header that is to be recognised.
const maxLeadingLines = 1000

// layout is where the declared columns are in a file's records.
type layout struct {
	width   int   // the number of fields; 0 for a user's format
	fieldOf []int // for each declared column, its field or missing
	named   bool  // the file has a header

	// Without a header: the line of the first record, and that line again if it looks like one all the same.
	firstLine, strayHeader int64
}

// readHeader settles the layout, and leaves the scanner at the first record that is not the header.
func (r *delimited) readHeader(used []int) error {
	s := r.scanner
	switch r.dialect.header {
	case HeaderAbsent:
		return nil
	case HeaderPresent:
		return r.requireHeader(used)
	}
	start := s.position()
	s.hold = true
	first, line, err := r.firstRecord(maxLeadingLines)
	s.hold = false
	if s.err != nil && !errors.Is(s.err, io.EOF) && errors.Is(err, s.err) {
		return err
	}
	// A fault in the text is left for Read to report.
	if err == nil && r.fields.split(first) {
		names := r.fields.values()
		matches := matchNames(r.declared, names)
		fits, wordy := r.judge(names)
		if found := countFound(matches); r.dialect.quoting && (2*found > len(r.declared) || found > 0 && !fits) {
			return r.useNames(names, matches, used)
		}
		if r.layout.firstLine = line; wordy {
			r.layout.strayHeader = line
		}
	}
	s.seek(start)
	return nil
}

// firstRecord returns the first record that is not empty, or io.EOF if there is none by lastLine.
func (r *delimited) firstRecord(lastLine int64) (first string, line int64, err error) {
	for line = r.scanner.line; line <= lastLine; line++ {
		if rec, err := r.scanner.next(); err != nil || rec.text != "" {
			return rec.text, line, err
		}
	}
	return "", line, io.EOF
}

func (r *delimited) requireHeader(used []int) error {
	first, line, err := r.firstRecord(math.MaxInt64)
	if errors.Is(err, io.EOF) {
		return nil
	} else if err != nil {
		return err
	}
	if !r.fields.split(first) {
		return fmt.Errorf("line %d: in the header, %s", line, r.quoteFault())
	}
	names := r.fields.values()
	if matches := matchNames(r.declared, names); countFound(matches) > 0 {
		return r.useNames(names, matches, used)
	}
	if len(names) != len(r.declared) {
		return fmt.Errorf("line %d: the header has none of the declared columns (%s), and %s, not %d: %s%s",
			line, strings.Join(r.declared.Names(), ", "), diag.Plural(len(names), "field"), len(r.declared),
			list(names), remedy(r.separatorHint(true)))
	}
	r.layout.named = true
	return nil
}

func (r *delimited) useNames(names []string, matches [][]int, used []int) error {
	r.layout.width, r.layout.named = len(names), true
	for i, found := range matches {
		switch {
		case len(found) == 0:
			r.layout.fieldOf[i] = missing
		case len(found) > 1 && slices.Contains(used, i):
			return fmt.Errorf("column %s is in the header twice, as field %d (%s) and field %d (%s); rename one in the file",
				r.declared[i].Name, found[0]+1, excerpt(names[found[0]]), found[1]+1, excerpt(names[found[1]]))
		default:
			r.layout.fieldOf[i] = found[0]
		}
	}
	return nil
}

// matchNames returns the fields that name each declared column: those that do so exactly, or else those that do so
// loosely and name no other column exactly.
func matchNames(declared types.Schema, names []string) [][]int {
	exact, loose := map[string][]int{}, map[string][]int{}
	for _, c := range declared {
		exact[c.Name], loose[looseName(c.Name)] = nil, nil
	}
	for field, name := range names {
		if found, ok := exact[name]; ok {
			exact[name] = append(found, field)
		} else if found, ok := loose[looseName(name)]; ok {
			loose[looseName(name)] = append(found, field)
		}
	}
	matches := make([][]int, len(declared))
	for i, c := range declared {
		if matches[i] = exact[c.Name]; matches[i] == nil {
			matches[i] = loose[looseName(c.Name)]
		}
	}
	return matches
}

func looseName(name string) string {
	return strings.Map(func(r rune) rune {
		if r == '-' || unicode.IsSpace(r) {
			return '_'
		}
		return unicode.ToLower(r)
	}, strings.TrimSpace(name))
}

func countFound(matches [][]int) int {
	n := 0
	for _, found := range matches {
		if len(found) > 0 {
			n++
		}
	}
	return n
}

// judge reports whether a first record fits the declared columns by position, and whether instead it has a word for
// every one that is not a string, as a header would. It looks at unused columns too: whether a file has a header
// must not depend on the query.
func (r *delimited) judge(values []string) (fits, wordy bool) {
	if len(values) != len(r.declared) {
		return false, false
	}
	fits, wordy = true, true
	for i, c := range r.declared {
		if !isTyped(c) {
			continue
		}
		value := trim(values[i])
		ok := r.dialect.isNull(value) || parses(value, c.Type, r.dialect.style)
		first, _ := utf8.DecodeRuneInString(value)
		fits = fits && ok
		wordy = wordy && !ok && unicode.IsLetter(first) && !looksNull(value)
	}
	return fits, wordy && !fits
}

// isTyped reports whether a column's text can be wrong for it.
func isTyped(c types.Column) bool { return block.ClassOf(c.Type.Kind) != block.Strings }

func parses(value string, t types.Type, style text.Style) bool {
	return text.Parser(t, style)(value, block.NewVector(block.ClassOf(t.Kind), 1), 0)
}
