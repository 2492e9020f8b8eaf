// Package sink turns rows into the records of the built-in sinks, and writes those as they come.
package sink

import (
	"cmp"
	"encoding/json"

	"github.com/beamcql/beamcql/internal/connector"
	"github.com/beamcql/beamcql/internal/connector/files"
	"github.com/beamcql/beamcql/internal/connector/rdb"
	"github.com/beamcql/beamcql/internal/data/block"
	"github.com/beamcql/beamcql/internal/data/chrono"
	"github.com/beamcql/beamcql/internal/data/types"
	"github.com/beamcql/beamcql/internal/diag"
	"github.com/beamcql/beamcql/internal/extension"
	"github.com/beamcql/beamcql/internal/format"
	"github.com/beamcql/beamcql/internal/plan"
	"github.com/beamcql/beamcql/internal/run/job"
)

// Encoder writes an output's records. It is not safe for concurrent use.
type Encoder struct {
	files.Layout
	// Table is set if the records are the rows of a table on a terminal, with these columns.
	Table     types.Schema
	AppendRow rowEncoder

	writer *format.Writer // nil unless the records are those of a file
}

// Guarded returns how many cells have been guarded against spreadsheets since the last call.
func (e Encoder) Guarded() int64 {
	if e.writer == nil {
		return 0
	}
	return e.writer.Guarded()
}

// rowEncoder appends a row's record. On an error, which makes the row a bad one, it returns dst as it was.
type rowEncoder = func(dst []byte, b *block.Block, row int) ([]byte, error)

func ofColumns(encode func([]byte, []*block.Vector, int) ([]byte, error)) rowEncoder {
	return func(dst []byte, b *block.Block, row int) ([]byte, error) { return encode(dst, b.Columns, row) }
}

var extensions = map[string]string{format.CSV: ".csv", format.JSON: ".jsonl", format.Avro: ".avro", format.Parquet: ".parquet", format.Binary: ".bin"}

// NewEncoder returns the encoder of an output. added are the files of ADD FILE.
func NewEncoder(config job.Config, settings plan.Settings, output plan.Output, added extension.Files) (Encoder, error) {
	if output.Sink.Name == connector.RDBOutput {
		return Encoder{AppendRow: rdb.Encoder(output.Sink, output.Declared)}, nil
	}
	if output.Format == nil && config.Values {
		return Encoder{AppendRow: func(dst []byte, b *block.Block, row int) ([]byte, error) {
			return block.AppendRow(dst, output.Declared, b.Columns, row), nil
		}}, nil
	}
	if output.Format == nil && config.Table {
		zone, err := chrono.LoadZone(settings.Zone)
		return Encoder{Table: output.Declared, AppendRow: ofColumns(files.TableEncoder(output.Declared, zone))}, err
	}
	serde := *cmp.Or(output.Format, &format.Config{Name: format.CSV, Zone: settings.Zone, GuardFormulas: true})
	serde.Files = added
	if output.Sink.HasTopic() {
		encode, err := newMessageEncoder(output.Sink, serde, output.Declared)
		return Encoder{AppendRow: encode}, err
	}
	w, err := format.NewWriter(serde, output.Declared)
	if err != nil {
		return Encoder{}, err
	}
	if size := output.Sink.TCP.RecordBytes; size > 0 {
		return Encoder{AppendRow: ofLength(w, int(size))}, nil
	}
	if config.Table && output.Sink.Path == files.Standard && w.Packer() == nil {
		return forTerminal(w), nil
	}
	layout := files.Layout{Header: w.Header(), Packer: w.Packer(), Extension: cmp.Or(extensions[serde.Name], ".txt")}
	if layout.Packer != nil {
		var packing []byte
		packing, err = json.Marshal([]any{serde.Name, serde.Schema, output.Declared})
		layout.Packing = string(packing)
	}
	return Encoder{Layout: layout, AppendRow: ofColumns(w.AppendRow), writer: w}, err
}

// forTerminal returns the encoder of a format's records for a terminal, which their control characters must not drive.
func forTerminal(w *format.Writer) Encoder {
	encode := func(dst []byte, b *block.Block, row int) ([]byte, error) {
		longer, err := w.AppendRow(dst, b.Columns, row)
		if err != nil {
			return dst, err
		}
		return append(longer[:len(dst)], diag.VisibleLines(string(longer[len(dst):]))...), nil
	}
	return Encoder{Layout: files.Layout{Header: []byte(diag.VisibleLines(string(w.Header())))}, AppendRow: encode, writer: w}
}
