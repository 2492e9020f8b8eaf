package function

import (
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/beamcql/beamcql/internal/data/block"
	"github.com/beamcql/beamcql/internal/data/chrono"
	"github.com/beamcql/beamcql/internal/data/decimal"
	"github.com/beamcql/beamcql/internal/data/text"
	"github.com/beamcql/beamcql/internal/data/types"
)

// printfVerb matches a directive of Java's Formatter: its argument's number, flags, width, precision and conversion.
var printfVerb = regexp.MustCompile(`%(?:(\d{1,4})\$)?([-#+ 0,(]*)(\d{1,6})?(?:\.(\d{1,3}))?(.?)`)

// printfOver returns printf_row(type, format, row), whose arguments are the fields of a ROW.
func printfOver(spelled []types.Type, _ int) *Overload {
	t := spelled[0]
	if t.Kind != types.Row {
		return nil
	}
	return afterSpellings(1, perSite(func(zone *chrono.Zone) Overload {
		args := make([]printfArgument, t.Arity())
		for i := range args {
			args[i].kind, args[i].text = t.Part(i).Kind, text.SQLPrinter(t.Part(i), zone)
		}
		return binary(tString, param[string](t), tString, func(format, row string) (string, error) {
			r := block.Read(row)
			for i := range args {
				args[i].value = args[i].cell.Read(&r, args[i].kind)
			}
			return printf(format, args)
		})
	}))
}

type printfArgument struct {
	kind  types.Kind
	text  printer
	cell  block.Cell
	value *block.Vector // of one row
}

// printf gives NULL if a directive is unknown, or does not suit its argument.
func printf(format string, args []printfArgument) (string, error) {
	next, ok, size := 0, true, 0
	out := printfVerb.ReplaceAllStringFunc(format, func(directive string) string {
		parts := printfVerb.FindStringSubmatch(directive)
		flags, conversion := parts[2], parts[5]
		if plain, isPlain := map[string]string{"%": "%", "n": "\n"}[conversion]; isPlain || size > MaxStringBytes {
			return plain
		}
		index := numberOr(parts[1], next+1) - 1
		next += int(truth(parts[1] == ""))
		if index < 0 || index >= len(args) {
			ok = false
			return ""
		}
		s, suits := args[index].format(strings.ToLower(conversion), flags, numberOr(parts[4], -1))
		ok = ok && suits
		if conversion != strings.ToLower(conversion) {
			s = strings.ToUpper(s)
		}
		s = padded(s, flags, numberOr(parts[3], 0))
		size += len(s)
		return s
	})
	if size > MaxStringBytes {
		return "", errLongString
	}
	return orNull(out, ok)
}

func numberOr(digits string, otherwise int) int {
	n, err := strconv.Atoi(digits)
	if err != nil {
		return otherwise
	}
	return n
}

// format returns an argument's text before it is padded. The precision is -1 if the directive has none.
func (a *printfArgument) format(conversion, flags string, precision int) (s string, ok bool) {
	v := a.value
	switch {
	case conversion == "b":
		return strconv.FormatBool(!v.IsNull(0) && (a.kind != types.Boolean || v.IsTrue(0))), true
	case v.IsNull(0):
		return "null", true
	case conversion == "s":
		s = string(a.text(nil, v, 0))
		if a.kind == types.Boolean {
			s = strings.ToLower(s)
		}
		if precision >= 0 {
			s = s[:byteOffset(s, int64(precision))]
		}
		return s, true
	case a.kind.IsInteger():
		return formatInteger(v.Ints[0], a.kind, conversion, flags)
	case !a.kind.IsNumeric() || conversion != "f" && conversion != "e":
		return "", false
	case v.Class == block.Decimals:
		return formatFraction(v.Decimals[0], conversion, flags, precision), true
	}
	d, err := floatToDecimal(v.Floats[0], 64)
	if err != nil {
		return string(a.text(nil, v, 0)), true
	}
	return formatFraction(d, conversion, flags, precision), true
}

func formatInteger(n int64, kind types.Kind, conversion, flags string) (s string, ok bool) {
	bits := uint64(n)
	if kind == types.Int {
		bits = uint64(uint32(n))
	}
	switch conversion {
	case "d":
		return signed(strconv.FormatInt(n, 10), flags), true
	case "x":
		return strconv.FormatUint(bits, 16), true
	case "o":
		return strconv.FormatUint(bits, 8), true
	case "c":
		return string(rune(n)), utf8.ValidRune(rune(n))
	}
	return "", false
}

// formatFraction rounds halves up, as Java does.
func formatFraction(d decimal.Decimal, conversion, flags string, precision int) string {
	if precision < 0 {
		precision = 6
	}
	if conversion == "e" {
		return signed(strconv.FormatFloat(d.Float64(), 'e', precision, 64), flags)
	}
	return signed(d.Round(precision, decimal.HalfUp).String(), flags)
}

// signed applies to a number the flags for its sign and for groups of digits.
func signed(number, flags string) string {
	digits, negative := strings.CutPrefix(number, "-")
	if strings.Contains(flags, ",") {
		for at := strings.IndexByte(digits+".", '.') - 3; at > 0; at -= 3 {
			digits = digits[:at] + "," + digits[at:]
		}
	}
	switch {
	case negative && strings.Contains(flags, "("):
		return "(" + digits + ")"
	case negative:
		return "-" + digits
	case strings.Contains(flags, "+"):
		return "+" + digits
	case strings.Contains(flags, " "):
		return " " + digits
	}
	return digits
}

func padded(s, flags string, width int) string {
	missing := max(width-int(length(s)), 0)
	switch {
	case strings.Contains(flags, "-"):
		return s + strings.Repeat(" ", missing)
	case strings.Contains(flags, "0"):
		sign := len(s) - len(strings.TrimLeft(s, "+- ("))
		return s[:sign] + strings.Repeat("0", missing) + s[sign:]
	}
	return strings.Repeat(" ", missing) + s
}
