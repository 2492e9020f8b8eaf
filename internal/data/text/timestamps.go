package text

import (
	"github.com/beamcql/beamcql/internal/data/block"
	"github.com/beamcql/beamcql/internal/data/chrono"
	"github.com/beamcql/beamcql/internal/data/types"
)

// TimestampOf returns a date and time as a value of a timestamp type, and reports whether the type can hold it. The
// zone is used to turn text without an offset into an instant, and text with an offset into a zoneless value.
func TimestampOf(p chrono.Spelling, t types.Type, zone *chrono.Zone) (value int64, ok bool) {
	var millis int64
	if t.Kind.IsZoneless() {
		millis, ok = p.Wall(zone)
	} else {
		millis, ok = p.Instant(zone)
	}
	value, fits := Count(chrono.Moment{Millis: millis, Nanos: p.Nanos()}, t)
	return value, ok && fits
}

// Count returns a moment as a value of a timestamp type, without the digits that the type lacks. It reports false if
// the moment is outside the type's range.
func Count(m chrono.Moment, t types.Type) (value int64, ok bool) {
	value, ok = m.Count(t.Kind.PerMilli())
	if t.IsRestricted() {
		value = chrono.FloorDiv(value, t.Step()) * t.Step()
	}
	return value, ok
}

// Convert returns a moment of one timestamp type as a value of another. The zone relates instants to wall-clock times.
func Convert(m chrono.Moment, fromZoneless bool, to types.Type, zone *chrono.Zone) (value int64, ok bool) {
	switch {
	case fromZoneless == to.Kind.IsZoneless():
	case fromZoneless:
		m.Millis = zone.Instant(m.Millis)
	default:
		m.Millis = zone.Local(m.Millis)
	}
	return Count(m, to)
}

// ClockOf returns the zone in which to print a value of a timestamp kind. For a zoneless kind that is UTC, since the
// value must not be shifted.
func ClockOf(kind types.Kind, zone *chrono.Zone) *chrono.Zone {
	if kind.IsZoneless() || zone == nil {
		return chrono.UTC
	}
	return zone
}

func timestampParser(t types.Type, style Style) parseFunc {
	zone, pattern := style.zone(), style.Timestamp
	return func(s string, v *block.Vector, row int) (ok bool) {
		var p chrono.Spelling
		if pattern == nil {
			p, ok = chrono.ReadTimestamp(trim(s))
		} else {
			p, ok = pattern.Read(trim(s), zone)
		}
		if ok {
			v.Ints[row], ok = TimestampOf(p, t, zone)
		}
		return ok
	}
}

func timestampPrinter(t types.Type, style Style) printFunc {
	if pattern := style.Timestamp; pattern != nil {
		perMilli, zone := t.Kind.PerMilli(), ClockOf(t.Kind, style.Zone)
		return func(dst []byte, v *block.Vector, row int) []byte {
			return pattern.AppendMoment(dst, chrono.MomentOf(v.Ints[row], perMilli), zone)
		}
	}
	layout, zone := chrono.Default, style.Zone
	switch {
	case style.Flink:
		layout = chrono.Layout{Separator: ' ', Trimmed: true, Offset: chrono.ISOOffset}
		zone = chrono.UTC
		if style.ISO {
			layout.Separator = 'T'
		}
	case style.ISO:
		layout = chrono.RFC3339
	}
	layout.Digits = t.Digits()
	return LayoutPrinter(t, layout, zone)
}

// LayoutPrinter is Printer for a timestamp in a given layout. A zoneless type is written without an offset.
func LayoutPrinter(t types.Type, layout chrono.Layout, zone *chrono.Zone) func([]byte, *block.Vector, int) []byte {
	perMilli, zone := t.Kind.PerMilli(), ClockOf(t.Kind, zone)
	if t.Kind.IsZoneless() {
		layout.Offset = chrono.NoOffset
	}
	return func(dst []byte, v *block.Vector, row int) []byte {
		return layout.Append(dst, chrono.MomentOf(v.Ints[row], perMilli), zone)
	}
}

// FromInstant returns epoch milliseconds as a value of a timestamp type, and reports whether it can hold them.
func FromInstant(millis int64, to types.Type, zone *chrono.Zone) (value int64, ok bool) {
	if millis < chrono.MinInstant || millis > chrono.MaxInstant {
		return 0, false
	}
	return Convert(chrono.Moment{Millis: millis}, false, to, zone)
}
