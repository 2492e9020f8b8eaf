package block

import (
	"cmp"
	"strings"
)

// Place is where a row stands in its stream's total order. No two rows of a stream share one,
// and it never depends on how the job was split.
type Place struct {
	Time     int64  // epoch milliseconds
	Origin   int64  // see Origin
	Position int64  // within the origin: the line of a file
	Tail     string // byte-comparable; tells apart the results of one row or batch
}

// Phase orders what happens within one millisecond.
type Phase int64

// The phases, in order.
const (
	Expiry  Phase = iota // rows leave a sliding window on row time
	Arrival              // input rows
	Release              // batches on row time, and sessions
	Flush                // what the end of the input releases
)

// Origin packs a phase, the ID of the operator at which the place began, and for an input the number of its file.
func Origin(phase Phase, operator, split int) int64 {
	return int64(phase)<<56 | int64(operator)<<32 | int64(split)
}

// Source unpacks the place's Origin.
func (p Place) Source() (phase Phase, operator, split int) {
	return Phase(p.Origin >> 56), int(p.Origin >> 32 & (1<<24 - 1)), int(p.Origin & (1<<32 - 1))
}

// Compare orders places.
func (p Place) Compare(q Place) int {
	switch {
	case p.Time != q.Time:
		return cmp.Compare(p.Time, q.Time)
	case p.Origin != q.Origin:
		return cmp.Compare(p.Origin, q.Origin)
	case p.Position != q.Position:
		return cmp.Compare(p.Position, q.Position)
	}
	return strings.Compare(p.Tail, q.Tail)
}

// AppendKey appends bytes that compare as the places do. No place's bytes are a prefix of another's.
func (p Place) AppendKey(dst []byte) []byte {
	return AppendStringKey(AppendIntKey(AppendIntKey(AppendIntKey(dst, p.Time), p.Origin), p.Position), p.Tail)
}

// Place returns a row's place.
func (b *Block) Place(row int) Place {
	p := Place{Time: b.Time[row], Origin: b.Origin[row], Position: b.Position[row]}
	if b.Tail != nil {
		p.Tail = b.Tail[row]
	}
	return p
}

// SetPlace sets a row's place in a block that is still being built.
func (b *Block) SetPlace(row int, p Place) {
	b.Time[row], b.Origin[row], b.Position[row] = p.Time, p.Origin, p.Position
	if b.Tail == nil && p.Tail != "" {
		b.Tail = make([]string, b.Len())
	}
	if b.Tail != nil {
		b.Tail[row] = p.Tail
	}
}

// ExtendTails returns b with an operator's ID, and then what suffix appends, added to each row's tail. IDs ascend
// through the script, so the results of one row keep the order of their statements.
func (b *Block) ExtendTails(operator int, suffix func(dst []byte, row int) []byte) *Block {
	var tails Texts
	for row := range b.Len() {
		if b.Tail != nil {
			tails.Bytes = append(tails.Bytes, b.Tail[row]...)
		}
		tails.Bytes = suffix(AppendIntKey(tails.Bytes, int64(operator)), row)
		tails.Cut()
	}
	extended := *b
	extended.Tail = tails.Strings()
	return &extended
}
