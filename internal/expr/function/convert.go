package function

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/beamcql/beamcql/internal/data/block"
	"github.com/beamcql/beamcql/internal/data/chrono"
	"github.com/beamcql/beamcql/internal/data/decimal"
	"github.com/beamcql/beamcql/internal/data/text"
	"github.com/beamcql/beamcql/internal/data/types"
)

var conversions = []*Function{
	{
		Name: "toint", Usage: "toint(x)",
		Doc:      "`CAST(x AS INT)`. A fraction is dropped; a number that does not fit is a bad row; text that is no INT gives NULL.",
		Examples: []Example{{"toint(-1.9)", "-1"}, {"toint('42')", "42"}, {"toint('1.9')", "NULL"}},
		Overloads: append(fromIntegers(tInt, longToInt), identity(tInt, tInt),
			unary(tDouble, tInt, then(doubleToLong, longToInt)), unary(tDecimal, tInt, then(decimalToLong, longToInt))),
	},
	{
		Name: "tolong", Usage: "tolong(x)",
		Doc:      "`CAST(x AS LONG)`. A TIMESTAMP or DATE gives epoch milliseconds, and a TIME those since midnight.",
		Examples: []Example{{"tolong(TIMESTAMP '1970-01-01 00:00:01.5')", "1500"}, {"tolong(TRUE)", "1"}},
		Overloads: append([]Overload{identity(tLong, tLong), unary(tDouble, tLong, doubleToLong), unary(tDecimal, tLong, decimalToLong)},
			allSafe(fromIntegers(tLong, func(n int64) (int64, error) { return n, nil }))[1:]...),
	},
	{
		Name: "tofloat", Usage: "tofloat(x)", Doc: "`CAST(x AS FLOAT)`.",
		Examples: []Example{{"tofloat('0.1')", "0.1"}, {"tofloat(16777217)", "16777216.0"}},
		Overloads: append(allSafe(fromIntegers(tFloat, func(n int64) (float64, error) { return float64(float32(n)), nil })),
			identity(tFloat, tFloat), unary(tDouble, tFloat, doubleToFloat), unary(tDecimal, tFloat, then(decimalToDouble, doubleToFloat))),
	},
	{
		Name: "todouble", Usage: "todouble(x)", Doc: "`CAST(x AS DOUBLE)`.",
		Examples: []Example{{"todouble('1e2')", "100.0"}, {"todouble(7) / 2", "3.5"}},
		Overloads: append(allSafe(fromIntegers(tDouble, func(n int64) (float64, error) { return float64(n), nil })),
			identity(tDouble, tDouble), unary(tDecimal, tDouble, decimalToDouble)),
	},
	{
		Name: "todecimal", Usage: "todecimal(x[, scale])",
		Doc:      "`CAST(x AS DECIMAL)`; a DOUBLE gives the digits that it prints. With `scale`, the integer `x` with its point moved left.",
		Examples: []Example{{"todecimal(0.1D)", "0.1"}, {"todecimal(1234L, 2)", "12.34"}},
		Overloads: append(allSafe(fromIntegers(tDecimal, func(n int64) (decimal.Decimal, error) { return decimal.New(n, 0), nil })),
			identity(tDecimal, tDecimal),
			unary(tDouble, tDecimal, func(f float64) (decimal.Decimal, error) { return floatToDecimal(f, 64) }),
			named("float_todecimal", unary(tFloat, tDecimal, func(f float64) (decimal.Decimal, error) { return floatToDecimal(f, 32) })),
			binary(tLong, tLong, tDecimal, func(n, scale int64) (decimal.Decimal, error) {
				if scale > decimal.MaxDigits || scale < -decimal.MaxDigits {
					return decimal.Decimal{}, errDigits
				}
				return FitDecimal(decimal.New(n, int(scale)))
			})),
	},
	{
		Name: "tostring", Usage: "tostring(x)", Doc: "`CAST(x AS STRING)`: the text that an output file would hold. BYTES are read as UTF-8, and give NULL if they are not.",
		Examples:  []Example{{"tostring(2e3)", "2000.0"}, {"tostring(DATE '2024-2-9')", "2024-02-09"}, {"tostring(0.1F)", "0.1"}},
		Overloads: append(each(Scalars, toText), named("float_tostring", toText(tFloat.typ()))), Generic: generic(toText),
	},
	{
		Name: "tobytes", Usage: "tobytes(s)", Doc: "`CAST(s AS BYTES)`: a string in UTF-8.",
		Examples:  []Example{{"hex(tobytes('né'))", "6EC3A9"}},
		Overloads: []Overload{total(tString, tBytes, func(s string) string { return s }), identity(tBytes, tBytes)},
	},
	{
		Name: "toboolean", Usage: "toboolean(x)",
		Doc:      "`CAST(x AS BOOLEAN)`. A number is true unless it is 0. Text other than `true` and `false`, in any case, gives NULL.",
		Examples: []Example{{"toboolean('TRUE')", "true"}, {"toboolean('yes')", "NULL"}, {"toboolean(0)", "false"}},
		Overloads: []Overload{
			identity(tBool, tBool), fromText(tBool.typ()),
			total(tLong, tBool, func(n int64) int64 { return truth(n != 0) }),
			total(tDouble, tBool, func(f float64) int64 { return truth(f != 0) }),
			total(tDecimal, tBool, func(d decimal.Decimal) int64 { return truth(d.Sign() != 0) }),
		},
	},
	{
		Name: "todate", Aliases: []string{"to_date"}, Usage: "todate(x[, pattern])", Literals: literalAt(1, chrono.CompilePattern),
		Doc:      "`CAST(x AS DATE)`, or text read with a pattern. A TIMESTAMP gives its local date.",
		Examples: []Example{{"todate('1/7/1999', 'dd/MM/yyyy')", "1999-07-01"}, {"todate('2023-02-29')", "NULL"}},
		Overloads: append(onLocalTime(tDate, func(local int64) (int64, error) { return checkDate(dateOf(local)) }),
			patterned(chrono.CompilePattern, tString, tDate, func(_ *chrono.Zone, p *chrono.Pattern, s string) (int64, error) {
				return orNull(p.ParseDate(s))
			})),
	},
	{
		Name: "totime", Usage: "totime(x)", Doc: "`CAST(x AS TIME)`. A TIMESTAMP gives its local time.",
		Examples:  []Example{{"totime('7:5:0')", "07:05:00"}, {"totime(TIMESTAMP '2024-01-01 10:30:00')", "10:30:00"}},
		Overloads: onTimeOfDay(tTime, func(millis int64) int64 { return millis }),
	},
	{
		Name: "totimestamp", Usage: "totimestamp(x)",
		Doc:      "`CAST(x AS TIMESTAMP)`. An integer counts epoch milliseconds, and a DATE gives its local midnight.",
		Examples: []Example{{"totimestamp(1500)", "1970-01-01 00:00:01.500 +0000"}, {"totimestamp('2024-06-01T01:30:00+03:00')", "2024-05-31 22:30:00.000 +0000"}},
		Overloads: append([]Overload{
			identity(tTimestamp, tTimestamp), fromText(tTimestamp.typ()), unary(tLong, tTimestamp, checkInstant),
			perSite(func(zone *chrono.Zone) Overload {
				return unary(tDate, tTimestamp, func(date int64) (int64, error) { return checkInstant(zone.Midnight(date)) })
			}),
		}, fromOtherTimestamps(types.Timestamp)...),
	},
	// These are tofloat and todouble of text, and also read NaN and the infinities.
	{Name: "parse_float", Overloads: []Overload{parsing(tFloat.typ(), text.Parser)}},
	{Name: "parse_double", Overloads: []Overload{parsing(tDouble.typ(), text.Parser)}},
	// rescale(x, p, s) is x as DECIMAL(p,s). try_rescale gives NULL where that does not fit.
	{Name: "rescale", Overloads: []Overload{ternary(tDecimal, tLong, tLong, tDecimal, rescale)}},
	{Name: "try_rescale", Overloads: []Overload{ternary(tDecimal, tLong, tLong, tDecimal,
		func(d decimal.Decimal, precision, scale int64) (decimal.Decimal, error) {
			d, err := rescale(d, precision, scale)
			return orNull(d, err == nil)
		})}},
}

