package format

import (
	"fmt"
	"reflect"
	"unicode/utf8"

	"github.com/beamcql/beamcql/internal/data/block"
	"github.com/beamcql/beamcql/internal/data/gotype"
	"github.com/beamcql/beamcql/internal/data/text"
	"github.com/beamcql/beamcql/internal/data/types"
)

// storeTexts returns a function that fills a row from a map[string]string. A column without a key is NULL, and so is a
// blank text unless the column is a STRING.
func storeTexts(columns types.Schema, style text.Style) gotype.Encoder {
	parsers, names := make([]func(string, *block.Vector, int) bool, len(columns)), make([]string, len(columns))
	for i, c := range columns {
		parsers[i], names[i] = text.Parser(c.Type, style), LooseName(c.Name)
	}
	return func(v reflect.Value, vectors []*block.Vector, row int) (err error) {
		texts, _ := reflect.TypeAssert[map[string]string](v)
		for i, c := range columns {
			value, found := texts[c.Name]
			if !found {
				if value, found, err = findLoosely(texts, names[i]); err != nil {
					return fmt.Errorf("column %s: %w", c.Name, err)
				}
			}
			null := !found || c.Type.Kind != types.String && Trim(value) == ""
			vectors[i].SetNull(row, null)
			switch {
			case null:
			case !utf8.ValidString(value):
				return fmt.Errorf("column %s: %s is not valid UTF-8", c.Name, Excerpt(value))
			case !parsers[i](value, vectors[i], row):
				return fmt.Errorf("column %s: %s is not a valid %s", c.Name, Excerpt(value), c.Type)
			}
		}
		return nil
	}
}

// findLoosely matches keys as the names of a header are matched.
func findLoosely(texts map[string]string, name string) (value string, found bool, err error) {
	for key, text := range texts {
		if LooseName(key) != name {
			continue
		}
		if found {
			return "", false, fmt.Errorf("several keys differ from %q only in case or spacing", name)
		}
		value, found = text, true
	}
	return value, found, nil
}

// loadTexts returns a function that turns a row into a map[string]string, without its NULLs.
func loadTexts(columns types.Schema, style text.Style) gotype.Decoder {
	printers := make([]func([]byte, *block.Vector, int) []byte, len(columns))
	for i, c := range columns {
		printers[i] = text.Printer(c.Type, style)
	}
	var scratch []byte
	return func(vectors []*block.Vector, row int) (reflect.Value, error) {
		texts := make(map[string]string, len(columns))
		for i, c := range columns {
			if !vectors[i].IsNull(row) {
				scratch = printers[i](scratch[:0], vectors[i], row)
				texts[c.Name] = string(scratch)
			}
		}
		return reflect.ValueOf(texts), nil
	}
}
