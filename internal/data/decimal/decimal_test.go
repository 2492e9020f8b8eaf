package decimal

import (
	"math"
	"math/big"
	"math/rand/v2"
	"strings"
	"testing"
)

// anyDecimal favours coefficients at which the fast path gives way to math/big.
func anyDecimal(random *rand.Rand) Decimal {
	n := new(big.Int)
	switch random.IntN(6) {
	case 0:
		n.Lsh(big.NewInt(1), uint(62+random.IntN(3)))
	case 1:
		n.Mul(bigPowerOfTen(random.IntN(22)), big.NewInt(1+4*random.Int64N(2)))
	case 2:
		n.Quo(big.NewInt(math.MaxInt64), bigPowerOfTen(random.IntN(19)))
	case 3:
		n.SetInt64(random.Int64() >> random.IntN(64))
	case 4:
		n.Mul(big.NewInt(random.Int64()), big.NewInt(random.Int64()))
	}
	n.Add(n, big.NewInt(random.Int64N(5)-2))
	if random.IntN(2) == 0 {
		n.Neg(n)
	}
	scale := random.IntN(3) * random.IntN(12)
	if n.IsInt64() {
		return New(n.Int64(), scale)
	}
	return fromBig(n, scale)
}

func rat(d Decimal) *big.Rat { return new(big.Rat).SetFrac(d.big(), bigPowerOfTen(d.Scale())) }

func rounded(x *big.Rat, scale int, rounding Rounding) *big.Rat {
	if x.Sign() < 0 {
		mirror := map[Rounding]Rounding{HalfUp: HalfUp, Down: Down, Floor: Ceiling, Ceiling: Floor}
		result := rounded(new(big.Rat).Neg(x), scale, mirror[rounding])
		return result.Neg(result)
	}
	unit := new(big.Rat).SetFrac(bigPowerOfTen(max(0, -scale)), bigPowerOfTen(max(0, scale)))
	units := new(big.Rat).Quo(x, unit)
	if rounding == HalfUp {
		units.Add(units, big.NewRat(1, 2))
	} else if rounding == Ceiling && !units.IsInt() {
		units.Add(units, big.NewRat(1, 1))
	}
	return units.Mul(units.SetInt(new(big.Int).Quo(units.Num(), units.Denom())), unit)
}

// leastScale returns the least scale, from least up, that holds x exactly. There must be one.
func leastScale(x *big.Rat, least int) int {
	places, _ := x.FloatPrec()
	return max(places, least)
}

func TestAgreesWithRationals(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 20_000 {
		d, e, scale := anyDecimal(random), anyDecimal(random), random.IntN(30)-5
		x, y := rat(d), rat(e)
		check := func(operation string, got Decimal, want *big.Rat, wantScale int) {
			t.Helper()
			if rat(got).Cmp(want) != 0 || got.Scale() != wantScale || (got.large == nil) != (got.big().BitLen() < 64) {
				t.Fatalf("%s of %s and %s (scale %d) is %s, want %s", operation, d, e, scale, got, want.FloatString(wantScale))
			}
		}
		wider := max(d.Scale(), e.Scale())
		check("Add", d.Add(e), new(big.Rat).Add(x, y), wider)
		check("Sub", d.Sub(e), new(big.Rat).Sub(x, y), wider)
		check("Mul", d.Mul(e), new(big.Rat).Mul(x, y), d.Scale()+e.Scale())
		check("Neg", d.Neg(), new(big.Rat).Neg(x), d.Scale())
		check("Pad", d.Pad(scale), x, max(scale, d.Scale()))
		check("Trim", d.Trim(e.Scale()), x, min(d.Scale(), leastScale(x, e.Scale())))
		for _, rounding := range []Rounding{HalfUp, Down, Floor, Ceiling} {
			check("Round", d.Round(scale, rounding), rounded(x, scale, rounding), max(scale, 0))
		}
		if e.Sign() != 0 {
			exact := new(big.Rat).Quo(x, y)
			if want := rounded(exact, quotientScale, HalfUp); want.Cmp(exact) == 0 {
				check("Quo", d.Quo(e), exact, leastScale(exact, d.Scale()))
			} else {
				check("Quo", d.Quo(e), want, quotientScale)
			}
			quotient, remainder := d.QuoRem(e)
			whole := rounded(exact, 0, Down)
			check("QuoRem", quotient, whole, 0)
			check("QuoRem", remainder, new(big.Rat).Sub(x, whole.Mul(whole, y)), wider)
		}
		parsed, ok := Parse(d.String())
		check("Parse", parsed, x, d.Scale())
		check("FromDigits", FromDigits(string(d.AppendDigits(nil)), d.Scale()), new(big.Rat).Abs(x), d.Scale())

		if !ok || d.String() != x.FloatString(d.Scale()) || d.Cmp(e) != x.Cmp(y) || d.Sign() != x.Sign() {
			t.Fatalf("%s prints, or compares with %s, wrongly", d, e)
		}
		if want, _ := x.Float64(); d.Float64() != want {
			t.Fatalf("%s is %v as a float, want %v", d, d.Float64(), want)
		}
		whole := rounded(x, 0, Down).Num()
		if n, ok := d.Int64(); ok != whole.IsInt64() || ok && n != whole.Int64() {
			t.Fatalf("%s is %d %v as an integer", d, n, ok)
		}
		precision := 1 + random.IntN(40)
		if got, ok := d.To(precision, e.Scale()); ok != (len(got.AppendDigits(nil)) <= precision) {
			t.Fatalf("%s fits %d digits: %v", got, precision, ok)
		}
	}
}

func TestParse(t *testing.T) {
	nines := strings.Repeat("9", MaxDigits)
	for text, want := range map[string]string{
		"+1.50": "1.50", "-.5": "-0.5", "5.": "5", "-0.0": "0.0", "1e3": "1000", "1.5E-3": "0.0015", "1.25e+1": "12.5",
		"12345678901234567890.5e1": "123456789012345678905", nines: nines,
		"": "", "-": "", ".": "", "e1": "", "1e": "", "1e1.5": "", "1.2.3": "", "--1": "", " 1": "", "1_0": "", "NaN": "",
		nines + "9": "", "1e1000": "", "1e-1001": "", "1e99999999999999999999": "",
	} {
		if d, ok := Parse(text); ok != (want != "") || ok && d.String() != want {
			t.Errorf("Parse(%q) = %s %v", text, d, ok)
		}
	}
}
