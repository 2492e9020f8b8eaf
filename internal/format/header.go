package format

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/beamcql/beamcql/internal/data/block"
	"github.com/beamcql/beamcql/internal/data/chrono"
	"github.com/beamcql/beamcql/internal/data/text"
	"github.com/beamcql/beamcql/internal/data/types"
	"github.com/beamcql/beamcql/internal/diag"
)

// layout is where the declared columns are in a file's records.
type layout struct {
	width      int    // the number of fields; 0 for a user's format
	otherWidth int    // a second number that records may have, by trailing separators; 0 if there is none
	fieldOf    []int  // for each declared column, its field or missing
	named      bool   // the file has a header
	blanks     string // the characters of which an empty row may consist
	nullRow    string // an empty row that is read all the same, as NULLs; or ""

	// Without a header: the line of the first record, and that line again if it looks like one all the same.
	firstLine, strayHeader int64
}

// findHeader returns the index of the header, or -1.
func (r *delimited) findHeader(head []sample) int {
	if r.dialect.header == HeaderAbsent || len(head) == 0 {
		return -1
	}
	at := r.namesAt(head)
	if r.dialect.header == HeaderComplete && (at < 0 || countFound(r.matchHeader(head[at].cells)) < len(r.declared)) {
		return -1
	}
	switch {
	case at > 0 && !slices.ContainsFunc(head[:at], func(above sample) bool { return r.mayBeData(above, head[at]) }):
		return at
	case at == 0, r.dialect.header == HeaderPresent:
		return 0
	}
	if fits, _ := r.judge(head[0].cells); !fits && countFound(r.matchHeader(head[0].cells)) > 0 {
		return 0
	}
	return -1
}

// namesAt returns the index of the first record that has more than half of the declared names, or -1.
func (r *delimited) namesAt(head []sample) int {
	return slices.IndexFunc(head[:min(len(head), headRecords)], func(s sample) bool {
		return 2*countFound(r.matchHeader(s.cells)) > len(r.declared)
	})
}

// mayBeData reports whether a record above a header could be a row, good or bad, and so must not be skipped as a title.
func (r *delimited) mayBeData(s, header sample) bool {
	if len(s.cells) != len(header.cells) && len(s.cells) != len(r.declared) {
		return false
	}
	byName, bad := r.tally(s.cells, firstMatches(r.matchHeader(header.cells)))
	byPosition, _ := r.tally(s.cells, r.layout.fieldOf)
	return byName+byPosition > 0 || s.filled() == len(s.cells) && (len(s.cells) > 1 || bad == 0) ||
		s.filled() > 1 && !slices.ContainsFunc(r.declared, isTyped)
}

// noteFirstRow prepares the messages for a file in which no header was found.
func (r *delimited) noteFirstRow(head []sample) {
	if r.dialect.header == HeaderAbsent || len(head) == 0 || head[0].cells == nil {
		return
	}
	r.layout.firstLine = head[0].line
	if _, wordy := r.judge(head[0].cells); wordy {
		r.layout.strayHeader = head[0].line
	}
	if at := r.namesAt(head); at == 0 && r.dialect.header == HeaderComplete {
		r.doubt("line %d has some of the declared names, but not all, so it was read as a row; set header to true or false", head[0].line)
	} else if at > 0 {
		r.doubt("line %d looks like a header, but was read as a row, since a line above it could be one; remove those lines, or set header = false", head[at].line)
	}
}

// noteTitles warns of the first line above the header that has several fields, and a value among them.
func (r *delimited) noteTitles(titles []sample) {
	isValue := func(cell string) bool {
		return slices.ContainsFunc(r.declared, func(c types.Column) bool { return isTyped(c) && r.couldBe(c.Type, trim(cell)) })
	}
	if i := slices.IndexFunc(titles, func(s sample) bool { return len(s.cells) > 1 && slices.ContainsFunc(s.cells, isValue) }); i >= 0 {
		r.doubt("line %d was skipped as a title, though it holds a value; if it is a row, move it below the header", titles[i].line)
	}
}

// noteUnmatched warns of a required header that has none of the declared names.
func (r *delimited) noteUnmatched(header sample) {
	if good, bad := r.tally(header.cells, r.layout.fieldOf); good > 0 && bad == 0 {
		r.doubt("line %d was skipped as a header and columns go by position, but it reads as a row; if it is one, leave out header = true", header.line)
	} else {
		r.doubt("line %d was skipped as a header and columns go by position, since it has none of the declared names", header.line)
	}
}

