package files

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"sync"

	"github.com/rivo/uniseg"

	"github.com/beamcql/beamcql/internal/connector/sink"
	"github.com/beamcql/beamcql/internal/data/types"
	"github.com/beamcql/beamcql/internal/diag"
)

// Screen is a stream of bytes that several Printers may share.
type Screen struct {
	mu   sync.Mutex
	out  io.Writer
	last *Printer // the last to write
}

// NewScreen returns a Screen that gives out whole records in each Write.
func NewScreen(out io.Writer) *Screen { return &Screen{out: out} }

// Printer writes a live stream to standard output, a pipe or a device, as its records come. It is safe for concurrent use.
type Printer struct {
	to     Destination
	screen *Screen
	device *os.File // nil for standard output
	header []byte   // nil once it has been written
	table  *table   // nil unless the records are those of a TableEncoder
	rows   int64
	text   bytes.Buffer
}

// NewPrinter returns the printer of a Destination that is a Stream. With tableColumns it prints an aligned table.
func NewPrinter(d Destination, stdout *Screen, layout sink.Layout, tableColumns types.Schema) (*Printer, error) {
	if layout.Packer != nil || compression(d.Sink.Path) != "" {
		return nil, d.fault(errors.New("such a file can be read only once it is complete, so a live job needs a folder for it"))
	}
	p := &Printer{to: d, screen: stdout, header: layout.Header}
	if tableColumns != nil {
		p.table = &table{out: bufio.NewWriter(&p.text), columns: tableColumns}
	}
	if d.Path != Standard {
		device, err := os.OpenFile(d.Path, os.O_WRONLY|os.O_APPEND, 0)
		if err != nil {
			return nil, d.fault(err)
		}
		p.device, p.screen = device, NewScreen(device)
	}
	return p, nil
}

// Write prints the records, or every nth if the sink says so.
func (p *Printer) Write(_ context.Context, records [][]byte) error {
	p.screen.mu.Lock()
	defer p.screen.mu.Unlock()
	p.text.Reset()
	p.text.Write(p.header)
	p.header = nil
	var rows [][]string
	for _, record := range records {
		p.rows++
		switch {
		case p.rows%p.to.Sink.PrintEvery != 0:
		case p.table != nil:
			rows = append(rows, p.table.cells(record))
		default:
			p.text.Write(record)
		}
	}
	if rows != nil {
		p.tabulate(rows)
	}
	if p.text.Len() == 0 {
		return nil
	}
	p.screen.last = p
	if _, err := p.screen.out.Write(p.text.Bytes()); err != nil {
		return p.to.fault(err)
	}
	return nil
}

// tabulate prints records as rows of the table. It repeats the heading when a column has to grow, and when another
// output has printed in between. A column grows by half, so that this is rare, and not past widest.
func (p *Printer) tabulate(rows [][]string) {
	const narrowest, widest = 6, 60
	t, repeat := p.table, p.screen.last != p
	first := t.widths == nil
	if first {
		for _, c := range t.columns {
			t.widths = append(t.widths, max(narrowest, uniseg.StringWidth(diag.Visible(c.Name))))
		}
	}
	for i, width := range t.widths {
		needed := 0
		for _, cells := range rows {
			needed = max(needed, min(uniseg.StringWidth(cells[i]), widest))
		}
		if needed > width && first {
			t.widths[i] = needed
		} else if needed > width {
			t.widths[i], repeat = max(needed, min(width*3/2, widest)), true
		}
	}
	if repeat {
		if p.screen.last != nil {
			p.text.WriteByte('\n')
		}
		rows = append(t.head(), rows...)
	}
	for _, cells := range rows {
		_ = t.line(cells) // writing to memory cannot fail
	}
	t.out.Flush()
}

// Close closes a pipe or a device.
func (p *Printer) Close() error {
	if p.device == nil {
		return nil
	}
	return p.device.Close()
}
