package rdb

import (
	"bytes"
	"fmt"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/beamcql/beamcql/internal/data/block"
	"github.com/beamcql/beamcql/internal/data/chrono"
	"github.com/beamcql/beamcql/internal/data/decimal"
	"github.com/beamcql/beamcql/internal/data/text"
	"github.com/beamcql/beamcql/internal/data/types"
	"github.com/beamcql/beamcql/internal/diag"
)

// binder returns a row of a vector as the argument of a statement.
type binder func(v *block.Vector, row int) any

func (l Login) binders(columns types.Schema) []binder {
	binders := make([]binder, len(columns))
	for i, c := range columns {
		bind := l.binder(c.Type)
		binders[i] = func(v *block.Vector, row int) any {
			if v.IsNull(row) {
				return nil
			}
			return bind(v, row)
		}
	}
	return binders
}

func (l Login) binder(t types.Type) binder {
	printer := text.Printer(t, text.Style{Zone: l.Zone})
	switch {
	case t.Kind == types.String:
		return func(v *block.Vector, row int) any { return v.Strings[row] }
	case t.Kind == types.Bytes:
		return func(v *block.Vector, row int) any { return []byte(v.Strings[row]) }
	case l.Dialect == PostgreSQL:
		// The server parses text as the type that it needs. A timestamp's offset counts only for a timestamptz.
	case t.Kind == types.Boolean || t.Kind.IsInteger():
		return func(v *block.Vector, row int) any { return v.Ints[row] }
	case t.Kind.Wide() == types.Double:
		return func(v *block.Vector, row int) any { return v.Floats[row] }
	case t.Kind.IsTimestamp():
		zone := text.ClockOf(t.Kind, l.Zone)
		return func(v *block.Vector, row int) any {
			m := chrono.MomentOf(v.Ints[row], t.Kind.PerMilli())
			clock := wallClock(m, zone)
			if l.Dialect == SQLite && repeatsClockTime(zone, m.Millis) {
				clock += formatOffset(zone, m.Millis)
			}
			return clock
		}
	}
	return func(v *block.Vector, row int) any { return string(printer(nil, v, row)) }
}

// repeatsClockTime reports whether the clocks have been set back and show, at an instant, a time that they showed before.
func repeatsClockTime(zone *chrono.Zone, instant int64) bool {
	return zone.Instant(zone.Local(instant)) != instant
}

// formatOffset writes a zone's offset at an instant, such as +01:00.
func formatOffset(zone *chrono.Zone, instant int64) string {
	seconds := int((zone.Local(instant) - instant) / 1000)
	return time.Unix(0, 0).In(time.FixedZone("", seconds)).Format("-07:00")
}

// wallClock writes a local time as SQLite's functions do, so that it equals such text. Finer digits follow theirs.
func wallClock(m chrono.Moment, zone *chrono.Zone) string {
	layout := chrono.Layout{Separator: ' '}
	switch {
	case m.Nanos != 0:
		layout.Digits, layout.Trimmed = types.MaxFractionDigits, true
	case m.Millis%1000 != 0:
		layout.Digits = 3
	}
	return string(layout.Append(nil, m, zone))
}

// postgresTypes has the casts of a query's arguments. Without one, a LONG that an integer column cannot hold would be
// an error, where it should match nothing. STRING and TIMESTAMP take the type of what they meet.
var postgresTypes = map[types.Kind]string{
	types.Boolean: "::boolean", types.Int: "::int4", types.Long: "::int8", types.Float: "::float4", types.Double: "::float8",
	types.Decimal: "::numeric", types.Date: "::date", types.Time: "::time", types.Bytes: "::bytea",
}

// converter makes values of one CQL type from those that a driver gives.
type converter struct {
	t                types.Type
	zone             *chrono.Zone
	zeroDatesAreNull bool
	parse            func(s string, v *block.Vector, row int) bool
}

func newConverter(t types.Type, l Login) converter {
	return converter{t, l.Zone, l.ZeroDatesAreNull, text.Parser(t, text.Style{Zone: l.Zone})}
}

// convert sets the first row of v, and reports whether the type can hold the value. sqlType is that of the value's column.
func (c converter) convert(value any, sqlType string, v *block.Vector) bool {
	v.SetNull(0, value == nil)
	if value == nil {
		return true
	}
	if c.zeroDatesAreNull && isZeroDate(value, sqlType) {
		v.SetNull(0, true)
		return true
	}
	if c.t.Kind == types.Bytes {
		raw, isBytes := value.([]byte)
		s, isText := value.(string)
		v.Strings[0] = s + string(raw)
		return isBytes || isText
	}
	s, kind := c.text(value, sqlType), c.t.Kind
	if !utf8.ValidString(s) {
		return false
	}
	if n, isInteger := value.(int64); isInteger && kind.IsTimestamp() {
		var fits bool
		v.Ints[0], fits = text.FromInstant(n, c.t, c.zone)
		return fits
	}
	if c.parse(s, v, 0) {
		return true
	}
	d, isNumber := decimal.Parse(s)
	switch {
	case isNumber && kind.IsInteger(): // such as 3.00
		return c.parse(d.Trim(0).String(), v, 0)
	case isNumber && kind == types.Boolean:
		v.Ints[0] = int64(d.Sign() * d.Sign())
		return true
	case kind == types.Date: // a timestamp at midnight
		instant, ok := chrono.ParseTimestamp(s, c.zone)
		v.Ints[0] = c.zone.Date(instant)
		return ok && c.zone.Midnight(v.Ints[0]) == instant
	}
	return false
}

func isZeroDate(value any, sqlType string) bool {
	raw, _ := value.([]byte)
	return (sqlType == "DATE" || sqlType == "DATETIME" || sqlType == "TIMESTAMP") && bytes.HasPrefix(raw, []byte("0000-00-00"))
}

func (c converter) text(value any, sqlType string) string {
	switch value := value.(type) {
	case string:
		return value
	case []byte:
		if sqlType != "BIT" {
			return string(value)
		}
		var n uint64
		for _, b := range value {
			n = n<<8 | uint64(b)
		}
		return strconv.FormatUint(n, 10)
	case int64:
		return strconv.FormatInt(value, 10)
	case float32:
		return string(text.AppendFloat(nil, float64(value), 32))
	case float64:
		if sqlType == "FLOAT4" {
			return string(text.AppendFloat(nil, value, 32))
		}
		return string(text.AppendFloat(nil, value, 64))
	case time.Time: // only PostgreSQL's driver gives these
		switch sqlType {
		case "DATE":
			return value.Format(time.DateOnly)
		case "TIMESTAMP":
			return value.Format("2006-01-02 15:04:05.999999")
		}
		if instant := value.UnixMilli(); chrono.MinInstant <= instant && instant <= chrono.MaxInstant {
			layout := chrono.Default
			if value.Nanosecond()%1e6 != 0 {
				layout.Digits = 6 // all that the server has
			}
			return string(layout.Append(nil, chrono.Moment{Millis: instant, Nanos: int64(value.Nanosecond() % 1e6)}, c.zone))
		}
	}
	return fmt.Sprint(value)
}

// show writes a value for a message.
func (c converter) show(value any, sqlType string) string {
	return strconv.Quote(diag.Shorten(c.text(value, sqlType), 60))
}
