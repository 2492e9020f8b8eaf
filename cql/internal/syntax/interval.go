package syntax

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/beamcql/beamcql/internal/diag"
)

var intervalUnits = []string{"YEAR", "QUARTER", "MONTH", "WEEK", "DAY", "HOUR", "MINUTE", "SECOND", "MILLISECOND"}

func isIntervalUnit(t token) bool {
	return slices.Contains(intervalUnits, strings.TrimSuffix(t.key, "S"))
}

// atInterval reports whether an interval starts here, and not a column named interval, as in interval - 1.
func (p *parser) atInterval() bool {
	if p.at("INTERVAL", "-") {
		return (p.peek(2).kind == numberToken || p.peek(2).kind == stringToken) && isIntervalUnit(p.peek(3))
	}
	return p.at("INTERVAL") && (p.peek(1).kind == stringToken || p.peek(1).kind == numberToken)
}

// interval := INTERVAL [-] (string | number) unit [TO unit]
func (p *parser) interval() *Interval {
	first := p.next()
	start, sign := p.tok, ""
	if p.got("-") {
		sign = "-"
	}
	text := sign + p.next().text
	amount := Name{p.from(start), text}
	unit := p.intervalUnit()
	if p.at("TO") && isIntervalUnit(p.peek(1)) {
		p.next()
		last := p.intervalUnit()
		amount.Text, unit = p.sumOfFields(amount, unit, last), last
	}
	return &Interval{p.from(first), amount, unit}
}

// unit := word [( count {, count} )], where the precisions change nothing
func (p *parser) intervalUnit() string {
	if !isIntervalUnit(p.tok) {
		for _, unit := range intervalUnits {
			p.tried = append(p.tried, unit, unit+"S")
		}
		p.expected("a unit of time", "the unit follows the amount, as in INTERVAL '5' SECOND")
	}
	unit := strings.TrimSuffix(p.next().key, "S")
	if p.at("(") && p.peek(1).kind == numberToken {
		p.sizes()
	}
	return unit
}

// intervalField is one unit of an interval such as DAY TO MINUTE: the separator before it, and how many of it make the
// next larger unit.
type intervalField struct {
	unit, separator string
	per             int64
}

var intervalFields = [][]intervalField{
	{{unit: "YEAR"}, {"MONTH", "-", 12}},
	{{unit: "DAY"}, {"HOUR", " ", 24}, {"MINUTE", ":", 60}, {"SECOND", ":", 60}},
}

// sumOfFields returns the amount of an interval such as '1 02:30' DAY TO MINUTE in its last unit.
func (p *parser) sumOfFields(amount Name, from, to string) string {
	var fields []intervalField
	for _, family := range intervalFields {
		i := slices.IndexFunc(family, func(f intervalField) bool { return f.unit == from })
		if j := slices.IndexFunc(family, func(f intervalField) bool { return f.unit == to }); i >= 0 && i < j {
			fields = family[i+1 : j+1]
		}
	}
	if fields == nil {
		p.fail(p.prev.span, "write YEAR TO MONTH, or two of DAY, HOUR, MINUTE and SECOND in that order", "there is no interval %s TO %s", from, to)
	}
	pattern, example := `^([+-]?)(\d{1,9})`, "1"
	for _, f := range fields {
		pattern, example = pattern+f.separator+`(\d\d?)`, example+f.separator+"02"
	}
	hint := "write it like '" + example + "'"
	m := regexp.MustCompile(pattern + `(\.\d+)?$`).FindStringSubmatch(amount.Text)
	if m == nil {
		p.failAs(diag.BadLiteral, amount.At, hint, "%s is no interval %s TO %s", quote(amount.Text), from, to)
	}
	sum, _ := strconv.ParseInt(m[2], 10, 64) // the pattern has checked the digits
	for i, f := range fields {
		n, _ := strconv.ParseInt(m[3+i], 10, 64)
		if n >= f.per {
			p.failAs(diag.BadLiteral, amount.At, hint, "the %s of this interval must be less than %d", f.unit, f.per)
		}
		sum = sum*f.per + n
	}
	return m[1] + strconv.FormatInt(sum, 10) + m[len(m)-1]
}
