package stored

import (
	"encoding/hex"
	"errors"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/beamcql/beamcql/internal/data/block"
	"github.com/beamcql/beamcql/internal/data/chrono"
	"github.com/beamcql/beamcql/internal/data/decimal"
	"github.com/beamcql/beamcql/internal/data/text"
	"github.com/beamcql/beamcql/internal/data/types"
)

// Convert stores a value in a row, or says why it does not fit. It leaves to.Nulls alone, and is not safe for concurrent use.
type Convert func(v Value, to *block.Vector, row int) error

// converter returns nil if no value of the one type can be of the other.
func converter(from *Type, to types.Type, style text.Style) Convert {
	natural, ok := from.Scalar()
	if !ok {
		return nil
	}
	if to.Kind == types.Bytes && (from.Kind == UUID || from.Kind == Text) {
		from, natural = &Type{Kind: Bytes}, to
	}
	if from.Kind == Timestamp && to.Kind.IsTimestamp() {
		return timestamps(from, to, style.Zone)
	}
	decode := decoder(from, style.Zone)
	if natural == to || natural.Wide() == to {
		return decode
	}
	cast := NewCast(natural, to, style)
	if cast == nil {
		return nil
	}
	between := block.NewVector(block.ClassOf(natural.Kind), 1)
	return func(v Value, to *block.Vector, row int) error {
		if err := decode(v, between, 0); err != nil {
			return err
		}
		return cast(between, 0, to, row)
	}
}

// decoder returns the conversion of t's values to the type t.Scalar().
func decoder(t *Type, zone *chrono.Zone) Convert {
	switch t.Kind {
	case Int:
		return ranged(math.MinInt32, math.MaxInt32, "%d does not fit INT")
	case Date:
		return ranged(chrono.MinDate, chrono.MaxDate, "day %d from 1970 is outside the years 1 to 9999")
	case Time:
		return ranged(0, chrono.MillisPerDay-1, "%d ms from midnight is not a time of day").in(t.PerMilli)
	case Timestamp:
		natural, _ := t.Scalar()
		return timestamps(t, natural, zone)
	case Float, Double:
		return func(v Value, to *block.Vector, row int) error {
			to.Floats[row] = v.Float
			return nil
		}
	case Unsigned, IntDecimal, ByteDecimal:
		return decimals(t)
	case Text:
		return func(v Value, to *block.Vector, row int) error {
			to.Strings[row] = v.Bytes
			return checkText(v.Bytes)
		}
	case Bytes:
		return func(v Value, to *block.Vector, row int) error {
			to.Strings[row] = v.Bytes
			return nil
		}
	case UUID:
		return func(v Value, to *block.Vector, row int) error {
			s := hex.EncodeToString([]byte(v.Bytes))
			to.Strings[row] = s[:8] + "-" + s[8:12] + "-" + s[12:16] + "-" + s[16:20] + "-" + s[20:]
			return nil
		}
	}
	return func(v Value, to *block.Vector, row int) error {
		to.Ints[row] = v.Int
		return nil
	}
}

func checkText(s string) error {
	if !utf8.ValidString(s) {
		return fmt.Errorf("%.60q is not valid UTF-8; declare the column BYTES", s)
	}
	return nil
}

func ranged(least, most int64, complaint string) Convert {
	return func(v Value, to *block.Vector, row int) error {
		to.Ints[row] = v.Int
		if v.Int < least || v.Int > most {
			return fmt.Errorf(complaint, v.Int)
		}
		return nil
	}
}

// in adapts a conversion of milliseconds to finer units, which it rounds down.
func (c Convert) in(perMilli int64) Convert {
	if perMilli == 1 {
		return c
	}
	return func(v Value, to *block.Vector, row int) error {
		millis := v.Int / perMilli
		if v.Int%perMilli < 0 {
			millis--
		}
		return c(Value{Int: millis}, to, row)
	}
}

// timestamps converts straight to a type of timestamp, so that no digit is lost on the way.
func timestamps(from *Type, to types.Type, zone *chrono.Zone) Convert {
	return func(v Value, vector *block.Vector, row int) error {
		m := chrono.MomentOf(v.Int, from.PerMilli)
		m.Nanos += v.Nanos
		if m.Millis < chrono.MinInstant || m.Millis > chrono.MaxInstant {
			return fmt.Errorf("%d ms from 1970 is outside the years 1 to 9999", m.Millis)
		}
		var fits bool
		vector.Ints[row], fits = text.Convert(m, from.Local, to, zone)
		if !fits {
			return fmt.Errorf("%d ms from 1970 does not fit %s", m.Millis, to)
		}
		return nil
	}
}

func decimals(t *Type) Convert {
	natural, _ := t.Scalar()
	return func(v Value, to *block.Vector, row int) error {
		var fits bool
		d := decimal.New(v.Int, t.Scale)
		if t.Kind == Unsigned && v.Int < 0 {
			d = decimal.FromDigits(strconv.FormatUint(uint64(v.Int), 10), 0)
		} else if t.Kind == ByteDecimal {
			d, fits = readUnscaled(v.Bytes, t.Scale)
			if !fits {
				return errors.New("a decimal has no bytes, or too many")
			}
		}
		to.Decimals[row], fits = d.To(natural.Precision, natural.Scale)
		if !fits {
			return fmt.Errorf("%s has more digits than its stored type, %s", d, natural)
		}
		return nil
	}
}

func readUnscaled(s string, scale int) (decimal.Decimal, bool) {
	for len(s) > 1 && int8(s[0]) == int8(s[1])>>7 { // the first byte only repeats the sign
		s = s[1:]
	}
	if len(s) == 0 || len(s) > DecimalBytes(decimal.MaxDigits) {
		return decimal.Decimal{}, false
	}
	if len(s) <= 8 {
		n := int64(int8(s[0]))
		for i := 1; i < len(s); i++ {
			n = n<<8 | int64(s[i])
		}
		return decimal.New(n, scale), true
	}
	n := new(big.Int).SetBytes([]byte(s))
	if int8(s[0]) >= 0 {
		return decimal.FromDigits(n.String(), scale), true
	}
	return decimal.FromDigits(n.Sub(new(big.Int).Lsh(big.NewInt(1), 8*uint(len(s))), n).String(), scale).Neg(), true
}

// DecimalBytes returns how many bytes hold so many digits and a sign.
func DecimalBytes(precision int) int {
	return int(math.Ceil((float64(precision)*math.Log2(10) + 1) / 8))
}

// AppendUnscaled appends d as a ByteDecimal of a size that holds it.
func AppendUnscaled(dst []byte, d decimal.Decimal, size int) []byte {
	if n, ok := d.Coefficient(); ok {
		for i := size - 1; i >= 0; i-- {
			dst = append(dst, byte(n>>(8*i)))
		}
		return dst
	}
	n, _ := new(big.Int).SetString(string(d.AppendDigits(nil)), 10)
	if d.Sign() < 0 {
		n.Sub(new(big.Int).Lsh(big.NewInt(1), 8*uint(size)), n)
	}
	return append(dst, n.FillBytes(make([]byte, size))...)
}

// AppendUUID appends the 16 bytes that a UUID's text stands for.
func AppendUUID(dst []byte, s string) ([]byte, error) {
	id, err := hex.DecodeString(strings.ReplaceAll(s, "-", ""))
	if err != nil || len(id) != 16 {
		return dst, fmt.Errorf("%.60q is not a UUID", s)
	}
	return append(dst, id...), nil
}
