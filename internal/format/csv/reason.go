package csv

import (
	"fmt"
	"slices"
	"strings"

	"github.com/beamcql/beamcql/internal/diag"
	"github.com/beamcql/beamcql/internal/format"
)

// quoteReason and the functions below say why the record in r.fields is bad.
func (r *decoder) quoteReason() string {
	field := r.fields.count() - 1
	place := fmt.Sprintf("field %d", field+1)
	if i := slices.Index(r.layout.fieldOf, field); i >= 0 {
		place = "column " + r.declared[i].Name
	}
	return place + ": " + r.quoteFault()
}

func (r *decoder) quoteFault() string {
	if last := format.Trim(r.fields.raw(r.fields.count() - 1)); closeQuote(last, 0) < 0 {
		return format.Excerpt(last) + " has no closing quote"
	}
	hint := r.separatorHint(!r.layout.named)
	if hint == "" {
		hint = "a quote inside a quoted field must be doubled"
	}
	return fmt.Sprintf("%s has text after its closing quote; %s", format.Excerpt(r.fields.raw(r.fields.count()-1)), hint)
}

func (r *decoder) widthError(line int64) error {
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
	return format.RecordErrorf(r.fields.text, " has %s, but %s %d%s", diag.Plural(count, "field"), expected,
		r.layout.width, format.Remedy(hint))
}

func startsWithDigit(s string) bool { return s != "" && s[0]-'0' <= 9 }

const useCSVForQuotes = SimpleName + " does not read quotes: use " + Name

// separatorHint names a usual separator that would give the record the right width or, if it may be a header, a declared name.
func (r *decoder) separatorHint(maybeHeader bool) string {
	for _, separator := range usualSeparators {
		other := fields{syntax: syntax{separator: separator, quoting: r.dialect.quoting}}
		if separator == r.dialect.separator || !other.split(r.fields.text) || other.count() == 1 {
			continue
		}
		if other.count() == r.layout.width || maybeHeader && countFound(matchNames(r.declared, other.values())) > 0 {
			return "try separator = " + format.Literal(separator)
		}
	}
	return ""
}

// headerReason is for a first record whose typed fields are all words. It is bad even if the query uses none of them,
// or else a count or a STRING column would take in a header unnoticed.
func (r *decoder) headerReason() string {
	i := slices.IndexFunc(r.declared, isTyped)
	c := r.declared[i]
	return fmt.Sprintf("column %s: %s is not a valid %s; %s", c.Name, format.Excerpt(r.fields.value(i)), c.Type,
		r.headerHint())
}

func (r *decoder) headerHint() string {
	if !r.dialect.quoting {
		return "if this line is a header, use " + Name + ", since " + SimpleName + " reads none"
	}
	return "if this line is a header, declare the columns by its names or set header = 'true'"
}

func (r *decoder) valueReason(c *column) string {
	charset := &r.dialect.Charset
	value := r.fields.value(c.field)
	subject := fmt.Sprintf("column %s: %s", c.Name, format.Excerpt(value))
	if !charset.IsValid(value) {
		return charset.Invalid(subject)
	}
	value = format.Trim(value)
	if !r.dialect.quoting && strings.HasPrefix(value, `"`) {
		return fmt.Sprintf("%s is not a valid %s; %s", subject, c.Type, useCSVForQuotes)
	}
	return subject + " " + format.WhyInvalid(value, c.Type, c.style)
}
