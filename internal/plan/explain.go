package plan

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/beamcql/beamcql/internal/connector"
	"github.com/beamcql/beamcql/internal/data/types"
	"github.com/beamcql/beamcql/internal/expr/agg"
	"github.com/beamcql/beamcql/internal/format"
)

// String describes the plan for people: each operator, with the transitions into it and the rows that it hands on.
func (p *Plan) String() string {
	var text strings.Builder
	fmt.Fprintf(&text, "application %s\n", p.Name)
	for _, d := range p.describe() {
		fmt.Fprintf(&text, "\n%s\n", d.title)
		for _, e := range d.edges {
			from := List(append([]string{strconv.Itoa(e.from)}, e.notes...))
			if e.reason != "" {
				from += ": " + e.reason
			}
			fmt.Fprintf(&text, "    %-9s%s\n", "from", from)
		}
		for _, f := range d.facts {
			fmt.Fprintf(&text, "    %-9s%s\n", f.label, f.text)
		}
	}
	return text.String()
}

// description is what the text and the pictures say of one operator.
type description struct {
	title string
	edges []edge
	facts []fact
}

// edge is a transition into an operator. Its notes give its stream and its distribution.
type edge struct {
	from         int
	notes        []string
	side, reason string // of a join, and why there is one shard
}

type fact struct{ label, text string }

func (d *description) say(label, format string, args ...any) {
	d.facts = append(d.facts, fact{label, fmt.Sprintf(format, args...)})
}

// describe returns the description of each operator, by ID.
func (p *Plan) describe() []description {
	all := make([]description, len(p.Operators))
	for _, t := range p.Transitions {
		op, d := p.Operators[t.To], &all[t.To]
		e := edge{from: t.From}
		if t.Stream != "" {
			e.notes = append(e.notes, "stream "+t.Stream)
		}
		join, isJoin := op.Body.(*Join)
		if isJoin && len(d.edges) >= len(join.Sides) {
			e.notes = append(e.notes, "only for the time of its last row")
		} else if spread := op.Distribution(len(d.edges)); spread.Keyed {
			e.notes = append(e.notes, spread.describe())
			if len(spread.Fields) == 0 {
				e.reason = spread.Reason
			}
		}
		if isJoin && len(join.Sides) == 2 && len(d.edges) < 2 {
			e.side = sideNames[len(d.edges)]
		}
		d.edges = append(d.edges, e)
	}
	updating := p.Updating()
	for _, op := range p.Operators {
		d := &all[op.ID]
		d.title = fmt.Sprintf("%d %s  (%s)", op.ID, op.Body.Kind(), op.Statement)
		d.body(op, p.Settings)
		d.updatingState(op.Body, updating[op.ID], p.Settings)
		if updating[op.ID] {
			d.say("gives", "changes of (%s)", columnList(op.Schema))
		} else if _, isOutput := op.Body.(*Output); !isOutput {
			d.say("gives", "(%s)", columnList(op.Schema))
		}
	}
	return all
}

// connection describes a connector, with its target and its format if it has them.
func connection(name, target string, config *format.Config) string {
	if target != "" {
		name += fmt.Sprintf(" %q", target)
	}
	if config != nil && config.Name != "" {
		name += " as " + config.Name
	}
	return name
}

// body names a connector by its target only, such as a path or a table, since its other properties may hold a password.
func (d *description) body(op *Operator, settings Settings) {
	switch body := op.Body.(type) {
	case *Input:
		d.say("reads", "stream %s: %s, decoding %d of %d columns",
			op.Stream, connection(body.Source.Name, body.Source.Target(), &body.Format), len(body.Decoded), len(body.Declared))
		if body.Time != nil {
			d.say("time", "%s", body.Time.CEL)
		}
	case *Output:
		shown := body.Format
		if shown != nil && !body.Sink.Elements() && connector.Formats.User(shown.Name) == nil {
			shown = nil // the target says enough
		}
		d.say("writes", "%s (%s): %s", op.Stream, columnList(body.Declared), connection(body.Sink.Name, body.Sink.Target(), shown))
	case *Filter:
		d.say("keeps", "%s", body.Condition.CEL)
	case *Functor:
		for i, assignment := range Assignments(op.Schema, body.Exprs) {
			if body.Exprs[i].CEL != op.Schema[i].Name {
				d.say("sets", "%s", assignment)
			}
		}
	case *Previous:
		d.say("window", "%s", body.Window)
		for i, lag := range body.Lags {
			d.say("sets", "%s = previous(%d, %s)", op.Schema[len(op.Schema)-len(body.Lags)+i].Name, lag.Back, lag.Column)
		}
	case *Aggregate:
		d.aggregate(body, settings)
	case *Rank:
		d.say("does", "%s", body)
	case *Over:
		d.over(body)
	case *TopN:
		d.topN(body, op)
	case *Deduplicate:
		d.deduplicate(body)
	case *Settle:
		d.say("emits", "when the input ends, %s", body)
	case *Changes:
		d.changes(body)
	case *Number:
		d.number(body)
	case *OneRow:
		d.say("gives", "one row without columns")
	case *Retime:
		d.say("time", "the clock's, unless the row's own is later")
	case *Join:
		d.join(body, op.Schema)
		d.marks(op.Schema)
	case *Combine:
		d.say("matches", "%s", strings.Join(body.Keys, " = "))
		d.say("emits", "once every input has a row with a key, one row from the oldest of each")
	case *Rejects:
		d.say("reads", "the bad and late rows of every operator that does not follow this one")
	case *Split:
		d.say("does", "hand every row to each branch")
	case *Lookup:
		d.lookup(body)
	case *UserOperator:
		d.userOperator(body)
	}
}

