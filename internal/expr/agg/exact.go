package agg

import (
	"math"
	"math/big"

	"github.com/beamcql/beamcql/internal/data/block"
	"github.com/beamcql/beamcql/internal/expr/function"
)

// exactBits holds any sum of float64 values, or of their squares, without rounding.
const exactBits = 4400

// nearOverflow is the size from which two floats may not be added in floating point.
const nearOverflow = 0x1p1000

// exactSum is a sum of floats with no rounding error: high + low + rest.
// rest is nil until the values span more than two floats can hold, which real data seldom does.
type exactSum struct {
	high, low float64
	rest      *big.Float
}

// twoSum returns the rounded sum and what rounding lost.
func twoSum(a, b float64) (sum, lost float64) {
	sum = a + b
	fromB := sum - a
	return sum, (a - (sum - fromB)) + (b - fromB)
}

func (s *exactSum) add(x float64) {
	if math.Abs(x) < nearOverflow && math.Abs(s.high) < nearOverflow {
		s.high, x = twoSum(s.high, x)
		s.low, x = twoSum(s.low, x)
	}
	if x != 0 {
		s.addBig(big.NewFloat(x))
	}
}

func (s *exactSum) addBig(x *big.Float) {
	if s.rest == nil {
		s.rest = new(big.Float).SetPrec(exactBits)
	}
	s.rest.Add(s.rest, x)
}

// addSquare adds sign × x², for a sign of 1 or -1.
func (s *exactSum) addSquare(x, sign float64) {
	if size := math.Abs(x); size > 0x1p400 || size < 0x1p-400 && x != 0 {
		s.addBig(new(big.Float).SetPrec(exactBits).Mul(big.NewFloat(sign*x), big.NewFloat(x)))
		return
	}
	square := float64(x * x) // the conversion stops the compiler from fusing this with the next operation
	s.add(sign * square)
	s.add(sign * math.FMA(x, x, -square))
}

func (s *exactSum) exact() *big.Float {
	total := new(big.Float).SetPrec(exactBits).SetFloat64(s.high)
	total.Add(total, big.NewFloat(s.low))
	if s.rest != nil {
		total.Add(total, s.rest)
	}
	return total
}

// rounded returns the nearest float, which may be infinite. It moves what it can out of rest.
func (s *exactSum) rounded() float64 {
	if s.rest == nil {
		return s.high + s.low
	}
	total := s.exact()
	high, _ := total.Float64()
	if math.Abs(high) < nearOverflow {
		s.high = high
		s.low, _ = total.Sub(total, big.NewFloat(high)).Float64()
		s.rest = total.Sub(total, big.NewFloat(s.low))
		if s.rest.Sign() == 0 {
			s.rest = nil
		}
	}
	return high
}

func (s *exactSum) save(dst []byte) []byte {
	rest := ""
	if s.rest != nil {
		rest = s.rest.Text('p', 0)
	}
	return block.AppendStringKey(block.AppendIntKey(block.AppendIntKey(dst, floatOrder(s.high)), floatOrder(s.low)), rest)
}

func (s *exactSum) merge(saved string) string {
	high, saved := block.ReadIntKey(saved)
	low, saved := block.ReadIntKey(saved)
	rest, saved := block.ReadStringKey(saved)
	s.add(floatOfOrder(high))
	s.add(floatOfOrder(low))
	if rest != "" {
		if more, ok := new(big.Float).SetPrec(exactBits).SetString(rest); ok {
			s.addBig(more)
		}
	}
	return saved
}

// variance is the four measures of spread, from exact sums of the values and of their squares.
type variance struct {
	groups[moments]
	sample, root bool
}

type moments struct {
	sum, squares exactSum
	n            int64
}

func (m *moments) add(x, sign float64) {
	m.sum.add(sign * x)
	m.squares.addSquare(x, sign)
	m.n += int64(sign)
}

func (v *variance) add(group int32, in *input, row int) { v.states[group].add(in.value.Floats[row], 1) }
func (v *variance) remove(group int32, in *input, row int) {
	v.states[group].add(in.value.Floats[row], -1)
}

func (v *variance) save(dst []byte, group int32) []byte {
	m := &v.states[group]
	return block.AppendIntKey(m.squares.save(m.sum.save(dst)), m.n)
}

func (v *variance) merge(group int32, saved string) string {
	m := &v.states[group]
	return mergeCount(&m.n, m.squares.merge(m.sum.merge(saved)))
}

func (v *variance) result(group int32, out *block.Vector, row int) error {
	m := &v.states[group]
	freedom := m.n
	if v.sample {
		freedom--
	}
	if freedom <= 0 {
		return function.ErrNull
	}
	n, sum, squares := new(big.Float).SetInt64(m.n), m.sum.exact(), m.squares.exact()
	squares.Sub(squares.Mul(squares, n), sum.Mul(sum, sum))
	spread := new(big.Float).SetPrec(64).Quo(squares, n.Mul(n, new(big.Float).SetInt64(freedom)))
	const leastNormal = 0x1p-1022
	value, _ := spread.Float64()
	switch {
	case v.root && (math.IsInf(value, 0) || value < leastNormal): // a variance may be out of range while its root is not
		value, _ = spread.Sqrt(spread).Float64()
	case v.root:
		value = math.Sqrt(value)
	}
	return setFinite(out, row, value)
}
