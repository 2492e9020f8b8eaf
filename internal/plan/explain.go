package plan

import (
	"fmt"
	"strings"

	"github.com/beamcql/beamcql/internal/agg"
	"github.com/beamcql/beamcql/internal/types"
)

// String describes the plan for people: each operator, with the transitions into it and the rows that it hands on.
func (p *Plan) String() string {
	var text strings.Builder
	fmt.Fprintf(&text, "application %s\n", p.Name)
	for _, op := range p.Operators {
		fmt.Fprintf(&text, "\n%d %s  (%s)\n", op.ID, op.Body.Kind(), op.Statement)
		line := func(label, format string, args ...any) {
			fmt.Fprintf(&text, "    %-9s%s\n", label, fmt.Sprintf(format, args...))
		}
		for _, t := range p.Transitions {
			if t.To == op.ID && t.Stream != "" {
				line("from", "%d, stream %s%s", t.From, t.Stream, op.Distribution(0).describe())
			} else if t.To == op.ID {
				line("from", "%d%s", t.From, op.Distribution(0).describe())
			}
		}
		p.describe(op, line)
		if _, isOutput := op.Body.(*Output); !isOutput {
			line("gives", "(%s)", columnList(op.Schema))
		}
	}
	return text.String()
}

func (p *Plan) describe(op *Operator, line func(label, format string, args ...any)) {
	switch body := op.Body.(type) {
	case *Input:
		line("reads", "stream %s: %s %q as %s, decoding %d of %d columns",
			op.Stream, body.Source.Name, body.Source.Path, body.Format.Name, len(body.Decoded), len(body.Declared))
		if body.Time != nil {
			line("time", "%s", body.Time.CEL)
		}
	case *Output:
		line("writes", "%s (%s): %s %q", op.Stream, columnList(body.Declared), body.Sink.Name, body.Sink.Path)
	case *Filter:
		line("keeps", "%s", body.Condition.CEL)
	case *Functor:
		for i, assignment := range Assignments(op.Schema, body.Exprs) {
			if body.Exprs[i].CEL != op.Schema[i].Name {
				line("sets", "%s", assignment)
			}
		}
	case *Previous:
		line("window", "%s", body.Window)
		for i, lag := range body.Lags {
			line("sets", "%s = previous(%d, %s)", op.Schema[len(op.Schema)-len(body.Lags)+i].Name, lag.Back, lag.Column)
		}
	case *Aggregate:
		line("window", "%s", body.Window)
		if body.Where != "" {
			line("where", "%s", body.Where)
		}
		if len(body.GroupBy) > 0 {
			line("groups", "by %s", List(body.GroupBy))
		}
		for _, call := range body.Calls {
			line("sets", "%s = %s", call.Output.Name, describeCall(call))
		}
		line("emits", "%s", body.emits(p.Settings))
	case *Rank:
		line("does", "%s", body)
	}
}

func (d Distribution) describe() string {
	switch {
	case !d.Keyed:
		return ""
	case len(d.Fields) == 0:
		return ", on one shard: " + d.Reason
	case d.Shards > 0:
		return fmt.Sprintf(", in %d shards by %s", d.Shards, List(d.Fields))
	}
	return ", sharded by " + List(d.Fields)
}

// List joins names for a message.
func List(names []string) string { return strings.Join(names, ", ") }

func columnList(schema types.Schema) string {
	columns := make([]string, len(schema))
	for i, c := range schema {
		columns[i] = c.Name + " " + c.Type.String()
	}
	return List(columns)
}

// Assignments returns "name = CEL" for each column of a functor, or the name alone where it is only handed on.
func Assignments(schema types.Schema, exprs []Expr) []string {
	assignments := schema.Names()
	for i, e := range exprs {
		if e.CEL != assignments[i] {
			assignments[i] += " = " + e.CEL
		}
	}
	return assignments
}

func describeCall(call agg.Call) string {
	args := List(call.Args)
	switch extra := agg.Lookup(call.Func).Extra; {
	case args == "":
		args = "*"
	case extra == agg.Fraction:
		args += fmt.Sprintf(", %v", call.Fraction)
	case extra == agg.Separator:
		args += fmt.Sprintf(", %q", call.Separator)
	}
	if call.Distinct {
		args = "DISTINCT " + args
	}
	return call.Func + "(" + args + ")"
}

func (w Window) String() string {
	if w.Text == "" {
		return "[RANGE UNBOUNDED]"
	}
	return w.Text
}

// emits says in words what comes out, and when.
func (a *Aggregate) emits(settings Settings) string {
	w, grouped := a.Window, len(a.GroupBy) > 0
	when, subject := "when a row arrives", "that row"
	switch {
	case w.SortBy != "":
		when = "when a row is evicted"
	case w.Measure == BySession:
		when, subject = "when a session ends", "each of its rows"
	case w.Batch && w.Measure == Unbounded:
		when, subject = "when the input ends", "each row"
	case w.Batch:
		when, subject = "when a batch closes", "each of its rows"
	}
	switch {
	case a.Shape == PerRow && len(a.Calls) == 0:
		return when + ", " + subject
	case a.Shape == PerRow && grouped:
		return when + ", " + subject + ", with the aggregates of its group"
	case a.Shape == PerRow:
		return when + ", " + subject + ", with the aggregates of the window"
	case !grouped || w.Measure == BySession:
		subject = "one row"
	case w.Batch:
		subject = "a row for each group"
	default:
		subject = "a row for its group"
	}
	if settings.EmitUpdates && w.Measure != Unbounded && w.Measure != BySession && w.SortBy == "" {
		subject += "; also where rows have only left"
	}
	return when + ", " + subject
}

func (r Rank) String() string {
	var steps, keys []string
	if len(r.Distinct) > 0 {
		steps = append(steps, "drop repeated rows")
	}
	for _, key := range r.OrderBy {
		if keys = append(keys, key.Column); key.Descending {
			keys[len(keys)-1] += " DESC"
		}
	}
	if len(keys) > 0 {
		steps = append(steps, "sort by "+List(keys))
	}
	if len(r.LimitBy) > 0 {
		steps = append(steps, fmt.Sprintf("keep %d for each %s", r.Limit, List(r.LimitBy)))
	} else if r.Limit >= 0 {
		steps = append(steps, fmt.Sprintf("keep %d", r.Limit))
	}
	return "in each emission, " + strings.Join(steps, "; ")
}
