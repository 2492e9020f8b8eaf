package binary

import (
	"bytes"
	"fmt"
	"math"
	"math/big"

	"github.com/beamcql/beamcql/internal/data/block"
	"github.com/beamcql/beamcql/internal/data/chrono"
	"github.com/beamcql/beamcql/internal/data/decimal"
	"github.com/beamcql/beamcql/internal/data/text"
	"github.com/beamcql/beamcql/internal/data/types"
	"github.com/beamcql/beamcql/internal/diag"
	"github.com/beamcql/beamcql/internal/format"
)

type encoder struct {
	schema   types.Schema
	fields   []fieldLayout
	printers []func(dst []byte, v *block.Vector, row int) []byte
	zone     *chrono.Zone
	scratch  []byte
}

func (o *Options) NewEncoder(d *format.Settings, schema types.Schema) (format.Encoder, error) {
	fields, err := o.layOut(schema)
	e := &encoder{schema: schema, fields: fields, zone: d.Style.Zone}
	for _, column := range schema {
		e.printers = append(e.printers, text.Printer(column.Type, d.Style))
	}
	return e, err
}

func (e *encoder) AppendRecord(dst []byte, columns []*block.Vector, row int) ([]byte, error) {
	start := len(dst)
	dst = block.Resized(dst, start+e.fields[len(e.fields)-1].end)
	for i, v := range columns {
		to := dst[start+e.fields[i].start : start+e.fields[i].end]
		if v.IsNull(row) || e.put(to, i, v, row) {
			continue
		}
		subject := fmt.Sprintf("column %s: %s", e.schema[i].Name, format.Excerpt(string(e.printers[i](nil, v, row))))
		if e.fields[i].form == asText && len(e.scratch) <= len(to) {
			return dst, fmt.Errorf("%s ends with a zero byte, which cannot be told from the padding", subject)
		}
		return dst, fmt.Errorf("%s does not fit in %s; widen it in attributesLength", subject, diag.Plural(len(to), "byte"))
	}
	return dst, nil
}

// put writes a column's value over the zeros of its field, and reports whether it fits.
func (e *encoder) put(to []byte, column int, v *block.Vector, row int) bool {
	switch form, kind := e.fields[column].form, e.schema[column].Type.Kind; {
	case form == asText:
		e.scratch = e.printers[column](e.scratch[:0], v, row)
		return copy(to, e.scratch) == len(e.scratch) && !bytes.HasSuffix(e.scratch, []byte{0})
	case form == asBytes:
		return copy(to, v.Strings[row]) == len(v.Strings[row])
	case form == asDecimal:
		return putDecimal(to, v.Decimals[row])
	case form == asBoolean:
		return putSigned(to, -v.Ints[row])
	case kind == types.Float:
		return putSigned(to, int64(int32(math.Float32bits(float32(v.Floats[row])))))
	case kind == types.Double:
		return putSigned(to, int64(math.Float64bits(v.Floats[row])))
	case kind == types.Date:
		return putSigned(to, e.zone.Midnight(v.Ints[row]))
	case kind.IsTimestamp():
		m := chrono.MomentOf(v.Ints[row], kind.PerMilli())
		millis, fits := text.Convert(m, kind.IsZoneless(), types.Timestamp.Type(), e.zone)
		return putSigned(to, millis) && fits
	case kind == types.Time:
		return putSigned(to, e.zone.Instant(v.Ints[row]))
	}
	return putSigned(to, v.Ints[row])
}

// putSigned writes two's complement of any width, and reports whether n fits.
func putSigned(to []byte, n int64) bool {
	for i := len(to) - 1; i >= 0; i, n = i-1, n>>8 {
		to[i] = byte(n)
	}
	return n == int64(int8(to[0])>>7)
}

func putDecimal(to []byte, d decimal.Decimal) bool {
	putSigned(to[:scaleBytes], int64(d.Scale()))
	to = to[scaleBytes:]
	if n, ok := d.Coefficient(); ok {
		return putSigned(to, n)
	}
	n, _ := new(big.Int).SetString(string(d.AppendDigits(nil)), 10)
	if d.Sign() < 0 {
		n.Sub(modulus(len(to)), n)
	}
	if n.Sign() < 0 || n.BitLen() > 8*len(to) {
		return false
	}
	return n.FillBytes(to)[0] >= 0x80 == (d.Sign() < 0)
}
