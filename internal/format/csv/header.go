package csv

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/beamcql/beamcql/internal/data/block"
	"github.com/beamcql/beamcql/internal/data/chrono"
	"github.com/beamcql/beamcql/internal/data/types"
	"github.com/beamcql/beamcql/internal/diag"
	"github.com/beamcql/beamcql/internal/format"
)

// layout is where the declared columns are in a file's records.
type layout struct {
	width      int    // the number of fields
	otherWidth int    // another valid number of fields, because of trailing separators; or 0
	fieldOf    []int  // for each declared column, its field or missing
	named      bool   // the file has a header
	blanks     string // the characters of which an empty row may consist
	nullRow    string // an empty row that is read all the same, as NULLs; or ""

	// Without a header, firstLine is the line of the first record. strayHeader is the same line if that record looks
	// like a header whose names are not the declared ones.
	firstLine, strayHeader int64
}

// findHeader returns the index of the header, or -1.
func (r *decoder) findHeader(head []sample) int {
	if r.dialect.options.Header == HeaderAbsent || len(head) == 0 {
		return -1
	}
	at := r.namesAt(head)
	if r.dialect.options.Header == HeaderComplete && (at < 0 || countFound(r.matchHeader(head[at].cells)) < len(r.declared)) {
		return -1
	}
	switch {
	case at > 0 && !slices.ContainsFunc(head[:at], func(above sample) bool { return r.mayBeData(above, head[at]) }):
		return at
	case at == 0, r.dialect.options.Header == HeaderPresent:
		return 0
	}
	if fits, _ := r.judgeFirstRow(head[0].cells); !fits && countFound(r.matchHeader(head[0].cells)) > 0 {
		return 0
	}
	return -1
}

// namesAt returns the index of the first record that has more than half of the declared names, or -1.
func (r *decoder) namesAt(head []sample) int {
	return slices.IndexFunc(head[:min(len(head), headRecords)], func(s sample) bool {
		return 2*countFound(r.matchHeader(s.cells)) > len(r.declared)
	})
}

// mayBeData reports whether a record above a header could be a row, good or bad, and so must not be skipped as a title.
func (r *decoder) mayBeData(s, header sample) bool {
	if len(s.cells) != len(header.cells) && len(s.cells) != len(r.declared) {
		return false
	}
	byName, bad := r.countValues(s.cells, firstMatches(r.matchHeader(header.cells)))
	byPosition, _ := r.countValues(s.cells, r.layout.fieldOf)
	return byName+byPosition > 0 || s.filled() == len(s.cells) && (len(s.cells) > 1 || bad == 0) ||
		s.filled() > 1 && !slices.ContainsFunc(r.declared, isTyped)
}

// noteFirstRow prepares the messages for a file in which no header was found.
func (r *decoder) noteFirstRow(head []sample) {
	if r.dialect.options.Header == HeaderAbsent || len(head) == 0 || head[0].cells == nil {
		return
	}
	r.layout.firstLine = head[0].line
	if _, wordy := r.judgeFirstRow(head[0].cells); wordy {
		r.layout.strayHeader = head[0].line
	}
	if at := r.namesAt(head); at == 0 && r.dialect.options.Header == HeaderComplete {
		r.warn("line %d has some of the declared names, but not all, so it was read as a row; "+
			"set header to true or false", head[0].line)
	} else if at > 0 {
		r.warn("line %d looks like a header, but was read as a row, since a line above it could be one; "+
			"remove those lines, or set header = false", head[at].line)
	}
}

// noteTitles warns of the first line above the header that has several fields, and a value among them.
func (r *decoder) noteTitles(titles []sample) {
	isValue := func(cell string) bool {
		return slices.ContainsFunc(r.declared, func(c types.Column) bool {
			return isTyped(c) && r.mayParse(c.Type, format.Trim(cell))
		})
	}
	mayBeRow := func(s sample) bool { return len(s.cells) > 1 && slices.ContainsFunc(s.cells, isValue) }
	if i := slices.IndexFunc(titles, mayBeRow); i >= 0 {
		r.warn("line %d was skipped as a title, though it holds a value; if it is a row, move it below the header",
			titles[i].line)
	}
}

// noteUnmatched warns of a required header that has none of the declared names.
func (r *decoder) noteUnmatched(header sample) {
	if good, bad := r.countValues(header.cells, r.layout.fieldOf); good > 0 && bad == 0 {
		r.warn("line %d was skipped as a header and columns go by position, but it reads as a row; if it is one, "+
			"leave out header = true", header.line)
	} else {
		r.warn("line %d was skipped as a header and columns go by position, since it has none of the declared names",
			header.line)
	}
}

