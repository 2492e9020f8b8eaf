package analyze

import (
	"cmp"
	"slices"
	"strings"

	"github.com/beamcql/beamcql/cql/internal/lower"
	"github.com/beamcql/beamcql/cql/internal/options"
	"github.com/beamcql/beamcql/cql/internal/syntax"
	"github.com/beamcql/beamcql/internal/data/gotype"
	"github.com/beamcql/beamcql/internal/data/types"
	"github.com/beamcql/beamcql/internal/diag"
	"github.com/beamcql/beamcql/internal/expr/tablefunc"
	"github.com/beamcql/beamcql/internal/extension"
	"github.com/beamcql/beamcql/internal/plan"
)

// userOperator is what CREATE OPERATOR declares.
type userOperator struct {
	name     syntax.Name
	body     plan.UserOperator // without its input's columns and its distribution
	stateful bool
	broken   bool // it has had an error, so its uses report nothing more
}

func (a *analyzer) findOperator(name syntax.Name) *userOperator {
	if i := slices.IndexFunc(a.operators, func(o *userOperator) bool { return strings.EqualFold(o.name.Text, name.Text) }); i >= 0 {
		return a.operators[i]
	}
	return nil
}

func (a *analyzer) createOperator(s *syntax.CreateOperator) {
	if earlier := a.findOperator(s.Name); earlier != nil {
		a.Report(diag.Duplicate, s.Name.At, "it comes from "+a.Position(earlier.name.At), "operator %s already exists", s.Name.Text)
		return
	}
	class := s.Class.Name
	input, inputOK := a.columns(s.Input)
	output, outputOK := a.columns(s.Output)
	o := &userOperator{name: s.Name, broken: true, body: plan.UserOperator{Name: s.Name.Text, Input: input, Declared: output}}
	switch user, found, fault := tablefunc.Operators.Find(class.Text); {
	case fault != nil:
		a.Report(diag.UnknownConnector, class.At, "", "%v", fault)
	case !found:
		hint := diag.Choices(class.Text, "the registered operators are", tablefunc.Operators.Names())
		a.Report(diag.UnknownConnector, class.At, cmp.Or(hint, "this program has none; a Go program adds them with sdk.RegisterOperator"),
			"no operator is registered as %q", class.Text)
	default:
		if inputOK && outputOK {
			inputOK = a.matchColumns(user.In, o.body.Input, s.Input, true)
			outputOK = a.matchColumns(user.Out, o.body.Declared, s.Output, false)
		}
		o.body.Use.Name = spelling(tablefunc.Operators, class.Text)
		o.stateful = user.Stateful
		properties := extension.Properties(user.Config, func(use *tablefunc.Use) *extension.Values { return &use.Properties })
		spec := &extension.Spec[tablefunc.Use]{Name: o.body.Use.Name, Properties: properties}
		configured := options.Configure(a.resolver(), spec, options.ClassOf(&s.Class), &o.body.Use)
		o.broken = !inputOK || !outputOK || !configured
	}
	a.spend(len(s.Input) + len(s.Output) + len(a.operators)/bytesPerPart)
	a.operators = append(a.operators, o)
}

// matchColumns reports an error, and returns false, if some declared columns do not fit an extension's Go type.
func (a *analyzer) matchColumns(record *gotype.Record, columns types.Schema, written []syntax.ColumnDef, intoGo bool) (ok bool) {
	mismatch := record.Check(columns, intoGo)
	if mismatch == nil {
		return true
	}
	first, last := written[0], written[len(written)-1]
	if mismatch.Column >= 0 {
		first, last = written[mismatch.Column], written[mismatch.Column]
	}
	a.Report(diag.TypeMismatch, first.Name.At.To(last.Type.At), "its columns are "+diag.Shorten(columnsOf(record), 300), "%s", mismatch.Message)
	return false
}

// columnsOf returns a Go type's columns as a script would declare them.
func columnsOf(record *gotype.Record) string {
	var columns []string
	for _, c := range record.Schema() {
		columns = append(columns, c.Name+" "+c.Type.String())
	}
	return "(" + plan.List(columns) + ")"
}

// applyOperator returns what the operator of USING OPERATOR emits, or nil after an error.
func (a *analyzer) applyOperator(s *syntax.InsertOperator) *selection {
	o, source, shards := a.findOperator(s.Operator), a.read(s.Source), a.shards(s.Parallel)
	if o == nil {
		var names []string
		for _, o := range a.operators {
			names = append(names, o.name.Text)
		}
		hint := cmp.Or(diag.Choices(s.Operator.Text, "the operators so far are", names), "declare it first, with CREATE OPERATOR")
		a.Report(diag.UnknownStream, s.Operator.At, hint, "there is no operator %q", s.Operator.Text)
	}
	if o == nil || o.broken || source == nil {
		return nil
	}
	body, output := o.body, identified(o.body.Declared)
	body.Args, body.Columns = identified(body.Input).Names(), output.Names()
	terms, ok := a.operatorInput(o, source, s.Source.At)
	if !ok {
		return nil
	}
	body.Distribution, ok = a.operatorDistribution(s, o, source, shards)
	if !ok {
		return nil
	}
	emitted := &selection{input: a.add(&body, output, a.functor(source.node, body.Args, terms))}
	for i, column := range output {
		emitted.items = append(emitted.items, item{term: term{lower.Column(column), s.Operator.At}, name: body.Declared[i].Name, named: true})
	}
	return emitted
}

// operatorInput converts a stream's columns to those of INPUT, as an INSERT would.
func (a *analyzer) operatorInput(o *userOperator, source *relation, at diag.Span) (terms []term, ok bool) {
	if len(source.columns) != len(o.body.Input) {
		a.Report(diag.ColumnCount, at, "INPUT takes a stream's columns by position; select them into another stream first",
			"operator %s takes %s, and %s has %d", o.name.Text, diag.Plural(len(o.body.Input), "column"), source, len(source.columns))
		return nil, false
	}
	for i, to := range o.body.Input {
		converted, err := a.rules.Assign(lower.Column(source.columns[i]), to.Type)
		terms = append(terms, term{converted, at})
		if err != nil {
			a.Report(diag.TypeMismatch, at, "INPUT takes a stream's columns by position",
				"column %s of operator %s is %s, and column %s of %s is %s", to.Name, o.name.Text, to.Type, source.names[i], source, source.columns[i].Type)
		}
	}
	return terms, !slices.ContainsFunc(terms, func(t term) bool { return t.Expr == nil })
}

// operatorDistribution keys an operator's state by the column of INPUT that the column of DISTRIBUTE BY fills.
func (a *analyzer) operatorDistribution(s *syntax.InsertOperator, o *userOperator, source *relation, shards int) (d plan.Distribution, ok bool) {
	d = plan.Distribution{Keyed: true, Shards: shards, Reason: "all rows share one state; DISTRIBUTE BY would spread them"}
	if s.DistributeBy != nil {
		b := &binder{analyzer: a, source: source, clause: "DISTRIBUTE BY"}
		if b.column(*s.DistributeBy) == nil {
			return d, false
		}
		key := identified(o.body.Input)[source.matches(s.DistributeBy.Text)[0]]
		if !b.groupable(key.Type, s.DistributeBy.At, b.clause) {
			return d, false
		}
		d.Fields = []string{key.Name}
		d.Reason = ""
	}
	if !o.stateful {
		return plan.Distribution{}, true
	}
	return d, true
}
