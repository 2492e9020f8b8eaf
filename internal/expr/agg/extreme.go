package agg

import (
	"github.com/beamcql/beamcql/internal/data/block"
	"github.com/beamcql/beamcql/internal/data/queue"
	"github.com/beamcql/beamcql/internal/expr/function"
)

// newExtremeValue returns min or max.
func newExtremeValue(s spec, largest bool) accumulator {
	switch block.ClassOf(s.operand.Kind) {
	case block.Ints:
		return newExtreme(s, intCodec, largest)
	case block.Floats:
		return newExtreme(s, floatCodec, largest)
	case block.Strings:
		return newExtreme(s, stringCodec, largest)
	}
	if p := s.operand.Precision; 0 < p && p <= 18 {
		return newExtreme(s, coefficientCodec(s.operand.Scale), largest)
	}
	return newExtreme(s, decimalCodec, largest)
}

// newExtreme returns an accumulator of the smallest or largest entry. It picks the one that needs the least memory,
// given how rows leave.
func newExtreme[T entry](s spec, c codec[T], largest bool) accumulator {
	switch s.leaving {
	case Never:
		return &champion[T]{ranking: ranking[T]{c, largest}}
	case InOrder:
		return &contenders[T]{ranking: ranking[T]{c, largest}}
	}
	return &sorted[T]{codec: c, finish: func(entries *sortedList[T], out *block.Vector, row int) error {
		if largest {
			c.put(entries.last(), out, row)
		} else {
			c.put(entries.at(0), out, row)
		}
		return nil
	}}
}

type ranking[T entry] struct {
	codec[T]
	largest bool
}

func (r *ranking[T]) beats(a, b T) bool {
	if r.largest {
		return a > b
	}
	return a < b
}

// champion keeps only the best entry so far, which is enough when rows never leave.
type champion[T entry] struct {
	groups[best[T]]
	ranking[T]
}

type best[T entry] struct {
	entry T
	found bool
}

func (c *champion[T]) offer(group int32, e T) {
	if b := &c.states[group]; !b.found || c.beats(e, b.entry) {
		b.entry, b.found = own(e), true
	}
}

func (c *champion[T]) add(group int32, in *input, row int) { c.offer(group, c.of(in, row)) }

func (c *champion[T]) save(dst []byte, group int32) []byte {
	if b := c.states[group]; b.found {
		return saveEntry(block.AppendIntKey(dst, 1), b.entry)
	}
	return block.AppendIntKey(dst, 0)
}

func (c *champion[T]) merge(group int32, saved string) string {
	return readEntries(saved, func(e T) { c.offer(group, e) })
}

func (c *champion[T]) result(group int32, out *block.Vector, row int) error {
	if !c.states[group].found {
		return function.ErrNull
	}
	c.put(c.states[group].entry, out, row)
	return nil
}

// contenders is a monotonic queue, for rows that leave in order. It keeps, oldest first, the entries that no later one
// beats, so the first is the best. Each entry is added and dropped once, so a row costs O(1) whatever the window's
// size.
type contenders[T entry] struct {
	groups[queue.Queue[T]]
	ranking[T]
}

func (c *contenders[T]) add(group int32, in *input, row int) {
	q, e := &c.states[group], c.of(in, row)
	for q.Len() > 0 && c.beats(e, q.At(q.Len()-1)) {
		q.PopBack()
	}
	q.Push(own(e))
}

func (c *contenders[T]) remove(group int32, in *input, row int) {
	if q := &c.states[group]; q.At(0) == c.of(in, row) {
		q.Pop()
	}
}

func (c *contenders[T]) result(group int32, out *block.Vector, row int) error {
	if c.states[group].Len() == 0 {
		return function.ErrNull
	}
	c.put(c.states[group].At(0), out, row)
	return nil
}
