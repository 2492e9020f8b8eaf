package format

import (
	"encoding/binary"
	"fmt"
	"slices"
	"strings"

	"github.com/beamcql/beamcql/internal/data/block"
	"github.com/beamcql/beamcql/internal/data/text"
	"github.com/beamcql/beamcql/internal/data/types"
)

// joiner is the recordEncoder of delimitedFormat.
type joiner struct {
	dialect  *dialect
	schema   types.Schema
	printers []func(dst []byte, v *block.Vector, row int) []byte
	harmless []bool // by column: no value needs quoting
	null     string
	scratch  []byte

	guardedCells int64
}

func (delimitedFormat) newEncoder(_ Config, d *dialect, schema types.Schema) (recordEncoder, error) {
	w := &joiner{dialect: d, schema: schema}
	for _, column := range schema {
		w.printers = append(w.printers, text.Printer(column.Type, d.style))
		alphabet := alphabetOf(column.Type.Kind, d.style)
		w.harmless = append(w.harmless, alphabet != "" && len(d.nulls) == 0 && !strings.ContainsAny(d.separator, alphabet))
	}
	if len(d.nulls) > 0 {
		w.null = d.nulls[0]
	}
	if fault := w.fault(w.null, false); fault != "" {
		return nil, fmt.Errorf("null = %s cannot be written, since it %s", excerpt(w.null), fault)
	}
	if !d.charset.holds(d.separator + w.null) {
		return nil, fmt.Errorf("the separator or the spelling of NULL cannot be written in %s", d.charset.name)
	}
	return w, nil
}

// alphabetOf returns the characters in which a kind's values are written, or "" if that is not known.
func alphabetOf(kind types.Kind, style text.Style) string {
	const digits = "-0123456789"
	switch {
	case kind.IsInteger():
		return digits
	case kind.IsNumeric() && !style.DecimalComma:
		return digits + ".+eE"
	case kind == types.Timestamp && style.Timestamp == nil:
		return digits + ".+: "
	}
	return ""
}

func (w *joiner) appendHeader(dst []byte) []byte {
	if w.dialect.header != HeaderPresent {
		return dst
	}
	for i, column := range w.schema {
		if i > 0 {
			dst = append(dst, w.dialect.separator...)
		}
		start := len(dst)
		dst = append(dst, column.Name...)
		if w.dialect.guard.covers(column.Name) {
			dst = w.quote(slices.Insert(dst, start, '\''), start)
		} else if w.fault(column.Name, false) != "" {
			dst = w.quote(dst, start)
		}
	}
	return append(dst, '\n')
}

// appendRecord writes the empty string as the empty field for SimpleSerDe, which has no other way. That reads as NULL.
func (w *joiner) appendRecord(dst []byte, columns []*block.Vector, row int) ([]byte, error) {
	separator := w.dialect.separator
	for i, v := range columns {
		if i > 0 && len(separator) == 1 {
			dst = append(dst, separator[0])
		} else if i > 0 {
			dst = append(dst, separator...)
		}
		if v.IsNull(row) {
			dst = append(dst, w.null...)
			continue
		}
		start := len(dst)
		switch kind := w.schema[i].Type.Kind; { // the commonest first, without a printer's call
		case kind.IsInteger():
			dst = text.AppendInt(dst, v.Ints[row])
		case kind != types.String:
			dst = w.printers[i](dst, v, row)
		default:
			s := v.Strings[row]
			dst = append(dst, s...)
			if s != "" && len(w.dialect.nulls) == 0 && !mayBeGuarded[s[0]] && !isPadded(s) && isPlain(s, separator[0]) {
				continue
			}
		}
		if w.harmless[i] {
			continue
		}
		value := view(dst[start:])
		guarded := w.dialect.guard.covers(value) && !w.schema[i].Type.Kind.IsNumeric()
		if guarded {
			dst = slices.Insert(dst, start, '\'')
			value = view(dst[start:])
			w.guardedCells++
		}
		fault := w.fault(value, i == len(columns)-1)
		if value != "" && w.dialect.isNull(value) {
			fault = "is a spelling of NULL"
		}
		if w.dialect.quoting && (guarded || fault != "" || value == "" || isPadded(value)) {
			dst = w.quote(dst, start)
		} else if fault != "" {
			return dst, fmt.Errorf("column %s: %s %s, and %s cannot quote it; use %s",
				w.schema[i].Name, excerpt(value), fault, Simple, CSV)
		}
	}
	return dst, nil
}

// fault says why a text would not read back as one unquoted field, or nothing if it would.
func (w *joiner) fault(value string, last bool) string {
	switch separator := w.dialect.separator; {
	case isPlain(value, separator[0]):
	case strings.Contains(value, separator):
		return "holds the separator"
	case strings.IndexByte(value, '\n') >= 0 || strings.IndexByte(value, '\r') >= 0:
		return "holds a line break"
	case w.dialect.quoting && strings.IndexByte(value, '"') >= 0:
		return "holds a quote"
	case strings.HasPrefix(value, byteOrderMark):
		return "starts with a byte order mark"
	case !last && runsInto(value, separator):
		return "runs into the separator"
	}
	return ""
}

// isPlain is true of most texts that need no closer look: they hold no separator, quote, line break or byte order mark.
func isPlain(value string, separator byte) bool {
	const ones, tops = 0x0101010101010101, 0x8080808080808080
	if len(value) < 8 {
		for i := range len(value) {
			if c := value[i]; c <= '\r' || c == '"' || c == separator || c == byteOrderMark[0] {
				return false
			}
		}
		return true
	}
	// A subtraction borrows the top bit of a byte that is less than what it takes away.
	var found uint64
	for i := 0; i < len(value); i += 8 {
		w := binary.LittleEndian.Uint64([]byte(value[min(i, len(value)-8):][:8]))
		quotes, separators := w^'"'*ones, w^uint64(separator)*ones
		found |= (w-('\r'+1)*ones)&^w | (quotes-ones)&^quotes | (separators-ones)&^separators
	}
	return found&tops == 0 && value[0] != byteOrderMark[0]
}

// runsInto reports whether a separator written after the value would be found too early, as || is after a|.
func runsInto(value, separator string) bool {
	for n := 1; n < len(separator); n++ {
		if strings.HasSuffix(value, separator[:n]) && strings.HasPrefix(separator, separator[n:]) {
			return true
		}
	}
	return false
}

// quote puts dst[start:] in quotes.
func (w *joiner) quote(dst []byte, start int) []byte {
	w.scratch = append(w.scratch[:0], dst[start:]...)
	dst = append(dst[:start], '"')
	for rest := view(w.scratch); ; {
		before, after, found := strings.Cut(rest, `"`)
		dst = append(append(dst, before...), '"')
		if !found {
			return dst
		}
		dst, rest = append(dst, '"'), after
	}
}
