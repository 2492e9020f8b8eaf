package agg

import (
	"encoding/binary"
	"math"
	"strings"

	"github.com/beamcql/beamcql/internal/data/block"
	"github.com/beamcql/beamcql/internal/data/decimal"
)

// entry is a row's value in a form that Go can compare and hash.
type entry interface{ int64 | string }

// codec converts between rows and entries.
type codec[T entry] struct {
	of  func(in *input, row int) T // a string may share the row's memory
	put func(e T, out *block.Vector, row int)
}

var (
	intCodec = codec[int64]{
		of:  func(in *input, row int) int64 { return in.value.Ints[row] },
		put: func(e int64, out *block.Vector, row int) { out.Ints[row] = e },
	}
	floatCodec = codec[int64]{
		of:  func(in *input, row int) int64 { return floatOrder(in.value.Floats[row]) },
		put: func(e int64, out *block.Vector, row int) { out.Floats[row] = floatOfOrder(e) },
	}
	stringCodec = codec[string]{
		of:  func(in *input, row int) string { return in.value.Strings[row] },
		put: func(e string, out *block.Vector, row int) { out.Strings[row] = e },
	}
	// decimalCodec orders equal values by their scale.
	decimalCodec = codec[string]{
		of:  func(in *input, row int) string { return string(in.value.AppendValue(make([]byte, 0, 32), row)) },
		put: func(e string, out *block.Vector, row int) { out.ReadValue(row, e) },
	}
	// decimalKeyCodec drops the scale.
	decimalKeyCodec = codec[string]{
		of:  func(in *input, row int) string { return string(in.value.AppendKey(make([]byte, 0, 32), row)) },
		put: func(e string, out *block.Vector, row int) { out.ReadKey(row, e) },
	}
)

// coefficientCodec is for a DECIMAL(p, scale) whose coefficients fit 64 bits.
func coefficientCodec(scale int) codec[int64] {
	return codec[int64]{
		of: func(in *input, row int) int64 {
			coefficient, _ := in.value.Decimals[row].Pad(scale).Coefficient()
			return coefficient
		},
		put: func(e int64, out *block.Vector, row int) { out.Decimals[row] = decimal.New(e, scale) },
	}
}

// floatOrder maps floats to integers of the same order, with -0 as 0, and every NaN as one above all numbers.
func floatOrder(f float64) int64 {
	if math.IsNaN(f) {
		f = math.NaN()
	}
	if f < 0 {
		return -int64(math.Float64bits(-f))
	}
	return int64(math.Float64bits(math.Abs(f)))
}

func floatOfOrder(n int64) float64 {
	if n < 0 {
		return -math.Float64frombits(uint64(-n))
	}
	return math.Float64frombits(uint64(n))
}

// byPlace returns a codec that orders rows by their second argument, if there is one, and then by their position in
// the stream. An entry holds the sort key, then the value, then the offset at which the value starts.
func byPlace(descending bool) codec[string] {
	var buffer []byte
	return codec[string]{
		of: func(in *input, row int) string {
			buffer = buffer[:0]
			if in.by != nil {
				buffer = in.by.AppendKey(buffer, row)
				if descending {
					block.Invert(buffer)
				}
			}
			buffer = in.rows.Place(row).AppendKey(buffer)
			offset := len(buffer)
			buffer = binary.BigEndian.AppendUint32(in.value.AppendValue(buffer, row), uint32(offset))
			return string(buffer)
		},
		put: func(e string, out *block.Vector, row int) {
			out.ReadValue(row, e[binary.BigEndian.Uint32([]byte(e[len(e)-4:])):])
		},
	}
}

// own returns a copy of an entry that shares no memory with a block, and so can be kept.
func own[T entry](e T) T {
	if s, ok := any(&e).(*string); ok {
		*s = strings.Clone(*s)
	}
	return e
}

func saveEntry[T entry](dst []byte, e T) []byte {
	switch e := any(e).(type) {
	case int64:
		dst = block.AppendIntKey(dst, e)
	case string:
		dst = append(block.AppendIntKey(dst, int64(len(e))), e...)
	}
	return dst
}

func readEntry[T entry](saved string) (e T, rest string) {
	n, rest := block.ReadIntKey(saved)
	switch e := any(&e).(type) {
	case *int64:
		*e = n
	case *string:
		*e, rest = rest[:n], rest[n:]
	}
	return e, rest
}

// readEntries reads a count and then that many entries.
func readEntries[T entry](saved string, each func(e T)) (rest string) {
	n, rest := block.ReadIntKey(saved)
	for range n {
		var e T
		e, rest = readEntry[T](rest)
		each(e)
	}
	return rest
}
