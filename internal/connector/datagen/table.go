package datagen

import (
	"errors"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/beamcql/beamcql/internal/connector"
	"github.com/beamcql/beamcql/internal/data/types"
	"github.com/beamcql/beamcql/internal/diag"
	"github.com/beamcql/beamcql/internal/extension/property"
)

// Table declares Flink's datagen.
var Table = &connector.Table{Name: "datagen", Source: Input.Name, Options: options, Finish: finish}

var options = slices.Concat(
	property.Own(`rows-per-second number-of-rows fields.#.kind fields.#.min fields.#.max fields.#.start fields.#.end
		fields.#.length fields.#.var-len fields.#.max-past fields.#.null-rate`),
	property.Tuning("scan.parallelism"),
)

// finish gives the generator the table's rate, its end and its fields.
func finish(o *connector.TableOptions) {
	const rateKey, totalKey = "rows-per-second", "number-of-rows"
	rate, total := int64(10_000), int64(0)
	o.Int(rateKey, &rate, 1, math.MaxInt32)
	o.Int(totalKey, &total, 1, math.MaxInt64)
	settings, read := &o.Config.(*Source).Settings, map[string]bool{}
	for i, c := range o.Columns {
		own := *o.Options // so that Failed tells of this column alone
		own.Failed = false
		f := fieldOptions{&own, c, read}.field(o.ColumnsAt[i])
		o.Failed = o.Failed || own.Failed
		settings.Fields = append(settings.Fields, f)
		if !f.Sequence {
			continue
		}
		length := f.Most - f.Least + 1
		if length <= 0 { // it has more values than an int64 counts
			length = math.MaxInt64
		}
		if total == 0 || length < total {
			total = length
		}
	}
	for _, written := range o.With {
		key := strings.ToLower(written.Key)
		isKnown := slices.ContainsFunc(options, func(known property.Option) bool { return known.Matches(key) })
		if strings.HasPrefix(key, "fields.") && isKnown && !read[key] {
			o.Report(diag.BadProperty, written.KeyAt,
				"a sequence has start and end; a random number has min and max, a string length and var-len, and a TIMESTAMP max-past",
				"option '%s' suits no column of table %s", written.Key, o.Name)
		}
	}
	o.Imply("isSchedule", rateKey, "true")
	o.Imply("eventNumPerPeriod", rateKey, strconv.FormatInt(rate, 10))
	o.Imply("totalNumber", totalKey, strconv.FormatInt(total, 10))
}

// fieldOptions reads the options of one column.
type fieldOptions struct {
	*property.Options
	column types.Column
	read   map[string]bool // the keys that suit their columns, in lower case
}

func (o fieldOptions) key(name string) string {
	key := "fields." + o.column.Name + "." + name
	o.read[strings.ToLower(key)] = true
	return key
}

// float reads an option that may be any number.
func (o fieldOptions) float(name string, to *float64) (given bool) {
	_, given = o.Converted(o.key(name), func(value string) (_ string, err error) {
		if *to, err = strconv.ParseFloat(strings.TrimSpace(value), 64); err != nil {
			err = errors.New("must be a number")
		}
		return value, err
	})
	return given
}

// field returns how to make the column, whose name is at a place.
func (o fieldOptions) field(at diag.Span) (f Field) {
	o.float("null-rate", &f.NullRate)
	f.Sequence = o.OneOf(o.key("kind"), "random", "sequence") == "sequence"
	if f.Sequence {
		o.sequenceBound("start", &f.Least)
		o.sequenceBound("end", &f.Most)
	} else {
		o.randomBounds(&f)
	}
	if err := f.Check(o.column.Type); err != nil && !o.Failed {
		o.Report(diag.BadProperty, at, "", "column %s cannot be generated: %v", o.column.Name, err)
	}
	return f
}

func (o fieldOptions) sequenceBound(name string, bound *int64) {
	if o.Require(o.key(name), "...") {
		o.Int(o.key(name), bound, math.MinInt64, math.MaxInt64)
	}
}

func (o fieldOptions) randomBounds(f *Field) {
	switch t := o.column.Type; {
	case t.Kind.IsInteger():
		least, most := integerRange(t)
		hasLeast := o.Int(o.key("min"), &least, least, most)
		hasMost := o.Int(o.key("max"), &most, least, most)
		if hasLeast || hasMost {
			f.Ranged, f.Least, f.Most = true, least, most
		}
	case t.Kind.IsNumeric():
		low, high := 0.0, largestFraction(t)
		hasLow, hasHigh := o.float("min", &low), o.float("max", &high)
		if hasLow || hasHigh {
			f.Ranged, f.Low, f.High = true, low, high
		}
	case t.Kind == types.String || t.Kind == types.Bytes:
		length := int64(100)
		hasLength := o.Int(o.key("length"), &length, 0, maxFieldLength)
		if o.IsTrue(o.key("var-len")) {
			f.Ranged, f.Least, f.Most = true, min(1, length), length
		} else if hasLength {
			f.Ranged, f.Least, f.Most = true, length, length
		}
	case t.Kind.IsTimestamp():
		_, f.Ranged = o.Converted(o.key("max-past"), func(value string) (_ string, err error) {
			f.Most, err = property.FlinkMillis(value)
			return value, err
		})
	}
}
