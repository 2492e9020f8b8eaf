package cqltest

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"path/filepath"
	"slices"
	"strings"

	"github.com/beamcql/beamcql/internal/block"
	"github.com/beamcql/beamcql/internal/connector"
	"github.com/beamcql/beamcql/internal/files"
	"github.com/beamcql/beamcql/internal/format"
	"github.com/beamcql/beamcql/internal/plan"
	"github.com/beamcql/beamcql/internal/types"
)

// result is one thing that a script wrote.
type result struct {
	name   string
	text   []byte
	output *plan.Output // nil for what was printed, which compares as text
}

func collect(steps []plan.Step, dir string, stdout []byte) ([]result, error) {
	var results []result
	if len(stdout) > 0 {
		results = append(results, result{name: stdoutName, text: stdout})
	}
	for _, step := range steps {
		if step.Plan == nil || step.Explain {
			continue
		}
		for _, op := range step.Plan.Operators {
			output, ok := op.Body.(*plan.Output)
			if !ok || output.Sink.Name != connector.FileOutput || output.Sink.Path == files.Standard {
				continue
			}
			for shard := range output.Sink.Shards {
				name := filepath.ToSlash(filepath.Clean(files.ShardPath(output.Sink.Path, shard, output.Sink.Shards)))
				text, err := readAll(dir, name)
				if err != nil {
					return nil, err
				}
				results = append(results, result{name, text, output})
			}
		}
	}
	return results, nil
}

func readAll(dir, name string) ([]byte, error) {
	list, err := files.List(dir, name)
	if err != nil {
		return nil, err
	}
	opened, err := list[0].Open()
	if err != nil {
		return nil, err
	}
	text, err := io.ReadAll(opened)
	return text, cmp.Or(err, opened.Close())
}

// row is a record's text, and its values unless it compares as text.
type row struct {
	text    string
	columns []*block.Vector
	index   int
}

func (r result) compare(wantText []byte) error {
	got, err := r.rows(r.text)
	if err != nil {
		return fmt.Errorf("reading the output back: %w", err)
	}
	want, err := r.rows(wantText)
	if err != nil {
		return fmt.Errorf("reading the wanted rows: %w", err)
	}
	const mostShown = 5
	var differences []string
	show := func(rows []row, i int) string {
		if i >= len(rows) {
			return "(no row)"
		}
		return rows[i].text
	}
	for i := 0; i < max(len(got), len(want)) && len(differences) < mostShown; i++ {
		if i >= min(len(got), len(want)) || !got[i].equal(want[i]) {
			differences = append(differences, fmt.Sprintf("\n  row %d: got  %s\n  %*s  want %s", i+1, show(got, i), len(fmt.Sprint("row ", i+1)), "", show(want, i)))
		}
	}
	if len(differences) > 0 {
		return fmt.Errorf("the rows differ (got %d, want %d)%s", len(got), len(want), strings.Join(differences, ""))
	}
	return nil
}

func (r result) rows(text []byte) ([]row, error) {
	var rows []row
	for line := range strings.Lines(string(text)) {
		rows = append(rows, row{text: strings.TrimRight(line, "\r\n")})
	}
	if r.output == nil {
		return rows, nil
	}
	rows, err := decode(r.output, text, rows)
	if r.output.Sink.Unordered {
		slices.SortFunc(rows, func(a, b row) int { return bytes.Compare(a.key(), b.key()) })
	}
	return rows, err
}

// decode reads an output's records as typed rows. lines give each its text.
func decode(output *plan.Output, text []byte, lines []row) ([]row, error) {
	config, schema := *output.Format, slices.Clone(output.Declared)
	if config.Header == format.HeaderAuto {
		config.Header = format.HeaderAbsent
	}
	for i, c := range schema {
		schema[i].Type = types.Type{Kind: c.Type.Kind} // a DECIMAL keeps the scale that it is written with
	}
	reader, err := format.NewReader(config, schema, schema.Indexes(schema.Names()), bytes.NewReader(text))
	var rows []row
	for err == nil {
		var part *format.Rows
		if part, err = reader.Read(block.Rows, math.MaxInt64); err != nil {
			break
		}
		if len(part.Bad) > 0 {
			return nil, fmt.Errorf("line %d: %s", part.Bad[0].Line, part.Bad[0].Reason)
		}
		for i, line := range part.Lines {
			rows = append(rows, row{lines[min(int(line), len(lines))-1].text, part.Columns, i})
		}
	}
	if errors.Is(err, io.EOF) {
		return rows, nil
	}
	return nil, err
}

func (r row) key() (key []byte) {
	for _, column := range r.columns {
		key = column.AppendValue(key, r.index)
	}
	return key
}

func (r row) equal(other row) bool {
	const tolerance = 1e-9
	for i, a := range r.columns {
		b := other.columns[i]
		if a.Class == block.Floats && !a.IsNull(r.index) && !b.IsNull(other.index) {
			x, y := a.Floats[r.index], b.Floats[other.index]
			if math.Abs(x-y) > tolerance*max(math.Abs(x), math.Abs(y)) {
				return false
			}
		} else if !bytes.Equal(a.AppendValue(nil, r.index), b.AppendValue(nil, other.index)) {
			return false
		}
	}
	return r.columns != nil || r.text == other.text
}
