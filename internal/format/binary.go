package format

import (
	"errors"
	"fmt"
	"io"
	"math"
	"math/big"
	"strings"
	"unicode/utf8"

	"github.com/beamcql/beamcql/internal/data/chrono"
	"github.com/beamcql/beamcql/internal/data/decimal"
	"github.com/beamcql/beamcql/internal/data/types"
	"github.com/beamcql/beamcql/internal/diag"
)

// binaryFormat builds BinarySerDe, whose records are big-endian fields of fixed widths.
type binaryFormat struct{}

// binaryForm is how a field holds its value.
type binaryForm uint8

const (
	asText binaryForm = iota // UTF-8, then zeros
	asBytes
	asBoolean
	asInteger
	asFloat
	asDecimal // scaleBytes of scale, then the unscaled value
	asMillis
)

const scaleBytes = 4

type binaryField struct {
	form       binaryForm
	start, end int
}

func (binaryFormat) check(c Config) error {
	size := int64(0)
	for _, width := range c.Widths {
		size += width
		if width < 1 || width > MaxRecordBytes || size > MaxRecordBytes {
			return fmt.Errorf("attributesLength must be positive widths, of at most %d MiB together", MaxRecordBytes>>20)
		}
	}
	return nil
}

func (binaryFormat) checkColumns(c Config, columns types.Schema, _ bool) error {
	_, err := binaryFields(c, columns)
	return err
}

func binaryFields(c Config, columns types.Schema) ([]binaryField, error) {
	if len(c.Widths) != len(columns) {
		return nil, fmt.Errorf("attributesLength has %s for %s", diag.Plural(len(c.Widths), "width"), diag.Plural(len(columns), "column"))
	}
	fields, start := make([]binaryField, len(columns)), 0
	for i, column := range columns {
		form, least, most := binaryFormOf(c, column.Type.Kind)
		width := int(c.Widths[i])
		if width < least || width > most {
			takes := fmt.Sprintf("from %d to %d bytes", least, most)
			if least == most {
				takes = diag.Plural(least, "byte")
			}
			return nil, fmt.Errorf("attributesLength gives column %s %s, but %s takes %s", column.Name, diag.Plural(width, "byte"), column.Type, takes)
		}
		fields[i], start = binaryField{form, start, start + width}, start+width
	}
	return fields, nil
}

// binaryFormOf returns the form of a kind, and the widths that it may have.
func binaryFormOf(c Config, k types.Kind) (form binaryForm, least, most int) {
	const widestDecimal = 512 // holds decimal.MaxDigits
	switch {
	case k == types.Bytes:
		return asBytes, 1, MaxRecordBytes
	case k == types.Boolean:
		return asBoolean, 1, 8
	case k.IsInteger():
		return asInteger, 1, 8
	case k == types.Float:
		return asFloat, 4, 4
	case k == types.Double:
		return asFloat, 8, 8
	case k == types.Decimal && c.DecimalType != "STRING":
		return asDecimal, scaleBytes + 1, widestDecimal
	case (k == types.Date || k == types.Time || k == types.Timestamp) && c.TimeType != "STRING":
		return asMillis, 8, 8
	}
	return asText, 1, MaxRecordBytes
}

func (binaryFormat) newDecoder(c Config, d *dialect, declared types.Schema, used []int) (recordDecoder, error) {
	fields, err := binaryFields(c, declared)
	if err != nil {
		return nil, err
	}
	return &binaryDecoder{cells: newCells(d, declared, used), fields: fields, size: fields[len(fields)-1].end}, nil
}

type binaryDecoder struct {
	cells
	fields []binaryField // by declared column
	size   int
}

