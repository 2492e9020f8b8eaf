package binary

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
	"github.com/beamcql/beamcql/internal/data/text"
	"github.com/beamcql/beamcql/internal/data/types"
	"github.com/beamcql/beamcql/internal/diag"
	"github.com/beamcql/beamcql/internal/format"
)

func (o *Options) NewDecoder(d *format.Settings, declared types.Schema, used []int) (format.Decoder, error) {
	fields, err := o.layOut(declared)
	if err != nil {
		return nil, err
	}
	return &decoder{Cells: format.NewCells(d, declared, used), fields: fields, size: fields[len(fields)-1].end}, nil
}

type decoder struct {
	format.Cells
	fields []fieldLayout // by declared column
	size   int
}

// Begin cuts a file into records of one size, whose numbers stand for lines.
func (r *decoder) Begin(s *format.Scanner) error {
	s.Framer = func() (format.Record, error) {
		for len(s.Text)-s.Pos < r.size && s.Err == nil {
			s.Refill()
		}
		switch left := len(s.Text) - s.Pos; {
		case left >= r.size:
			rec := format.Record{Text: s.Text[s.Pos : s.Pos+r.size], Position: s.Line}
			s.Pos, s.Line = s.Pos+r.size, s.Line+1
			return rec, nil
		case left > 0 && errors.Is(s.Err, io.EOF):
			return format.Record{}, fmt.Errorf("record %d, at byte %d, has only %d of its %d bytes; "+
				"the file is cut short, or attributesLength is wrong",
				s.Line, s.Offset(), left, r.size)
		}
		return format.Record{}, s.Err
	}
	return nil
}

func (r *decoder) Decode(rec format.Record, _ int64, row int) error {
	if len(rec.Text) != r.size {
		return format.RecordErrorf(rec.Text, " has %s, but attributesLength adds up to %d",
			diag.Plural(len(rec.Text), "byte"), r.size)
	}
	r.StartRow(row)
	for i := range r.Columns {
		c := &r.Columns[i]
		field := r.fields[c.Index]
		switch raw := rec.Text[field.start:field.end]; {
		case field.form == asBytes:
			r.SetString(c, row, raw)
		case field.form == asText && !utf8.ValidString(raw):
			return fmt.Errorf("column %s: %s is not valid UTF-8; check attributesLength, or declare it BYTES", c.Name,
				format.Excerpt(raw))
		case field.form == asText:
			if reason := r.SetText(c, row, strings.TrimRight(raw, "\x00")); reason != "" {
				return errors.New(reason)
			}
		case !r.number(field.form, raw, c, row):
			return fmt.Errorf("column %s: the bytes %.32x are not a valid %s", c.Name, raw, c.Type)
		}
	}
	return nil
}

// signed reads one to eight bytes in two's complement.
func signed(raw string) int64 {
	n := int64(int8(raw[0]))
	for i := 1; i < len(raw); i++ {
		n = n<<8 | int64(raw[i])
	}
	return n
}

func (r *decoder) number(form fieldForm, raw string, c *format.Column, row int) (ok bool) {
	v := c.Vector
	if form == asDecimal {
		v.Decimals[row], ok = readDecimal(raw, c.Type)
		return ok
	}
	n, zone := signed(raw), r.Settings.Style.Zone
	if form == asMillis && (n < chrono.MinInstant || n > chrono.MaxInstant) {
		return false
	}
	if c.Type.Kind.IsTimestamp() {
		v.Ints[row], ok = text.FromInstant(n, c.Type, zone)
		return ok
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
	return c.Type.Kind != types.Int || c.Type.Holds(n)
}

func readDecimal(raw string, t types.Type) (d decimal.Decimal, ok bool) {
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

// modulus returns 256 to the power of bytes.
func modulus(bytes int) *big.Int { return new(big.Int).Lsh(big.NewInt(1), uint(8*bytes)) }