// TypeWord spells one of Scalars or ScalarArrays as part of a name, such as "long" or "string_array".
func TypeWord(t types.Type) string {
	if t.Kind == types.Array {
		return TypeWord(t.Elem()) + "_array"
	}
	return cmp.Or(timestampWords[t.Kind], strings.ToLower(t.Kind.String()))
}

func identity[T block.Value](from, to param[T]) Overload {
	return Overload{Params: []types.Type{from.typ()}, Result: to.typ(), Identity: true}
}

func named(cel string, o Overload) Overload {
	o.CEL = cel
	return o
}

func then[A, B, C block.Value](first func(A) (B, error), second func(B) (C, error)) func(A) (C, error) {
	return func(a A) (none C, err error) {
		b, err := first(a)
		if err != nil {
			return none, err
		}
		return second(b)
	}
}

// fromIntegers returns the conversions to a numeric type: first from LONG, then from the other types that convert
// through LONG, and from text.
func fromIntegers[R block.Value](to param[R], convert func(int64) (R, error)) []Overload {
	return []Overload{
		unary(tLong, to, convert), unary(tBool, to, convert), unary(tTime, to, convert), unary(tTimestamp, to, convert),
		perSite(func(zone *chrono.Zone) Overload {
			return unary(tDate, to, func(date int64) (R, error) { return convert(zone.Midnight(date)) })
		}),
		fromText(to.typ()),
	}
}

