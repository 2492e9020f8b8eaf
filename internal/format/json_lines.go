package format

import (
	"encoding/binary"
	"math/bits"
	"slices"
	"strings"

	"github.com/beamcql/beamcql/internal/data/text"
	"github.com/beamcql/beamcql/internal/data/types"
)

// The lines of a JSON file are mostly written by one program, and differ only in their values. Lines that have the shape
// of an earlier one are decoded a column at a time. The first that has not is left to jsonDecoder.decode, which has the last word.

// jsonShape is a line without its values.
type jsonShape struct {
	around   []literal // before each value, and then up to and including the line end
	memberOf []int     // by used column: which value is its, or missing

	// values holds where each value of the lines in hand starts and ends.
	values []span
	starts []int // of those lines, and of the next
	// reach is how many lines to try next, less one. It shrinks after an irregular line, so that little work is done twice.
	reach, misses int
}

// literal is a text, and its first two words with their masks.
type literal struct {
	text         string
	words, masks [2]uint64
}

func newLiteral(s string) literal {
	l := literal{text: strings.Clone(s)}
	for i := range min(len(s), 16) {
		l.words[i/8] |= uint64(s[i]) << (i % 8 * 8)
		l.masks[i/8] |= 0xff << (i % 8 * 8)
	}
	return l
}

// learn takes the shape of the line at the scanner, if that is a whole object with a declared column.
func (r *jsonDecoder) learn(s *scanner) {
	end := s.lineEnd(s.pos)
	line, lineEnd := s.text[s.pos:end], s.text[end:min(end+2, len(s.text))]
	if strings.HasPrefix(lineEnd, "\n") {
		lineEnd = "\n"
	} else if lineEnd != "\r\n" {
		return
	}
	i := skipSpace(line, 0)
	if after, fault := skipValue(line, i, 0); fault != wellFormed || line[i] != '{' || skipSpace(line, after) < len(line) {
		return
	}
	var around []literal
	memberOf, best := slices.Repeat([]int{missing}, len(r.fields.values)), make([]likeness, len(r.fields.values))
	valueEnd := 0
	for ; line[i] != '}' && line[skipSpace(line, i+1)] == '"'; i = skipSpace(line, valueEnd) {
		key := skipSpace(line, i+1)
		keyEnd, _ := skipString(line, key)
		if column, l := r.fields.match(unescape(r.dialect.charset.repaired(line[key:keyEnd]), &r.scratch)); l != unlike && l >= best[column] {
			memberOf[column], best[column] = len(around), l
		}
		value := skipSpace(line, skipSpace(line, keyEnd)+1)
		around = append(around, newLiteral(line[valueEnd:value]))
		valueEnd, _ = skipValue(line, value, 1)
	}
	if !slices.ContainsFunc(best, func(l likeness) bool { return l != unlike }) {
		return
	}
	r.shape.around = append(around, newLiteral(line[valueEnd:]+lineEnd))
	r.shape.memberOf = nil
	for _, c := range r.columns {
		r.shape.memberOf = append(r.shape.memberOf, memberOf[c.index])
	}
}

// match notes the values of the line that starts at i, and returns where the next starts, or -1 if it has another shape.
func (shape *jsonShape) match(s *scanner, i int, values []span) int {
	all, padded := s.text, s.bytes
	for member := 0; ; member++ {
		l, b := &shape.around[member], (*[16]byte)(padded[i:])
		if (binary.LittleEndian.Uint64(b[:])&l.masks[0]^l.words[0])|(binary.LittleEndian.Uint64(b[8:])&l.masks[1]^l.words[1]) != 0 ||
			i+len(l.text) > len(all) || len(l.text) > 16 && all[i:i+len(l.text)] != l.text {
			return -1
		}
		i += len(l.text)
		if member == len(values) {
			return i
		}
		start, simple := i, false
		switch c := padded[i]; {
		case c == '"':
			i = plainEnd(all, i+1) + 1
			simple = i < len(all) && all[i-1] == '"'
		case c-'1' < 9:
			for digits := 8; digits == 8 && i < len(all); i += digits {
				const ones = 0x0101010101010101
				w := binary.LittleEndian.Uint64(padded[i:]) ^ '0'*ones
				digits = bits.TrailingZeros64((w|(w+6*ones))&(0xf0*ones)) / 8
			}
			simple = i < len(all) && all[i] != '.' && all[i]|0x20 != 'e'
		}
		if !simple {
			var fault jsonFault
			i, fault = skipValue(all, start, 1)
			if fault != wellFormed || closer(all[start]) == all[i-1] && strings.ContainsAny(all[start:i], "\r\n") {
				return -1
			}
		}
		values[member] = span{int32(start), int32(i)}
	}
}

func (r *jsonDecoder) decodeRegular(s *scanner, row, most int, end int64) (lines int) {
	const longestReach, patience = 127, 16
	shape := &r.shape
	if shape.misses%patience == 0 && (shape.around == nil || shape.misses > 0) {
		r.learn(s)
	}
	shape.misses++
	if shape.around == nil {
		return 0
	}
	width, most := len(shape.around)-1, min(most, shape.reach+1)
	shape.values = slices.Grow(shape.values[:0], most*width)[:most*width]
	shape.starts = append(shape.starts[:0], s.pos)
	for at := s.pos; lines < most && s.base+int64(at) < end && at-s.pos < longestStretch; lines++ {
		next := shape.match(s, at, shape.values[lines*width:][:width])
		if next < 0 || next-at > MaxRecordBytes {
			break
		}
		at, shape.starts = next, append(shape.starts, next)
	}
	intact := r.dialect.charset.intact(s.text[s.pos:shape.starts[lines]])
	for i := 0; i < len(r.columns) && lines > 0; i++ {
		lines = r.decodeColumn(i, s.text, intact, lines, row)
	}
	shape.reach = min(2*lines, longestReach)
	if lines > 0 {
		shape.misses = 0
	}
	s.pos, s.line = shape.starts[lines], s.line+int64(lines)
	return lines
}

// decodeColumn fills rows from this one on, and returns how many it had filled when a value did not decode.
func (r *jsonDecoder) decodeColumn(index int, all string, intact bool, lines, row int) (filled int) {
	c, member, width := &r.columns[index], r.shape.memberOf[index], len(r.shape.around)-1
	if member == missing {
		for line := range lines {
			r.setNull(c, row+line)
		}
		return lines
	}
	c.seen = true
	if c.vector.Nulls != nil {
		clear(c.vector.Nulls[row : row+lines])
	}
	integer, long := c.Type.Kind.IsInteger(), c.Type.Kind == types.Long
	plainText := c.Type.Kind == types.String && intact && len(r.dialect.nulls) == 0
	for line := range lines {
		at := r.shape.values[line*width+member]
		value := all[at.start:at.end]
		if integer {
			if n, ok := text.ParseInt(value); ok && (long || n == int64(int32(n))) {
				c.vector.Ints[row+line] = n
				continue
			}
		} else if plainText && value[0] == '"' {
			r.setString(c, row+line, unescape(value, &r.scratch))
			continue
		}
		if r.store(c, r.values[index], value, row+line) != "" {
			return line
		}
	}
	return lines
}