// begin cuts a file into records of one size, whose numbers stand for lines.
func (r *binaryDecoder) begin(s *scanner) (layout, error) {
	s.framer = func() (record, error) {
		for len(s.text)-s.pos < r.size && s.err == nil {
			s.refill()
		}
		switch left := len(s.text) - s.pos; {
		case left >= r.size:
			rec := record{text: s.text[s.pos : s.pos+r.size], position: s.line}
			s.pos, s.line = s.pos+r.size, s.line+1
			return rec, nil
		case left > 0 && errors.Is(s.err, io.EOF):
			return record{}, fmt.Errorf("record %d, at byte %d, has only %d of its %d bytes; the file is cut short, or attributesLength is wrong",
				s.line, s.offset(), left, r.size)
		}
		return record{}, s.err
	}
	return layout{}, nil
}

func (r *binaryDecoder) decode(rec record, _ int64, row int) (reason string) {
	if len(rec.text) != r.size {
		return fmt.Sprintf("%s has %s, but attributesLength adds up to %d", excerpt(rec.text), diag.Plural(len(rec.text), "byte"), r.size)
	}
	r.startRow(row)
	for i := range r.columns {
		c := &r.columns[i]
		field := r.fields[c.index]
		switch raw := rec.text[field.start:field.end]; {
		case field.form == asBytes:
			r.setString(c, row, raw)
		case field.form == asText && !utf8.ValidString(raw):
			return fmt.Sprintf("column %s: %s is not valid UTF-8; check attributesLength, or declare it BYTES", c.Name, excerpt(raw))
		case field.form == asText:
			if reason := r.setText(c, row, strings.TrimRight(raw, "\x00")); reason != "" {
				return reason
			}
		case !r.number(field.form, raw, c, row):
			return fmt.Sprintf("column %s: the bytes %.32x are not a valid %s", c.Name, raw, c.Type)
		}
	}
	return ""
}

// signed reads one to eight bytes in two's complement.
func signed(raw string) int64 {
	n := int64(int8(raw[0]))
	for i := 1; i < len(raw); i++ {
		n = n<<8 | int64(raw[i])
	}
	return n
}

func (r *binaryDecoder) number(form binaryForm, raw string, c *cellColumn, row int) (ok bool) {
	v := c.vector
	if form == asDecimal {
		v.Decimals[row], ok = binaryDecimal(raw, c.Type)
		return ok
	}
	n, zone := signed(raw), r.dialect.style.Zone
	if form == asMillis && (n < chrono.MinInstant || n > chrono.MaxInstant) {
		return false
	}
	switch c.Type.Kind {
	case types.Float:
		v.Floats[row] = float64(math.Float32frombits(uint32(n)))
	case types.Double:
		v.Floats[row] = math.Float64frombits(uint64(n))
	case types.Boolean:
		v.Ints[row] = int64(min(uint64(n), 1))
	case types.Date:
		v.Ints[row] = zone.Date(n)
		_, ok = chrono.DateOf(chrono.Civil(v.Ints[row]))
		return ok
	case types.Time:
		v.Ints[row] = zone.Local(n) - zone.Date(n)*chrono.MillisPerDay
	default:
		v.Ints[row] = n
	}
	if form == asFloat {
		return !math.IsNaN(v.Floats[row]) && !math.IsInf(v.Floats[row], 0)
	}
	return c.Type.Kind != types.Int || n == int64(int32(n))
}

func binaryDecimal(raw string, t types.Type) (d decimal.Decimal, ok bool) {
	scale, unscaled := signed(raw[:scaleBytes]), raw[scaleBytes:]
	if len(unscaled) <= 8 && 0 <= scale && scale <= decimal.MaxDigits {
		d, ok = decimal.New(signed(unscaled), int(scale)), true
	} else {
		n := new(big.Int).SetBytes([]byte(unscaled))
		if unscaled[0] >= 0x80 {
			n.Sub(n, modulus(len(unscaled)))
		}
		d, ok = decimal.Parse(fmt.Sprintf("%de%d", n, -scale))
	}
	if ok && t.Precision > 0 {
		return d.To(t.Precision, t.Scale)
	}
	return d, ok && d.Fits()
}

// modulus is how many values so many bytes have.
func modulus(bytes int) *big.Int { return new(big.Int).Lsh(big.NewInt(1), uint(8*bytes)) }
