package analyze

import (
	"errors"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/beamcql/beamcql/internal/connector"
	"github.com/beamcql/beamcql/internal/data/types"
	"github.com/beamcql/beamcql/internal/diag"
)

// datagen gives RandomGen the table's rate, its end and its fields.
func (x *translation) datagen() {
	const rateKey, totalKey = "rows-per-second", "number-of-rows"
	rate, total := int64(10_000), int64(0)
	x.integer(rateKey, &rate, 1, math.MaxInt32)
	x.integer(totalKey, &total, 1, math.MaxInt64)
	read := map[string]bool{}
	for _, c := range x.table.physical {
		f := fieldOptions{x, c, read}.field()
		if length := f.Most - f.Least + 1; f.Sequence && (total == 0 || length > 0 && length < total) {
			total = length
			if length <= 0 { // it has more values than an int64 counts
				total = math.MaxInt64
			}
		}
		x.fields = append(x.fields, f)
	}
	for _, o := range x.table.definition.Options {
		if key := strings.ToLower(o.Key.Text); strings.HasPrefix(key, "fields.") && !read[key] &&
			slices.ContainsFunc(x.table.kind.Options, func(known Option) bool { return known.matches(key) }) {
			x.Report(diag.BadProperty, o.Key.At, "a sequence has start and end; a random number has min and max, a string length and var-len, and a TIMESTAMP max-past",
				"option '%s' suits no column of table %s", o.Key.Text, x.table.name.Text)
		}
	}
	x.imply("isSchedule", rateKey, "true")
	x.imply("eventNumPerPeriod", rateKey, strconv.FormatInt(rate, 10))
	x.imply("totalNumber", totalKey, strconv.FormatInt(total, 10))
}

// fieldOptions reads the options of one column.
type fieldOptions struct {
	*translation
	column types.Column
	read   map[string]bool // the keys that suit their columns, in lower case
}

func (o fieldOptions) key(name string) string {
	key := "fields." + o.column.Name + "." + name
	o.read[strings.ToLower(key)] = true
	return key
}

// fraction is integer for any number.
func (o fieldOptions) fraction(name string, to *float64) (given bool) {
	_, given = o.converted(o.key(name), func(value string) (_ string, err error) {
		if *to, err = strconv.ParseFloat(strings.TrimSpace(value), 64); err != nil {
			err = errors.New("must be a number")
		}
		return value, err
	})
	return given
}

func (o fieldOptions) field() (f connector.Field) {
	t, errorsBefore := o.column.Type, o.Errors()
	o.fraction("null-rate", &f.NullRate)
	f.Sequence = o.oneOf(o.key("kind"), "random", "sequence") == "sequence"
	switch {
	case f.Sequence:
		for i, bound := range []*int64{&f.Least, &f.Most} {
			key := o.key([]string{"start", "end"}[i])
			if _, given := o.table.option(key); !given {
				o.missingOption(o.table, key, "...")
			}
			o.integer(key, bound, math.MinInt64, math.MaxInt64)
		}
	case t.Kind.IsInteger():
		least, most := connector.IntegerRange(t)
		hasLeast, hasMost := o.integer(o.key("min"), &least, least, most), o.integer(o.key("max"), &most, least, most)
		if hasLeast || hasMost {
			f.Ranged = true
			f.Least = least
			f.Most = most
		}
	case t.Kind.IsNumeric():
		low, high := 0.0, connector.LargestFraction(t)
		if hasLow, hasHigh := o.fraction("min", &low), o.fraction("max", &high); hasLow || hasHigh {
			f.Ranged = true
			f.Low = low
			f.High = high
		}
	case t.Kind == types.String || t.Kind == types.Bytes:
		length := int64(100)
		if given, varies := o.integer(o.key("length"), &length, 0, connector.MaxFieldLength), o.isTrue(o.key("var-len")); varies {
			f.Ranged = true
			f.Least = min(1, length)
			f.Most = length
		} else if given {
			f.Ranged = true
			f.Least = length
			f.Most = length
		}
	case t.Kind == types.Timestamp:
		_, f.Ranged = o.converted(o.key("max-past"), func(value string) (_ string, err error) {
			f.Most, err = flinkMillis(value)
			return value, err
		})
	}
	if err := f.Check(t); err != nil && o.Errors() == errorsBefore {
		o.Report(diag.BadProperty, o.table.definition.Columns[o.table.index(o.column.Name)].Name.At, "", "column %s cannot be generated: %v", o.column.Name, err)
	}
	return f
}
