package text

import (
	"math"
	"math/rand/v2"
	"strconv"
	"testing"

	"github.com/beamcql/beamcql/internal/data/block"
	"github.com/beamcql/beamcql/internal/data/chrono"
	"github.com/beamcql/beamcql/internal/data/types"
)

// numberLike returns digits, with a few other characters among them.
func numberLike(random *rand.Rand) string {
	const others = "+-..eE /:\x00\xb5"
	s := make([]byte, random.IntN(23))
	for i := range s {
		s[i] = byte('0' + random.IntN(10))
		if random.IntN(12) == 0 {
			s[i] = others[random.IntN(len(others))]
		}
	}
	return string(s)
}

func TestNumbersAgreeWithStrconv(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	texts := []string{
		"9223372036854775807", "9223372036854775808", "-9223372036854775808", "-9223372036854775809", "18446744073709551617",
		"0000000000000000000000042", "-0", "9007199254740993", "16777217", "1e309", "3.5e38", "1e-999", ".", "5.", ".5",
	}
	for range 300_000 {
		texts = append(texts, numberLike(random))
	}
	for _, s := range texts {
		want, err := strconv.ParseInt(s, 10, 64)
		if got, ok := ParseInt(s); ok != (err == nil) || ok && got != want {
			t.Fatalf("ParseInt(%q) = %d %v", s, got, ok)
		}
		for _, bits := range []int{32, 64} {
			want, err := strconv.ParseFloat(s, bits)
			if got, ok := ParseFloat(s, bits); ok != (err == nil) || ok && math.Float64bits(got) != math.Float64bits(want) {
				t.Fatalf("ParseFloat(%q, %d) = %v %v", s, bits, got, ok)
			}
		}
	}
	for _, s := range []string{"NaN", "Inf", "-Infinity", "0x10", "0x1p2", "1_000", "1e1_0", "1f"} {
		if _, ok := ParseFloat(s, 64); ok {
			t.Errorf("%q parses", s)
		}
	}
}

func TestAppendFloat(t *testing.T) {
	for _, c := range []struct {
		f    float64
		bits int
		want string
	}{
		{0, 64, "0.0"}, {-3, 64, "-3.0"}, {0.1, 64, "0.1"}, {3e9, 64, "3000000000.0"}, {1e-6, 64, "0.000001"}, {9.5e-7, 64, "9.5E-7"},
		{1e20, 64, "100000000000000000000.0"}, {1e21, 64, "1.0E21"}, {-math.MaxFloat64, 64, "-1.7976931348623157E308"},
		{float64(float32(0.1)), 32, "0.1"}, {float64(float32(1e-6)), 32, "0.000001"}, {float64(float32(1e21)), 32, "1.0E21"},
	} {
		if got := string(AppendFloat(nil, c.f, c.bits)); got != c.want {
			t.Errorf("%v prints as %s, want %s", c.f, got, c.want)
		}
	}
	random := rand.New(rand.NewPCG(2, 2))
	for range 50_000 {
		for bits, f := range map[int]float64{64: math.Float64frombits(random.Uint64()), 32: float64(math.Float32frombits(random.Uint32()))} {
			if math.IsNaN(f) || math.IsInf(f, 0) {
				continue
			}
			if back, ok := ParseFloat(string(AppendFloat(nil, f, bits)), bits); !ok || back != f {
				t.Fatalf("%v comes back as %v %v", f, back, ok)
			}
		}
	}
}

func TestParserAndPrinter(t *testing.T) {
	zone, _ := chrono.LoadZone("+08:00")
	stamp, _ := chrono.CompilePattern("dd.MM.yyyy HH:mm")
	date, _ := chrono.CompilePattern("dd.MM.yyyy")
	local, money := Style{Zone: zone, Timestamp: stamp, Date: date, DecimalComma: true}, types.Type{Kind: types.Decimal, Precision: 4, Scale: 2}
	for _, c := range []struct {
		t          types.Type
		style      Style
		text, want string // want is empty if the text does not parse
	}{
		{types.String.Type(), Style{}, " a ", " a "},
		{types.Boolean.Type(), Style{}, " TRUE", "true"},
		{types.Boolean.Type(), Style{}, "False", "false"},
		{types.Boolean.Type(), Style{}, "1", ""},
		{types.Int.Type(), Style{}, "\t-2147483648 ", "-2147483648"},
		{types.Int.Type(), Style{}, "2147483648", ""},
		{types.Int.Type(), Style{}, "1.9", ""},
		{types.Long.Type(), Style{}, "+3000000000", "3000000000"},
		{types.Float.Type(), Style{}, "0.1", "0.1"},
		{types.Float.Type(), Style{}, "1e39", ""},
		{types.Double.Type(), Style{}, "1e2", "100.0"},
		{types.Double.Type(), local, "-1,5", "-1,5"},
		{types.Double.Type(), local, "1.234", ""},
		{types.Double.Type(), local, "1,2,3", ""},
		{types.Decimal.Type(), Style{}, "1.500", "1.500"},
		{money, Style{}, "1.005", "1.01"},
		{money, Style{}, "99.995", ""},
		{money, local, "7", "7,00"},
		{types.Date.Type(), Style{}, "2021-1-3", "2021-01-03"},
		{types.Date.Type(), local, "3.1.2021", "03.01.2021"},
		{types.Time.Type(), Style{}, "7:5:0", "07:05:00"},
		{types.Timestamp.Type(), Style{}, "2021-01-03 07:05:00 +0200", "2021-01-03 05:05:00.000 +0000"},
		{types.Timestamp.Type(), Style{Zone: zone}, "2021-01-03T00:00:00Z", "2021-01-03 08:00:00.000 +0800"},
		{types.Timestamp.Type(), local, "3.1.2021 7:05", "03.01.2021 07:05"},
		{types.ArrayOf(types.Long.Type()), Style{}, "[1]", ""},
	} {
		v, got := block.NewVector(block.ClassOf(c.t.Kind), 2), ""
		if Parser(c.t, c.style)(c.text, v, 1) {
			got = string(Printer(c.t, c.style)(nil, v, 1))
		}
		if got != c.want {
			t.Errorf("%s %q gives %q, want %q", c.t, c.text, got, c.want)
		}
	}
}

func TestArrayPrinter(t *testing.T) {
	elements := block.Of("a", "b", "")
	elements.SetNull(2, true)
	var array []byte
	for row := range elements.Len() {
		array = elements.AppendValue(array, row)
	}
	write, arrays := Printer(types.ArrayOf(types.String.Type()), Style{}), block.Of(string(array), "")
	if got := string(write(write(nil, arrays, 0), arrays, 1)); got != "[a, b, NULL][]" {
		t.Errorf("got %s", got)
	}
}

func TestNoAllocations(t *testing.T) {
	buffer := make([]byte, 0, 100)
	if n := testing.AllocsPerRun(10, func() {
		for _, s := range []string{"12", "1234567890123", "10.357019999999999", "1e300", "x", "1e", "TRUE"} {
			n, _ := ParseInt(s)
			b, _ := ParseBool(s)
			f, _ := ParseFloat(s, 64)
			buffer = AppendFloat(strconv.AppendBool(strconv.AppendInt(buffer[:0], n, 10), b), f, 64)
		}
	}); n != 0 {
		t.Errorf("%v allocations", n)
	}
}
