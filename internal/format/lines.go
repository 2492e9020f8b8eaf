package format

import (
	"encoding/binary"
	"math/bits"
	"strings"
	"unicode/utf8"

	"github.com/beamcql/beamcql/internal/data/text"
	"github.com/beamcql/beamcql/internal/data/types"
)

// Most lines of most files are regular: they have no quote, the right number of fields, and values that decode.
// A stretch of those is decoded a column at a time. The first line that is not is left to delimited.decode, which has the last word.

// longestStretch keeps a stretch and its marks in the processor's first cache.
const longestStretch = 16 << 10

// stretch is some whole lines that have the same number of fields.
type stretch struct {
	text  string
	width int
	// marks holds -1 and then the position of each separator and LF, so field f of line i lies between marks i*width+f and the next.
	marks []int32
	cr    int // 1 if the lines end with CRLF
	// reach is how many bytes to try next. It shrinks after an irregular line, so that little work is done twice.
	reach int
}

func (r *delimited) decodeRegular(s *scanner, row, most int, end int64) (lines int) {
	t := &r.stretch
	if separator := r.fields.separator; len(separator) > 1 || separator[0] >= utf8.RuneSelf || r.fields.padded ||
		r.layout.width < 2 || s.line <= r.layout.strayHeader {
		return 0
	}
	firstEnd, quote := s.lineEnd(s.pos), s.nextQuote(s.pos)
	if quote <= firstEnd || firstEnd-s.pos > longestStretch {
		return 0
	}
	limit := min(quote, max(firstEnd+2, s.pos+int(min(int64(t.reach), end-s.offset()))))
	t.text = s.text[s.pos:limit]
	t.width = r.layout.width
	t.cr = 0
	if s.text[firstEnd] == '\r' {
		t.cr = 1
	} else {
		t.text = t.text[:min(limit, s.cr)-s.pos]
	}
	marks := t.mark(s.bytes[s.pos:], r.fields.separator[0])
	found := min(marks/t.width, most)
	lines = r.decoder.decodeStretch(t, r.regularLines(found), row)
	size := t.start(lines)
	t.reach = min(2*size, longestStretch)
	if lines == found && lines > 0 {
		t.reach = min(2*len(t.text), longestStretch)
	}
	s.pos, s.line = s.pos+size, s.line+int64(lines)
	return lines
}

// mark fills in the marks, and returns how many it found. padded is the text and at least a stride of other bytes.
func (t *stretch) mark(padded []byte, separator byte) (count int) {
	const ones, low7, gather = 0x0101010101010101, 0x7f7f7f7f7f7f7f7f, 0x0002040810204081
	separators := uint64(separator) * ones
	eight := func(b []byte) uint64 { // a bit for each byte, set at a separator or LF
		w := binary.LittleEndian.Uint64(b)
		low := w & low7
		return ^((low^separators+low7)&(low^'\n'*ones+low7) | w | low7) * gather >> 56
	}
	if t.marks == nil {
		t.marks = make([]int32, longestStretch+2*stride)
		t.marks[0] = -1
	}
	marks := t.marks[1:]
	for base := 0; base < len(t.text); base += stride {
		b := (*[stride]byte)(padded[base:])
		mask := eight(b[0:]) | eight(b[8:])<<8 | eight(b[16:])<<16 | eight(b[24:])<<24 |
			eight(b[32:])<<32 | eight(b[40:])<<40 | eight(b[48:])<<48 | eight(b[56:])<<56
		if left := len(t.text) - base; left < stride {
			mask &= 1<<left - 1
		}
		// Four are written whether or not there are so many, since a branch for each would often be mispredicted.
		at := count
		for count += bits.OnesCount64(mask); mask != 0; at += 4 {
			four := (*[4]int32)(marks[at:])
			four[0], mask = int32(base+bits.TrailingZeros64(mask)), mask&(mask-1)
			four[1], mask = int32(base+bits.TrailingZeros64(mask)), mask&(mask-1)
			four[2], mask = int32(base+bits.TrailingZeros64(mask)), mask&(mask-1)
			four[3], mask = int32(base+bits.TrailingZeros64(mask)), mask&(mask-1)
		}
	}
	return count
}

// start returns where a line starts.
func (t *stretch) start(line int) int { return int(t.marks[line*t.width]) + 1 }

// regularLines returns how many of the first lines of the stretch have its width and its line end, and are neither blank nor totals.
func (r *delimited) regularLines(most int) (lines int) {
	t := &r.stretch
	for start := 0; lines < most; lines++ {
		end := t.start(lines+1) - 1
		if t.text[end] != '\n' || t.cr == 1 && t.text[end-1] != '\r' {
			break
		}
		if line := t.text[start : end-t.cr]; line == "" || line[0]-'0' > 9 && (onlyHolds(line, r.layout.blanks) || r.fields.isTotal(line)) {
			break
		}
		start = end + 1
	}
	// A line end among the separators means two short lines whose fields add up.
	for ; lines > 0; lines /= 2 {
		if all := t.text[:t.start(lines)]; strings.Count(all, "\n") == lines && (t.cr == 0 || strings.Count(all, "\r") == lines) {
			break
		}
	}
	return lines
}

// decodeStretch fills rows from this one on with so many lines, and returns how many it had filled when one did not decode.
func (d *decoder) decodeStretch(t *stretch, lines, row int) (filled int) {
	d.intact = d.strings > 0 && d.charset.intact(t.text[:t.start(lines)])
	filled = lines
	for i := range d.columns {
		if c := &d.columns[i]; c.field != missing {
			filled = d.decodeColumn(c, t, filled, row)
		}
	}
	for _, c := range d.columns {
		if c.vector.Nulls != nil {
			clear(c.vector.Nulls[row+filled : row+lines])
		}
	}
	return filled
}

func (d *decoder) decodeColumn(c *column, t *stretch, lines, row int) (filled int) {
	all, marks, width, cr := t.text, t.marks[c.field:], t.width, int32(0)
	if c.field == width-1 {
		cr = int32(t.cr)
	}
	var integers []int64
	if c.Type.Kind.IsInteger() && !d.integerNull {
		integers = c.vector.Ints[row:]
	}
	long, plainText := c.Type.Kind == types.Long, c.parse == nil && d.intact && len(d.nulls) == 0
	for line := range lines {
		raw := all[marks[line*width]+1 : marks[line*width+1]-cr]
		if integers != nil {
			if n, ok := text.ParseInt(raw); ok && (long || n == int64(int32(n))) {
				integers[line] = n
				continue
			}
		} else if plainText && raw != "" && raw[0] != '\'' {
			c.spans[row+line] = span{int32(len(d.arena)), int32(len(d.arena) + len(raw))}
			d.arena = append(d.arena, raw...)
			continue
		}
		if !d.decodeField(c, raw, false, row+line) {
			return line
		}
	}
	return lines
}