// fromText returns the conversion of text that is NULL if the text is no finite value of the type.
func fromText(to types.Type) Overload {
	return parsing(to, func(to types.Type, style text.Style) parser {
		parse := text.Parser(to, style)
		if to.Kind.Wide() != types.Double {
			return parse
		}
		return func(s string, v *block.Vector, row int) bool { return parse(s, v, row) && isFinite(v.Floats[row]) }
	})
}

// parser stores the value of a text in a row, and reports whether the text has one.
type parser = func(s string, v *block.Vector, row int) bool

// parsing returns the conversion of text that is NULL where a parser fails.
func parsing(to types.Type, newParser func(types.Type, text.Style) parser) Overload {
	return Overload{Params: []types.Type{tString.typ()}, Result: to, Total: true, NewKernel: func(zone *chrono.Zone) Kernel {
		parse := newParser(to, text.Style{Zone: zone})
		return func(n int, args []Result) Result {
			out := Result{Vector: block.NewVector(block.ClassOf(to.Kind), n), Errs: args[0].Errs}
			out.Nulls = slices.Clone(args[0].Nulls)
			for row, s := range args[0].Strings {
				if !out.IsNull(row) && !parse(s, out.Vector, row) {
					out.SetNull(row, true)
				}
			}
			return out
		}
	}}
}

func toText(from types.Type) Overload {
	switch from.Kind {
	case types.String:
		return identity(tString, tString)
	case types.Bytes:
		return safe(unary(tBytes, tString, func(b string) (string, error) { return orNull(b, utf8.ValidString(b)) }))
	}
	return printing(from, func(t types.Type, zone *chrono.Zone) printer { return text.Printer(t, text.Style{Zone: zone}) })
}

// printer appends the text of a row that is not NULL.
type printer = func(dst []byte, v *block.Vector, row int) []byte

// printing returns the conversion to text by a printer.
func printing(from types.Type, newPrinter func(types.Type, *chrono.Zone) printer) Overload {
	return Overload{Params: []types.Type{from}, Result: tString.typ(), Total: true, NewKernel: func(zone *chrono.Zone) Kernel {
		appendText := newPrinter(from, zone)
		var texts block.Texts
		return func(n int, args []Result) Result {
			for row := range n {
				if !args[0].IsNull(row) {
					texts.Bytes = appendText(texts.Bytes, args[0].Vector, row)
				}
				texts.Cut()
			}
			return Strict(texts.Strings(), args)
		}
	}}
}

func longToInt(n int64) (int64, error) {
	if n != int64(int32(n)) {
		return 0, fmt.Errorf("%d does not fit INT", n)
	}
	return n, nil
}

func doubleToLong(f float64) (int64, error) {
	if f >= -(1<<63) && f < 1<<63 {
		return int64(f), nil
	}
	return 0, fmt.Errorf("%g does not fit an integer", f)
}

func decimalToLong(d decimal.Decimal) (int64, error) {
	if n, ok := d.Int64(); ok {
		return n, nil
	}
	return 0, fmt.Errorf("%s does not fit an integer", d)
}

func doubleToFloat(f float64) (float64, error) {
	if narrow := float64(float32(f)); isFinite(narrow) || !isFinite(f) {
		return narrow, nil
	}
	return 0, fmt.Errorf("%g does not fit FLOAT", f)
}

func decimalToDouble(d decimal.Decimal) (float64, error) { return Finite(d.Float64()) }

// floatToDecimal goes through the text form, which has ".0" on whole values.
func floatToDecimal(f float64, bits int) (decimal.Decimal, error) {
	var buffer [32]byte
	d, ok := decimal.Parse(string(strconv.AppendFloat(buffer[:0], f, 'e', -1, bits)))
	if !ok {
		return d, fmt.Errorf("%g does not fit DECIMAL", f)
	}
	if math.Abs(f) < 1e21 {
		d = d.Pad(1)
	}
	return d, nil
}

func rescale(d decimal.Decimal, precision, scale int64) (decimal.Decimal, error) {
	if 0 <= scale && scale <= precision && precision <= decimal.MaxDigits {
		if scaled, ok := d.To(int(precision), int(scale)); ok {
			return scaled, nil
		}
	}
	return d, fmt.Errorf("%s does not fit DECIMAL(%d,%d)", d, precision, scale)
}
