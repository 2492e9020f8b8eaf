package files

import (
	"bufio"
	"strings"

	"github.com/rivo/uniseg"

	"github.com/beamcql/beamcql/internal/data/block"
	"github.com/beamcql/beamcql/internal/data/chrono"
	"github.com/beamcql/beamcql/internal/data/text"
	"github.com/beamcql/beamcql/internal/data/types"
	"github.com/beamcql/beamcql/internal/diag"
)

// cellEnd follows each cell of a table's record. No cell holds it, since control characters are replaced.
const cellEnd = "\x1f"

// TableEncoder returns the function that appends a row as the record of a table.
func TableEncoder(columns types.Schema, zone *chrono.Zone) func(dst []byte, values []*block.Vector, row int) ([]byte, error) {
	printers := make([]func([]byte, *block.Vector, int) []byte, len(columns))
	for i, c := range columns {
		printers[i] = text.Printer(c.Type, text.Style{Zone: zone})
	}
	return func(dst []byte, values []*block.Vector, row int) ([]byte, error) {
		for i, v := range values {
			if v.IsNull(row) {
				dst = append(dst, "NULL"...)
			} else {
				dst = append(dst, diag.Visible(string(printers[i](nil, v, row)))...)
			}
			dst = append(dst, cellEnd...)
		}
		return dst, nil
	}
}

// table aligns records, each given to one Write. The first rows decide the widths.
type table struct {
	out     *bufio.Writer
	columns types.Schema
	held    [][]string
	widths  []int // nil while rows are held
}

func (t *table) Write(record []byte) (int, error) {
	const rowsMeasured = 1000
	cells := t.cells(record)
	if t.widths != nil {
		return len(record), t.line(cells)
	}
	t.held = append(t.held, cells)
	if len(t.held) == rowsMeasured {
		return len(record), t.start()
	}
	return len(record), nil
}

func (t *table) cells(record []byte) []string {
	return strings.Split(string(record), cellEnd)[:len(t.columns)]
}

func (t *table) start() (err error) {
	t.widths = make([]int, len(t.columns))
	for i, c := range t.columns {
		t.widths[i] = uniseg.StringWidth(diag.Visible(c.Name))
		for _, cells := range t.held {
			t.widths[i] = max(t.widths[i], uniseg.StringWidth(cells[i]))
		}
	}
	for _, cells := range append(t.head(), t.held...) {
		err = t.line(cells) // a bufio.Writer repeats its first error
	}
	return err
}

// head returns the rows of names and of rules.
func (t *table) head() [][]string {
	names, rules := make([]string, len(t.columns)), make([]string, len(t.columns))
	for i, c := range t.columns {
		names[i], rules[i] = diag.Visible(c.Name), strings.Repeat("─", t.widths[i])
	}
	return [][]string{names, rules}
}

func (t *table) line(cells []string) error {
	var line strings.Builder
	for i, cell := range cells {
		padding := strings.Repeat(" ", max(t.widths[i]-uniseg.StringWidth(cell), 0))
		if t.columns[i].Type.Kind.IsNumeric() {
			line.WriteString(padding + cell + "  ")
		} else {
			line.WriteString(cell + padding + "  ")
		}
	}
	_, err := t.out.WriteString(strings.TrimRight(line.String(), " ") + "\n")
	return err
}

func (t *table) close() error {
	if t.widths == nil {
		_ = t.start() // the write below repeats any error
	}
	return t.out.WriteByte('\n')
}