func (d *description) aggregate(a *Aggregate, settings Settings) {
	if !a.Updates {
		d.say("window", "%s", a.Window)
	}
	if a.Where != "" {
		d.say("where", "%s", a.Where)
	}
	if len(a.GroupBy) > 0 {
		d.say("groups", "by %s", List(a.GroupBy))
	}
	for _, call := range a.Calls {
		d.say("sets", "%s = %s", call.Output.Name, describeCall(call))
	}
	d.say("emits", "%s", a.emits(settings))
}

func (d Distribution) describe() string {
	switch {
	case len(d.Fields) == 0:
		return "on one shard"
	case d.Shards > 0:
		return fmt.Sprintf("in %d shards by %s", d.Shards, List(d.Fields))
	}
	return "sharded by " + List(d.Fields)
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
	switch f := agg.Lookup(call.Func); {
	case call.User:
	case args == "":
		args = "*"
	case f.Extra == agg.Fraction:
		args += fmt.Sprintf(", %v", call.Fraction)
	case f.Extra == agg.Separator:
		args += fmt.Sprintf(", %q", call.Separator)
	}
	if call.Distinct {
		args = "DISTINCT " + args
	}
	return call.Func + "(" + args + ")"
}

func (w Window) String() string {
	switch {
	case w.Measure == ByChanges:
		return "the pairs so far, each until one of its rows leaves"
	case w.Measure == ByRows && w.Size == 0:
		return "no window: a row is matched and not kept"
	case w.Text != "":
		return w.Text
	case w.Measure == ByRows:
		return fmt.Sprintf("[ROWS %d SLIDE]", w.Size)
	}
	return "[RANGE UNBOUNDED]"
}

// emits says in words what comes out, and when.
func (a *Aggregate) emits(settings Settings) string {
	if a.Updates {
		return "when a group changes, the retraction of its last row, and its new one"
	}
	w, grouped := a.Window, len(a.GroupBy) > 0
	when, subject := "when a row arrives", "that row"
	switch {
	case w.Measure == ByChanges:
		when, subject = "when pairs enter", "each of them"
	case a.Prompt:
		subject = "a copy of it for each of its windows"
	case w.Peers:
		when, subject = "when a millisecond is complete", "each of its rows"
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
	case w.Measure == ByChanges:
		subject = "a row for each of their groups"
	case w.Batch:
		subject = "a row for each group"
	default:
		subject = "a row for its group"
	}
	if w.ShowsLeaving(settings) && w.Measure != Unbounded && w.Measure != BySession && w.SortBy == "" {
		subject += "; also where rows have only left"
	}
	return when + ", " + subject
}

func sortKeyNames(keys []SortKey) (names []string) {
	for _, key := range keys {
		names = append(names, key.Column)
		if key.Descending {
			names[len(names)-1] += " DESC"
		}
	}
	return names
}

func (r Rank) String() string {
	var steps []string
	if len(r.Distinct) > 0 {
		steps = append(steps, "drop repeated rows")
	}
	if len(r.OrderBy) > 0 {
		steps = append(steps, "sort by "+List(sortKeyNames(r.OrderBy)))
	}
	if len(r.LimitBy) > 0 {
		steps = append(steps, fmt.Sprintf("keep %d for each %s", r.Limit, List(r.LimitBy)))
	} else if r.Limit >= 0 {
		steps = append(steps, fmt.Sprintf("keep %d", r.Limit))
	}
	return "in each emission, " + strings.Join(steps, "; ")
}
