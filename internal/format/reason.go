package format

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/beamcql/beamcql/internal/diag"
)

// quoteReason, like the other reasons, is about the record in r.fields.
func (r *delimited) quoteReason() string {
	field := r.fields.count() - 1
	place := fmt.Sprintf("field %d", field+1)
	if i := slices.Index(r.layout.fieldOf, field); i >= 0 {
		place = "column " + r.declared[i].Name
	}
	return place + ": " + r.quoteFault()
}

func (r *delimited) quoteFault() string {
	if last := trim(r.fields.raw(r.fields.count() - 1)); closeQuote(last, 0) < 0 {
		return excerpt(last) + " has no closing quote"
	}
	hint := r.separatorHint(!r.layout.named)
	if hint == "" {
		hint = "a quote inside a quoted field must be doubled"
	}
	return fmt.Sprintf("%s has text after its closing quote; %s", excerpt(r.fields.raw(r.fields.count()-1)), hint)
}

func (r *delimited) widthReason(line int64) string {
	count, expected := r.fields.count(), "the stream declares"
	if r.layout.named {
		expected = "the header has"
	}
	first := line == r.layout.firstLine
	hint := r.separatorHint(first)
	switch {
	case hint != "":
	case first && count == 1:
		hint = "if this line is a title, remove it from the file or declare the columns by the names of a header below it"
	case first && !slices.ContainsFunc(r.fields.values(), startsWithDigit):
		hint = r.headerHint()
	case count > r.layout.width && !r.dialect.quoting && strings.Contains(r.fields.text, `"`):
		hint = useCSVForQuotes
	case count > r.layout.width && r.dialect.quoting:
		hint = "a value that holds the separator must be in double quotes"
	}
	return fmt.Sprintf("%s has %s, but %s %d%s", excerpt(r.fields.text), diag.Plural(count, "field"), expected, r.layout.width, remedy(hint))
}

func startsWithDigit(s string) bool { return s != "" && s[0]-'0' <= 9 }

const useCSVForQuotes = Simple + " does not read quotes: use " + CSV

// separatorHint names a usual separator that would give the record the right width or, if it may be a header, a declared name.
func (r *delimited) separatorHint(maybeHeader bool) string {
	for _, separator := range usualSeparators {
		other := fields{syntax: syntax{separator: separator, quoting: r.dialect.quoting}}
		if separator == r.dialect.separator || !other.split(r.fields.text) || other.count() == 1 {
			continue
		}
		if other.count() == r.layout.width || maybeHeader && countFound(matchNames(r.declared, other.values())) > 0 {
			return "try separator = " + Literal(separator)
		}
	}
	return ""
}

// headerReason is for a first record whose typed fields are all words. It is bad even if none of them is used, since
// a count or a column of strings would otherwise take in the header without a sign.
func (r *delimited) headerReason() string {
	i := slices.IndexFunc(r.declared, isTyped)
	c := r.declared[i]
	return fmt.Sprintf("column %s: %s is not a valid %s; %s", c.Name, excerpt(r.fields.value(i)), c.Type, r.headerHint())
}

func (r *delimited) headerHint() string {
	if !r.dialect.quoting {
		return "if this line is a header, use " + CSV + ", since " + Simple + " reads none"
	}
	return "if this line is a header, declare the columns by its names or set header = 'true'"
}

func (r *delimited) valueReason(c *column) string {
	charset := &r.dialect.charset
	value := charset.repaired(r.fields.value(c.field))
	subject := fmt.Sprintf("column %s: %s", c.Name, excerpt(value))
	if !charset.intact(value) {
		return charset.damaged(subject)
	}
	value = trim(value)
	if !r.dialect.quoting && strings.HasPrefix(value, `"`) {
		return fmt.Sprintf("%s is not a valid %s; %s", subject, c.Type, useCSVForQuotes)
	}
	return subject + " " + valueFault(value, c.Type, c.style)
}

// looksNull reports whether a value is what some programs write for a missing one.
func looksNull(value string) bool {
	return slices.ContainsFunc([]string{"NA", "N/A", "#N/A", "NaN", "NULL", "None", "nil", `\N`, "-", "?", "."},
		func(spelling string) bool { return strings.EqualFold(value, spelling) })
}

func remedy(hint string) string {
	if hint == "" {
		return ""
	}
	return "; " + hint
}

// excerpt quotes the start of a text.
func excerpt(s string) string {
	const longest = 60
	characters := 0
	for i := range s {
		characters++
		if characters > longest {
			return strconv.Quote(s[:i]) + "..."
		}
	}
	return strconv.Quote(s)
}

func list(names []string) string {
	const longest = 20
	var shown []string
	for _, name := range names[:min(len(names), longest)] {
		shown = append(shown, excerpt(name))
	}
	if len(names) > longest {
		shown = append(shown, "...")
	}
	return strings.Join(shown, ", ")
}
