package harness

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

	"github.com/beamcql/beamcql/internal/connector/files"
	"github.com/beamcql/beamcql/internal/data/block"
	"github.com/beamcql/beamcql/internal/data/types"
	"github.com/beamcql/beamcql/internal/format"
	"github.com/beamcql/beamcql/internal/format/csv"
	"github.com/beamcql/beamcql/internal/format/json"
	"github.com/beamcql/beamcql/internal/plan"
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
			if !ok {
				continue
			}
			for _, path := range files.Paths(output.Sink, filepath.Clean) {
				name := filepath.ToSlash(path)
				text, err := readAll(dir, name)
				if err != nil {
					return nil, err
				}
				r := result{name, text, output}
				if output.Format.Traits().Container {
					if r, err = r.asJSON(); err != nil {
						return nil, fmt.Errorf("reading %s back: %w", name, err)
					}
				}
				results = append(results, r)
			}
		}
	}
	return results, nil
}

// asJSON converts a binary output file to JSON lines, since a case holds only text.
func (r result) asJSON() (result, error) {
	rows, err := decode(r.output, r.text)
	if err != nil {
		return r, err
	}
	output := *r.output
	output.Format = &format.Config{Name: json.Name, Shared: format.Shared{Zone: output.Format.Zone}}
	w, err := format.NewWriter(*output.Format, output.Declared)
	var text []byte
	for i := 0; i < len(rows) && err == nil; i++ {
		text, err = w.AppendRow(text, rows[i].Columns, rows[i].Index)
	}
	return result{r.name, text, &output}, err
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

func (r result) compare(wantText []byte) error {
	got, err := r.rows(r.text)
	if err != nil {
		return fmt.Errorf("reading the output back: %w", err)
	}
	want, err := r.rows(wantText)
	if err != nil {
		return fmt.Errorf("reading the wanted rows: %w", err)
	}
	return Compare(got, want)
}

func (r result) rows(text []byte) (rows []Row, err error) {
	if r.output == nil {
		for line := range strings.Lines(string(text)) {
			rows = append(rows, Row{line: strings.TrimRight(line, "\r\n")})
		}
		return rows, nil
	}
	rows, err = decode(r.output, text)
	if r.output.Sink.Traits().Unordered {
		slices.SortFunc(rows, func(a, b Row) int { return bytes.Compare(a.key(), b.key()) })
	}
	return rows, err
}

// decode reads an output's records as typed rows.
func decode(output *plan.Output, text []byte) ([]Row, error) {
	config, schema := *output.Format, slices.Clone(output.Declared)
	config = csv.ReadBack(config)
	for i, c := range schema {
		if !c.Type.Kind.IsNested() {
			if c.Type.Kind == types.Decimal { // it keeps the scale that it is written with
				schema[i].Type = types.Decimal.Type()
			}
		}
	}
	reader, err := format.Open(config, schema, schema.Indexes(schema.Names()), bytes.NewReader(text))
	var rows []Row
	for err == nil {
		var part *format.Rows
		if part, err = reader.Read(block.Rows, math.MaxInt64); err != nil {
			break
		}
		if len(part.Bad) > 0 {
			return nil, fmt.Errorf("line %d: %s", part.Bad[0].Line, part.Bad[0].Reason)
		}
		for i := range part.Lines {
			rows = append(rows, Row{Schema: schema, Columns: part.Columns, Index: i})
		}
	}
	if errors.Is(err, io.EOF) {
		return rows, nil
	}
	return nil, err
}