// useHeader takes the columns by name, or by position if the header has none of their names.
func (r *decoder) useHeader(header sample) error {
	names := header.cells
	matches := r.matchHeader(names)
	r.fields.split(header.text)
	switch {
	case names == nil:
		return fmt.Errorf("line %d: in the header, %s", header.line, r.quoteFault())
	case countFound(matches) == 0 && (len(names) < len(r.declared) || !blankFrom(names, len(r.declared))):
		return fmt.Errorf("line %d: the header has none of the declared columns (%s), and %s, not %d: %s%s",
			header.line, strings.Join(r.declared.Names(), ", "), diag.Plural(len(names), "field"), len(r.declared),
			format.ExcerptList(names), format.Remedy(r.separatorHint(true)))
	case r.dialect.options.Header == HeaderComplete && len(names) == 1:
		r.warn("line %d is the column's name, so it was skipped as a header; set header to true or false", header.line)
	case countFound(matches) > 0:
		r.layout.fieldOf = firstMatches(matches)
	default:
		r.noteUnmatched(header)
	}
	r.layout.width, r.layout.named = len(names), true
	if !r.dialect.Charset.IsValid(header.text) && countFound(matches) < len(r.declared) { // it may have the names that it seems to lack
		return fmt.Errorf("line %d: %s", header.line, r.dialect.Charset.Invalid("the header "+format.Excerpt(header.text)))
	}
	for _, i := range r.used {
		if found := matches[i]; len(found) > 1 {
			return fmt.Errorf("column %s is in the header twice, as field %d (%s) and field %d (%s); rename one in the file",
				r.declared[i].Name, found[0]+1, format.Excerpt(names[found[0]]), found[1]+1, format.Excerpt(names[found[1]]))
		}
	}
	return nil
}

func (r *decoder) matchHeader(cells []string) [][]int {
	names := make([]string, len(cells))
	for i, cell := range cells {
		names[i] = r.dialect.guard.undo(cell)
	}
	return matchNames(r.declared, names)
}

// matchNames returns, for each declared column, the fields that name it. Exact names are matched first, and then ever
// looser forms. A field or column that has found a match takes no looser one.
func matchNames(declared types.Schema, names []string) [][]int {
	matches, taken := make([][]int, len(declared)), make([]bool, len(names))
	for _, key := range []func(string) string{func(name string) string { return name }, format.LooseName, format.BareName} {
		open := map[string][]int{}
		for i, c := range declared {
			if matches[i] == nil {
				open[key(c.Name)] = append(open[key(c.Name)], i)
			}
		}
		for field, name := range names {
			if columns := open[key(name)]; !taken[field] && format.Trim(name) != "" {
				for _, i := range columns {
					matches[i], taken[field] = append(matches[i], field), true
				}
			}
		}
	}
	return matches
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

// countValues counts the cells of typed columns that parse, and those that neither parse nor are NULL.
func (r *decoder) countValues(cells []string, fieldOf []int) (good, bad int) {
	for i, c := range r.declared {
		if field := fieldOf[i]; isTyped(c) && field != missing && field < len(cells) {
			switch value := format.Trim(cells[field]); {
			case r.dialect.IsNull(value) || r.dialect.Style.IsMissing(c.Type.Kind, value):
			case r.mayParse(c.Type, value):
				good++
			default:
				bad++
			}
		}
	}
	return good, bad
}

// mayParse reports whether a text parses with some decimal mark and date order that the properties allow.
func (r *decoder) mayParse(t types.Type, value string) bool {
	style := r.dialect.Style
	if format.Parses(value, t, style) {
		return true
	}
	if style.Order == chrono.AnyOrder {
		style.Order = chrono.MonthFirst
	}
	style.DecimalComma = !style.DecimalPoint
	return style.Lenient && format.Parses(value, t, style)
}

// judgeFirstRow reports whether a first record fits the declared columns by position, and whether it is wordy: it has a
// word in every typed column, as a header would. Unused columns count too, since whether a file has a header must not
// depend on the query.
func (r *decoder) judgeFirstRow(values []string) (fits, wordy bool) {
	if len(values) < len(r.declared) || !blankFrom(values, len(r.declared)) {
		return false, false
	}
	good, bad := r.countValues(values, r.layout.fieldOf)
	wordy = good == 0 && bad > 0
	for i, c := range r.declared {
		value := format.Trim(values[i])
		first, _ := utf8.DecodeRuneInString(value)
		wordy = wordy && (!isTyped(c) || unicode.IsLetter(first) && !format.LooksNull(value) && !r.dialect.IsNull(value))
	}
	return bad == 0, wordy
}

// isTyped reports whether a column's text must parse, as a number's does and a STRING's does not.
func isTyped(c types.Column) bool { return block.ClassOf(c.Type.Kind) != block.Strings }
