package csv

import (
	"encoding/binary"
	"math/bits"
	"strings"
	"unicode/utf8"

	"github.com/beamcql/beamcql/internal/data/text"
	"github.com/beamcql/beamcql/internal/data/types"
	"github.com/beamcql/beamcql/internal/format"
)

// This file is the fast path. Most lines are regular: they have no quote, the right number of fields, and values that
// parse. A run of such lines is decoded one column at a time. The first line that is not regular ends the run, and
// decoder.Decode deals with it.

// maxRunBytes keeps a run and its delimiters in the processor's first cache.
const maxRunBytes = 16 << 10

// lineRun is some whole lines that have the same number of fields.
type lineRun struct {
	text  string
	width int
	// delimiters holds -1, and then the index of each separator and LF. So field f of line i lies between the
	// delimiters i*width+f and i*width+f+1.
	delimiters []int32
	cr         int // 1 if the lines end with CRLF
	// lookahead is how many bytes the next run may have. It shrinks after an irregular line, so that little work is
	// wasted.
	lookahead int
}

func (r *decoder) DecodeLines(s *format.Scanner, row, most int, end int64) (lines int) {
	t := &r.run
	if separator := r.fields.separator; len(separator) > 1 || separator[0] >= utf8.RuneSelf || r.fields.padded ||
		r.fields.marks.escape != 0 || r.layout.width < 2 || s.Line <= r.layout.strayHeader {
		return 0
	}
	firstEnd, quote := s.LineEnd(s.Pos), s.NextQuote(s.Pos)
	if quote <= firstEnd || firstEnd-s.Pos > maxRunBytes {
		return 0
	}
	limit := min(quote, max(firstEnd+2, s.Pos+int(min(int64(t.lookahead), end-s.Offset()))))
	t.text = s.Text[s.Pos:limit]
	t.width = r.layout.width
	t.cr = 0
	if s.Text[firstEnd] == '\r' {
		t.cr = 1
	} else {
		t.text = t.text[:min(limit, s.NextCR())-s.Pos]
	}
	delimiters := t.findDelimiters(s.Bytes[s.Pos:], r.fields.separator[0])
	found := min(delimiters/t.width, most)
	lines = r.vectors.decodeRun(t, r.regularLines(found), row)
	size := t.start(lines)
	t.lookahead = min(2*size, maxRunBytes)
	if lines == found && lines > 0 {
		t.lookahead = min(2*len(t.text), maxRunBytes)
	}
	s.Pos, s.Line = s.Pos+size, s.Line+int64(lines)
	return lines
}

// findDelimiters fills in delimiters, and returns how many it found. padded is the text followed by at least
// format.Overread bytes.
func (t *lineRun) findDelimiters(padded []byte, separator byte) (count int) {
	const ones, low7, gather = 0x0101010101010101, 0x7f7f7f7f7f7f7f7f, 0x0002040810204081
	separators := uint64(separator) * ones
	eight := func(b []byte) uint64 { // a bit for each byte, set at a separator or LF
		w := binary.LittleEndian.Uint64(b)
		low := w & low7
		return ^((low^separators+low7)&(low^'\n'*ones+low7) | w | low7) * gather >> 56
	}
	if t.delimiters == nil {
		t.delimiters = make([]int32, maxRunBytes+2*format.Overread)
		t.delimiters[0] = -1
	}
	delimiters := t.delimiters[1:]
	for base := 0; base < len(t.text); base += format.Overread {
		b := (*[format.Overread]byte)(padded[base:])
		mask := eight(b[0:]) | eight(b[8:])<<8 | eight(b[16:])<<16 | eight(b[24:])<<24 |
			eight(b[32:])<<32 | eight(b[40:])<<40 | eight(b[48:])<<48 | eight(b[56:])<<56
		if left := len(t.text) - base; left < format.Overread {
			mask &= 1<<left - 1
		}
		// Always write four, even past the last one: a branch for each would often be mispredicted.
		at := count
		for count += bits.OnesCount64(mask); mask != 0; at += 4 {
			four := (*[4]int32)(delimiters[at:])
			four[0], mask = int32(base+bits.TrailingZeros64(mask)), mask&(mask-1)
			four[1], mask = int32(base+bits.TrailingZeros64(mask)), mask&(mask-1)
			four[2], mask = int32(base+bits.TrailingZeros64(mask)), mask&(mask-1)
			four[3], mask = int32(base+bits.TrailingZeros64(mask)), mask&(mask-1)
		}
	}
	return count
}

// start returns where a line starts.
func (t *lineRun) start(line int) int { return int(t.delimiters[line*t.width]) + 1 }

// regularLines returns how many lines at the start of the run have its width and its line end, and are no blank line,
// total or comment.
func (r *decoder) regularLines(most int) (lines int) {
	t := &r.run
	for start := 0; lines < most; lines++ {
		end := t.start(lines+1) - 1
		if t.text[end] != '\n' || t.cr == 1 && t.text[end-1] != '\r' {
			break
		}
		line := t.text[start : end-t.cr]
		if line == "" {
			break
		}
		startsWithDigit := line[0]-'0' <= 9
		if !startsWithDigit && (onlyHolds(line, r.layout.blanks) || r.fields.isTotal(line) || r.fields.isComment(line)) {
			break
		}
		start = end + 1
	}
	// Two short lines can pass for one if their fields add up. Counting the line ends finds that.
	for ; lines > 0; lines /= 2 {
		all := t.text[:t.start(lines)]
		if strings.Count(all, "\n") == lines && (t.cr == 0 || strings.Count(all, "\r") == lines) {
			break
		}
	}
	return lines
}

// decodeRun decodes the first lines of a run into the rows from row on. It returns how many came before the first line
// with a value that does not parse.
func (d *vectorBuilder) decodeRun(t *lineRun, lines, row int) (filled int) {
	d.valid = d.strings > 0 && d.Charset.IsValid(t.text[:t.start(lines)])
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

func (d *vectorBuilder) decodeColumn(c *column, t *lineRun, lines, row int) (filled int) {
	all, delimiters, width, cr := t.text, t.delimiters[c.field:], t.width, int32(0)
	if c.field == width-1 {
		cr = int32(t.cr)
	}
	var integers []int64
	if c.Type.Kind.IsInteger() && !d.integerNull {
		integers = c.vector.Ints[row:]
	}
	long, plainText := c.Type.Kind == types.Long, c.parse == nil && d.valid && len(d.Nulls) == 0
	for line := range lines {
		raw := all[delimiters[line*width]+1 : delimiters[line*width+1]-cr]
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