// useHeader takes the columns by name, or by position if the header has none of their names.
func (r *delimited) useHeader(header sample) error {
	names := header.cells
	matches := r.matchHeader(names)
	r.fields.split(header.text)
	switch {
	case names == nil:
		return fmt.Errorf("line %d: in the header, %s", header.line, r.quoteFault())
	case countFound(matches) == 0 && (len(names) < len(r.declared) || !blankFrom(names, len(r.declared))):
		return fmt.Errorf("line %d: the header has none of the declared columns (%s), and %s, not %d: %s%s",
			header.line, strings.Join(r.declared.Names(), ", "), diag.Plural(len(names), "field"), len(r.declared),
			list(names), remedy(r.separatorHint(true)))
	case r.dialect.header == HeaderComplete && len(names) == 1:
		r.doubt("line %d is the column's name, so it was skipped as a header; set header to true or false", header.line)
	case countFound(matches) > 0:
		r.layout.fieldOf = firstMatches(matches)
	default:
		r.noteUnmatched(header)
	}
	r.layout.width, r.layout.named = len(names), true
	for _, i := range r.used {
		if found := matches[i]; len(found) > 1 {
			return fmt.Errorf("column %s is in the header twice, as field %d (%s) and field %d (%s); rename one in the file",
				r.declared[i].Name, found[0]+1, excerpt(names[found[0]]), found[1]+1, excerpt(names[found[1]]))
		}
	}
	return nil
}

func (r *delimited) matchHeader(cells []string) [][]int {
	names := make([]string, len(cells))
	for i, cell := range cells {
		names[i] = r.dialect.guard.undo(r.dialect.charset.repaired(cell))
	}
	return matchNames(r.declared, names)
}

// matchNames returns the fields that name each declared column. A field goes to the columns that it names most exactly,
// and a column takes only the fields that name it most exactly.
func matchNames(declared types.Schema, names []string) [][]int {
	matches, taken := make([][]int, len(declared)), make([]bool, len(names))
	for _, key := range []func(string) string{func(name string) string { return name }, looseName, bareName} {
		open := map[string][]int{}
		for i, c := range declared {
			if matches[i] == nil {
				open[key(c.Name)] = append(open[key(c.Name)], i)
			}
		}
		for field, name := range names {
			if columns := open[key(name)]; !taken[field] && trim(name) != "" {
				for _, i := range columns {
					matches[i], taken[field] = append(matches[i], field), true
				}
			}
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

// bareName makes OrderDate and order.date the same as order_date.
func bareName(name string) string {
	return strings.ReplaceAll(strings.ReplaceAll(looseName(name), "_", ""), ".", "")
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

func firstMatches(matches [][]int) []int {
	fieldOf := slices.Repeat([]int{missing}, len(matches))
	for i, found := range matches {
		if len(found) > 0 {
			fieldOf[i] = found[0]
		}
	}
	return fieldOf
}

// tally counts the cells of typed columns that are values, and those that are neither values nor NULL.
func (r *delimited) tally(cells []string, fieldOf []int) (good, bad int) {
	for i, c := range r.declared {
		if field := fieldOf[i]; isTyped(c) && field != missing && field < len(cells) {
			switch value := trim(cells[field]); {
			case r.dialect.isNull(value) || r.dialect.style.IsMissing(c.Type.Kind, value):
			case r.couldBe(c.Type, value):
				good++
			default:
				bad++
			}
		}
	}
	return good, bad
}

// couldBe reports whether a text is a value under some choice of what the properties leave open.
func (r *delimited) couldBe(t types.Type, value string) bool {
	style := r.dialect.style
	if parses(value, t, style) {
		return true
	}
	if style.Order == chrono.AnyOrder {
		style.Order = chrono.MonthFirst
	}
	style.DecimalComma = !style.DecimalPoint
	return style.Lenient && parses(value, t, style)
}

// judge reports whether a first record fits the declared columns by position, and whether instead it has a word for
// every one that is not a string, as a header would. It looks at unused columns too: whether a file has a header
// must not depend on the query.
func (r *delimited) judge(values []string) (fits, wordy bool) {
	if len(values) < len(r.declared) || !blankFrom(values, len(r.declared)) {
		return false, false
	}
	good, bad := r.tally(values, r.layout.fieldOf)
	wordy = good == 0 && bad > 0
	for i, c := range r.declared {
		value := trim(values[i])
		first, _ := utf8.DecodeRuneInString(value)
		wordy = wordy && (!isTyped(c) || unicode.IsLetter(first) && !looksNull(value) && !r.dialect.isNull(value))
	}
	return bad == 0, wordy
}

// isTyped reports whether a column's text can be wrong for it.
func isTyped(c types.Column) bool { return block.ClassOf(c.Type.Kind) != block.Strings }

func parses(value string, t types.Type, style text.Style) bool {
	return text.Parser(t, style)(value, block.NewVector(block.ClassOf(t.Kind), 1), 0)
}

// skips reports whether a line is empty, and so no record.
func (l *layout) skips(line string) bool {
	if l.width == 0 {
		return trim(line) == ""
	}
	return l.width > 1 && onlyHolds(line, l.blanks) && (line == "" || line != l.nullRow)
}
