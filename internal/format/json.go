package format

import (
	"fmt"
	"slices"
	"strings"

	"github.com/beamcql/beamcql/internal/data/block"
	"github.com/beamcql/beamcql/internal/data/types"
)

// jsonFormat builds JsonSerDe, whose records are objects.
type jsonFormat struct{}

func (jsonFormat) check(c Config) error { return CheckRoot(c.Root) }

// CheckRoot says why a text is no dotted path, if it is not. The empty one stands for the whole file.
func CheckRoot(root string) error {
	if path := rootPath(root); slices.Contains(path, "") || len(path) >= MaxJSONDepth {
		return fmt.Errorf("root %s is not names with a dot between them, such as data.items", excerpt(root))
	}
	return nil
}

func rootPath(root string) []string {
	if root == "" {
		return nil
	}
	return strings.Split(root, ".")
}

func (jsonFormat) newDecoder(c Config, d *dialect, declared types.Schema, used []int) (recordDecoder, error) {
	r := &jsonDecoder{keyedCells: keyedCells{cells: newCells(d, declared, used), fields: newKeyedFields(declared)}, root: rootPath(c.Root)}
	for _, column := range r.columns {
		r.values = append(r.values, r.newValue(column.Name, column.Type))
	}
	return r, nil
}

// jsonDecoder checks all of a record and finds its fields in one pass, and then decodes those that are used.
type jsonDecoder struct {
	keyedCells
	root   []string
	values []*jsonValue // by used column
	shape  jsonShape

	builder block.Builder
	cell    block.Cell
	scratch []byte
}

func (r *jsonDecoder) decode(rec record, _ int64, row int) (reason string) {
	s := rec.text
	start := skipSpace(s, 0)
	var end int
	var fault jsonFault
	if byteAt(s, start) == '{' {
		end, fault = r.findFields(r.fields, s, start)
	} else {
		end, fault = skipValue(s, start, 0)
	}
	switch rest := skipSpace(s, end); {
	case fault != wellFormed:
		return fault.describe(s, end)
	case rest < len(s):
		return malformed.describe(s, rest)
	case s[start] != '{':
		return excerpt(s) + " is not a JSON object"
	case r.fields.found() > 0:
	default:
		if path := r.wrappedArray(s[start:end], 0); path != "" {
			return fmt.Sprintf("%s has none of the declared columns; the records seem to be in an array, which root = '%s' reads from a file", excerpt(s), path)
		}
		r.warn("some objects have none of the declared columns, so they are rows of NULLs; check the names, or set root if they wrap the records")
	}
	r.startRow(row)
	for i := range r.columns {
		c := &r.columns[i]
		if !r.fields.has(c.index) {
			r.setNull(c, row)
			continue
		}
		c.seen = true
		reason := r.store(c, r.values[i], r.fields.values[c.index], row)
		if reason != "" && r.dialect.ignoreErrors {
			r.warn(r.values[i].ignoredErrors)
			r.setNull(c, row)
		} else if reason != "" {
			return "column " + c.Name + reason
		}
	}
	return ""
}

// findFields is skipValue for an object, whose values it puts in fields.
func (r *jsonDecoder) findFields(fields *keyedFields, s string, i int) (end int, fault jsonFault) {
	key := fields.start()
	i = skipSpace(s, i+1)
	if byteAt(s, i) == '}' {
		return i + 1, wellFormed
	}
	for {
		if likely := key.next; likely != nil && strings.HasPrefix(s[i:], likely.written) {
			key, end = likely, i+len(likely.written)
		} else {
			end, fault = skipString(s, i)
			if fault == wellFormed {
				key = fields.find(key, s[i:end], unescape(r.dialect.charset.repaired(s[i:end]), &r.scratch))
			} else {
				return end, fault
			}
		}
		i = skipSpace(s, end)
		if byteAt(s, i) != ':' {
			return i, malformed
		}
		i = skipSpace(s, i+1)
		end, fault = skipValue(s, i, 1)
		if fault != wellFormed {
			return end, fault
		}
		fields.set(key, s[i:end])
		i = skipSpace(s, end)
		switch byteAt(s, i) {
		case ',':
			i = skipSpace(s, i+1)
		case '}':
			return i + 1, wellFormed
		default:
			return i, malformed
		}
	}
}

// wrappedArray returns the path, in a well-formed object, of an undeclared array whose first element has more than
// this many of the declared columns, or "".
func (r *jsonDecoder) wrappedArray(object string, than int) string {
	const deepest = 8 // each level passes over its text again
	var search func(object string, depth int) string
	search = func(object string, depth int) string {
		for m := (members{text: object}); ; {
			key, value, ok := m.next()
			if !ok {
				return ""
			}
			name := strings.Clone(unescape(key, &r.scratch))
			switch _, like := r.fields.match(name); {
			case depth == 0 && like != unlike:
			case value[0] == '[' && r.declaredKeys(value[skipSpace(value, 1):]) > than:
				return name
			case value[0] == '{' && depth < deepest:
				if path := search(value, depth+1); path != "" {
					return name + "." + path
				}
			}
		}
	}
	return search(object, 0)
}

// declaredKeys counts the keys that name a column, if s starts with a well-formed object.
func (r *jsonDecoder) declaredKeys(s string) (n int) {
	if s[0] != '{' {
		return 0
	}
	end, _ := skipValue(s, 0, 0)
	for m := (members{text: s[:end]}); ; {
		key, _, ok := m.next()
		if !ok {
			return n
		}
		if _, like := r.fields.match(unescape(key, &r.scratch)); like != unlike {
			n++
		}
	}
}
