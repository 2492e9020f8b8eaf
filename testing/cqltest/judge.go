package cqltest

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/beamcql/beamcql/cql"
	"github.com/beamcql/beamcql/internal/data/block"
	"github.com/beamcql/beamcql/internal/data/gotype"
	"github.com/beamcql/beamcql/internal/data/types"
	"github.com/beamcql/beamcql/internal/plan"
	"github.com/beamcql/beamcql/internal/run/timeline"
	"github.com/beamcql/beamcql/sdk"
	"github.com/beamcql/beamcql/testing/internal/harness"
)

// judgeError compares the error of the compiler or the job, which may be nil, with the one that is wanted.
func (t *test) judgeError(err error) error {
	switch {
	case t.wantedError == "":
		return err
	case err == nil:
		return fmt.Errorf("the script ran, and the test wants an error with %q", t.wantedError)
	}
	matches := strings.Contains(err.Error(), t.wantedError)
	if refusal, ok := errors.AsType[*cql.Error](err); ok { // its whole text would also match warnings and quoted lines of the script
		matches = slices.ContainsFunc(refusal.Diagnostics, func(d cql.Diagnostic) bool {
			return !d.Warning && (d.Code == t.wantedError || strings.Contains(d.Message, t.wantedError))
		})
	}
	if matches {
		return nil
	}
	return fmt.Errorf("the test wants an error with %q, and got:\n%w", t.wantedError, err)
}

func (t *test) judge(p *plan.Plan, result outcome) error {
	var faults []error
	for _, b := range t.bindings {
		if b.Output {
			faults = append(faults, t.judgeStream(p, cmp.Or(b.Stream, standalone), b.Record, result.emissions))
		}
	}
	return errors.Join(append(faults, t.judgeCounts(p, result.summary))...)
}

// period is a range of events, with both ends included, and the rows that a stream must emit during it.
type period struct {
	from, to int
	label    string
	want     []reflect.Value
}

// periods splits the events at each Want of a stream. The last period has the events after the last Want.
func (t *test) periods(stream string) []period {
	periods := []period{{to: t.end}}
	for _, w := range t.wants {
		if !strings.EqualFold(w.stream, stream) {
			continue
		}
		last := &periods[len(periods)-1]
		for _, row := range w.rows.Seq2() {
			last.want = append(last.want, row)
		}
		if t.live {
			last.to, last.label = w.event, fmt.Sprintf(", at step %d (%s)", w.event+1, t.describeTime(w.event))
			periods = append(periods, period{from: w.event + 1, to: t.end, label: fmt.Sprintf(", after its last Want (step %d)", w.event+1)})
		}
	}
	if t.live && !t.ended {
		periods[len(periods)-1].to--
	}
	return periods
}

func (t *test) describeTime(event int) string {
	switch watermark := t.events[event].Watermark; {
	case event > t.end:
		return "after End"
	case watermark == block.NoTime:
		return "before any watermark"
	default:
		return "watermark " + harness.Instant(watermark)
	}
}

func (t *test) judgeStream(p *plan.Plan, stream string, record *gotype.Record, emissions []timeline.Emission) (faults error) {
	op, output := find[*plan.Output](p, stream)
	if op == nil {
		return fmt.Errorf("stream %s is not a part of the application", stream)
	}
	for _, during := range t.periods(stream) {
		var blocks []*block.Block
		for _, e := range emissions {
			if e.Output == op.ID && during.from <= e.Event && e.Event <= during.to {
				blocks = append(blocks, e.Rows)
			}
		}
		if err := compare(record, output.Declared, blocks, during.want); err != nil {
			faults = errors.Join(faults, fmt.Errorf("stream %s%s: %w", stream, during.label, err))
		}
	}
	return faults
}

// compare converts the emitted rows to the Go type and back before comparing, so that both sides lose the same
// precision.
func compare(record *gotype.Record, schema types.Schema, emitted []*block.Block, want []reflect.Value) error {
	var got []reflect.Value
	if len(emitted) > 0 {
		all, order := block.Merge(emitted)
		decode := record.NewDecoder(schema)
		for i, row := range order {
			value, err := decode(all.Columns, int(row))
			if err != nil {
				return fmt.Errorf("row %d, %s: %w", i+1, harness.Row{Schema: schema, Columns: all.Columns, Index: int(row)}, err)
			}
			got = append(got, value)
		}
	}
	gotRows, err := rowsOf(record, got)
	if err != nil {
		return err
	}
	wantRows, err := rowsOf(record, want)
	if err != nil {
		return fmt.Errorf("wanted %w", err)
	}
	return harness.Compare(gotRows, wantRows)
}

func rowsOf(record *gotype.Record, values []reflect.Value) ([]harness.Row, error) {
	schema, rows := record.Schema(), make([]harness.Row, len(values))
	b, encode := block.New(schema), record.NewEncoder(schema)
	b.Resize(len(values))
	for i, value := range values {
		if err := encode(value, b.Columns, i); err != nil {
			return nil, fmt.Errorf("row %d: %w", i+1, err)
		}
		rows[i] = harness.Row{Schema: schema, Columns: b.Columns, Index: i}
	}
	return rows, nil
}

type countKind string

const bad, late countKind = "bad", "late"

type countKey struct {
	kind   countKind
	stream string // in lower case
}

// chargeLateRowsToInputs moves the count of each query's late rows to an input that the query reads, unless the test counts
// them under the query's own stream. Of several inputs, it takes one whose late rows the test counts.
func (t *test) chargeLateRowsToInputs(p *plan.Plan, got map[countKey]int64) {
	lateKey := func(op *plan.Operator) countKey { return countKey{late, strings.ToLower(op.Stream)} }
	inputOf := map[countKey]countKey{}
	for _, input := range p.Operators {
		if _, isInput := input.Body.(*plan.Input); !isInput {
			continue
		}
		for id, reached := range p.Downstream(func(op *plan.Operator) bool { return op == input }) {
			query := lateKey(p.Operators[id])
			if _, chosen := inputOf[query]; reached && (!chosen || t.counts[lateKey(input)] > 0) {
				inputOf[query] = lateKey(input)
			}
		}
	}
	for query, input := range inputOf {
		if _, counted := t.counts[query]; !counted && query != input {
			got[input] += got[query]
			got[query] = 0
		}
	}
}

func (t *test) judgeCounts(p *plan.Plan, summary sdk.Summary) error {
	got := map[countKey]int64{}
	for _, op := range p.Operators { // the summary leaves out inner streams that have nothing to count
		got[countKey{bad, strings.ToLower(op.Stream)}], got[countKey{late, strings.ToLower(op.Stream)}] = 0, 0
	}
	for _, s := range summary.Streams {
		got[countKey{bad, strings.ToLower(s.Name)}], got[countKey{late, strings.ToLower(s.Name)}] = s.Bad, s.Late
	}
	t.chargeLateRowsToInputs(p, got)
	var faults []string
	for key, n := range got {
		if n != t.counts[key] {
			faults = append(faults, fmt.Sprintf("stream %s: the %s rows differ (got %d, want %d)", key.stream, key.kind, n, t.counts[key]))
		}
	}
	for key := range t.counts {
		if _, known := got[key]; !known {
			faults = append(faults, fmt.Sprintf("there is no stream %s whose %s rows could be counted", key.stream, key.kind))
		}
	}
	if len(faults) == 0 {
		return nil
	}
	slices.Sort(faults)
	for _, warning := range summary.Warnings {
		faults = append(faults, "  "+warning)
	}
	return errors.New(strings.Join(faults, "\n"))
}
