package precise

import "math"

// pair is a number of about 106 bits: hi, the nearest float, plus lo.
type pair struct{ hi, lo float64 }

// sum returns a + b exactly.
func sum(a, b float64) pair {
	hi := a + b
	fromB := hi - a
	return pair{hi, (a - (hi - fromB)) + (b - fromB)}
}

// product returns a × b exactly.
func product(a, b float64) pair {
	hi := float64(a * b) // the conversion keeps the compiler from fusing this with the next operation
	return pair{hi, math.FMA(a, b, -hi)}
}

func (p pair) neg() pair { return pair{-p.hi, -p.lo} }

func (p pair) add(q pair) pair {
	s := sum(p.hi, q.hi)
	return sum(s.hi, s.lo+p.lo+q.lo)
}

func (p pair) mul(q pair) pair {
	m := product(p.hi, q.hi)
	return sum(m.hi, m.lo+p.hi*q.lo+p.lo*q.hi)
}

func (p pair) div(q pair) pair {
	first := p.hi / q.hi
	return sum(first, p.add(q.mul(pair{hi: -first})).hi/q.hi)
}

func (p pair) sqrt() pair {
	root := math.Sqrt(p.hi)
	return sum(root, p.add(product(root, -root)).hi/(2*root))
}
