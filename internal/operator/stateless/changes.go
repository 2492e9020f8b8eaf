package stateless

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/beamcql/beamcql/internal/data/block"
	"github.com/beamcql/beamcql/internal/data/chrono"
	"github.com/beamcql/beamcql/internal/data/text"
	"github.com/beamcql/beamcql/internal/data/types"
	"github.com/beamcql/beamcql/internal/diag"
	"github.com/beamcql/beamcql/internal/operator/kernel"
	"github.com/beamcql/beamcql/internal/plan"
)

// NewChanges returns the kernel of a Changes.
func NewChanges(c kernel.Context, changes plan.Changes) (kernel.Map, error) {
	zone, err := chrono.LoadZone(c.Settings.Zone)
	if err != nil {
		return nil, err
	}
	var printers []printer
	for _, column := range c.Input {
		printers = append(printers, flinkPrinter(column.Type, zone))
	}
	var lines block.Texts
	prefix := oneLine(changes.Prefix)
	return func(b *block.Block, out kernel.Output) {
		for row := range b.Len() {
			lines.Bytes = append(append(lines.Bytes, prefix...), b.Kind(row).String()...)
			if changes.Text {
				lines.Bytes = append(lines.Bytes, '[')
				for i, write := range printers {
					lines.Bytes = write(separated(lines.Bytes, i), b.Columns[i], row)
				}
				lines.Bytes = append(lines.Bytes, ']')
			}
			lines.Cut()
		}
		listed := b.With([]*block.Vector{block.Of(lines.Strings()...)})
		listed.Kinds = nil
		if !changes.Text {
			listed.Columns = append(listed.Columns, b.Columns...)
		}
		out.Rows(listed)
	}, nil
}

var lineEscapes = strings.NewReplacer("\n", `\n`, "\r", `\r`, "\x00", `\0`)

// oneLine keeps a change on its line, so that no text can pass for another change or drive a terminal.
func oneLine(s string) string { return diag.VisibleLines(lineEscapes.Replace(s)) }

type printer = func(dst []byte, v *block.Vector, row int) []byte

func separated(dst []byte, index int) []byte {
	if index == 0 {
		return dst
	}
	return append(dst, ", "...)
}

// flinkPrinter writes values as Flink's print connector does, which is mostly as Java does.
func flinkPrinter(t types.Type, zone *chrono.Zone) printer {
	write := text.Printer(t, text.Style{Flink: true})
	if t.Kind.IsTimestamp() {
		write = javaTimestampPrinter(t.Kind, text.ClockOf(t.Kind, zone))
	}
	switch t.Kind {
	case types.String:
		write = func(dst []byte, v *block.Vector, row int) []byte {
			return append(dst, oneLine(v.Strings[row])...)
		}
	case types.Time:
		write = func(dst []byte, v *block.Vector, row int) []byte { return appendJavaTime(dst, v.Ints[row], 0) }
	case types.Bytes:
		write = func(dst []byte, v *block.Vector, row int) []byte {
			dst = append(dst, '[')
			for i, c := range []byte(v.Strings[row]) {
				dst = strconv.AppendInt(separated(dst, i), int64(int8(c)), 10)
			}
			return append(dst, ']')
		}
	case types.Array, types.Map, types.Row:
		write = javaNestedPrinter(t, zone)
	}
	return func(dst []byte, v *block.Vector, row int) []byte {
		if v.IsNull(row) {
			return append(dst, "null"...)
		}
		return write(dst, v, row)
	}
}

// javaTimestampPrinter writes a timestamp on the local clock, as Java's LocalDateTime does.
func javaTimestampPrinter(kind types.Kind, zone *chrono.Zone) printer {
	return func(dst []byte, v *block.Vector, row int) []byte {
		m := chrono.MomentOf(v.Ints[row], kind.PerMilli())
		date := zone.Date(m.Millis)
		return appendJavaTime(append(chrono.AppendDate(dst, date), 'T'), zone.Local(m.Millis)-date*chrono.MillisPerDay, m.Nanos)
	}
}

// appendJavaTime writes a fraction in as few groups of three digits as it needs. Without one, it leaves out seconds of zero.
func appendJavaTime(dst []byte, ms, nanos int64) []byte {
	dst = chrono.AppendTime(dst, ms-ms%1000)
	switch {
	case nanos%1000 != 0:
		return fmt.Appendf(dst, ".%03d%06d", ms%1000, nanos)
	case nanos != 0:
		return fmt.Appendf(dst, ".%03d%03d", ms%1000, nanos/1000)
	case ms%60_000 == 0:
		return dst[:len(dst)-len(":00")]
	case ms%1000 == 0:
		return dst
	}
	return append(dst, '.', byte('0'+ms/100%10), byte('0'+ms/10%10), byte('0'+ms%10))
}

// javaNestedPrinter writes [a, b] for an ARRAY, {k=a, l=b} for a MAP, and +I[a, b] for a ROW.
func javaNestedPrinter(t types.Type, zone *chrono.Zone) printer {
	var parts []printer
	for i := range t.Arity() {
		parts = append(parts, flinkPrinter(t.Part(i), zone))
	}
	opening, closing := "[", "]"
	switch t.Kind {
	case types.Map:
		opening, closing = "{", "}"
	case types.Row:
		opening = "+I["
	}
	var cell block.Cell
	return func(dst []byte, v *block.Vector, row int) []byte {
		dst = append(dst, opening...)
		for r, i := block.Read(v.Strings[row]), 0; r.More(); i++ {
			if t.Kind == types.Map && i%2 == 1 {
				dst = append(dst, '=')
			} else {
				dst = separated(dst, i)
			}
			part := i % len(parts)
			dst = parts[part](dst, cell.Read(&r, t.Part(part).Kind), 0)
		}
		return append(dst, closing...)
	}
}
