package analyze

import (
	"slices"
	"strings"

	"github.com/beamcql/beamcql/cql/internal/lower"
	"github.com/beamcql/beamcql/internal/data/types"
	"github.com/beamcql/beamcql/internal/diag"
	"github.com/beamcql/beamcql/internal/expr/eval"
	"github.com/beamcql/beamcql/internal/plan"
)

// node is an operator whose place in the plan is not yet known.
type node struct {
	op     plan.Operator
	inputs []*node
	stream string    // the stream that it gives, if any
	at     diag.Span // its statement
	table  *table    // whose input it is, if any
	// needsClock is the window that needs the inputs upstream to have event.time.
	needsClock *diag.Span
	numbered   *numbered
	// updater is the first operator that makes a changelog of its rows; nil if they are only added.
	updater   *node
	unsteady  *diag.Span // what it computes of a changelog that may differ for a retraction
	awaitsEnd *awaitsEnd
}

// term is a bound expression and the text that it came from.
type term struct {
	*lower.Expr
	at diag.Span
}

// operatorSize is what an operator counts against MaxScriptSize, besides its columns.
const operatorSize = 10

func (a *analyzer) add(body plan.Body, schema types.Schema, inputs ...*node) *node {
	n := &node{op: plan.Operator{Label: a.label, Schema: schema, Body: body}, inputs: inputs, at: a.statement}
	n.noteUpdates()
	a.spend(operatorSize + len(schema))
	a.nodes = append(a.nodes, n)
	if len(a.nodes) == MaxOperators+1 {
		a.Report(diag.TooLarge, a.statement, "split it with SUBMIT", "the application has more than %d operators", MaxOperators)
	}
	return n
}

// check returns lowered expressions as the plan holds them, and has cel-go check them over a schema in due course.
func (a *analyzer) check(schema types.Schema, terms ...term) []plan.Expr {
	exprs := make([]plan.Expr, len(terms))
	var computed []term
	for i, t := range terms {
		exprs[i] = plan.Expr{CEL: t.CEL, Columns: t.Columns().Names()}
		if !t.IsColumn() {
			exprs[i].CQL, computed = a.Text(t.at), append(computed, t)
			a.spend(checkingCost(t))
		}
	}
	if zone := a.settings.Zone; computed != nil {
		a.checks = append(a.checks, func() { a.checkCEL(schema, zone, computed) })
	}
	return exprs
}

// checkingCost is what cel-go's work on t counts against MaxScriptSize. It parses in linear time, but checks its own
// generic operators, which an expression with cel() has, in quadratic time.
func checkingCost(t term) int {
	cost := len(t.CEL)/8 + strings.Count(t.CEL, ", ") // Size leaves out most items of a list
	if eval.Interprets(t.CEL) {
		cost += t.Size * t.Size / 200
	}
	return cost
}

func (a *analyzer) checkCEL(schema types.Schema, zone string, terms []term) {
	extensions := a.functions.extensions
	if !slices.ContainsFunc(terms, func(t term) bool { return eval.Interprets(t.CEL) }) {
		extensions.Libraries = nil // one that failed to register is no fault of these terms
	}
	scope, err := eval.NewScope(schema, zone, extensions)
	for _, t := range terms {
		if err == nil {
			_, err = scope.Check(t.CEL)
		}
		if err != nil {
			a.Report(diag.BadCEL, t.at, "this is a bug in beamcql; please report it", "the expression lowers to CEL that does not check: %v", err)
			return
		}
	}
}

func (a *analyzer) filter(input *node, condition term) *node {
	return a.noteUnsteady(a.add(&plan.Filter{Condition: a.check(input.op.Schema, condition)[0]}, input.op.Schema, input), condition)
}

// functor computes a term for each name.
func (a *analyzer) functor(input *node, names []string, terms []term) *node {
	schema := make(types.Schema, len(terms))
	for i, t := range terms {
		schema[i] = types.Column{Name: names[i], Type: t.Type}
	}
	return a.noteUnsteady(a.add(&plan.Functor{Exprs: a.check(input.op.Schema, terms...)}, schema, input), terms...)
}

// chain is the operators of one query so far, with the columns that the next one needs added.
type chain struct {
	*analyzer
	last    *node
	columns map[string]string // for the CEL of each expression that has a column, its name
	names   []string          // of the columns to add
	terms   []term
}

func (a *analyzer) chainFrom(start *node) *chain {
	return &chain{analyzer: a, last: start, columns: map[string]string{}}
}

// column returns the name of a column that holds t, which exists after the next extend.
func (c *chain) column(t term) string {
	if t.IsColumn() {
		return t.CEL
	}
	if name, ok := c.columns[t.CEL]; ok {
		return name
	}
	name := c.generate("e")
	c.columns[t.CEL] = name
	c.compute(name, t)
	return name
}

func (c *chain) columnsOf(terms []term) []string {
	var names []string
	for _, t := range terms {
		if name := c.column(t); !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

func (c *chain) compute(name string, t term) {
	c.names, c.terms = append(c.names, name), append(c.terms, t)
}

// extend adds a functor that hands on every column and the new ones. Pruning later drops those that nothing reads,
// so a shuffle after it carries no more than it must.
func (c *chain) extend() {
	c.last = c.functor(c.last, append(c.last.op.Schema.Names(), c.names...), append(columnTerms(c.last.op.Schema), c.terms...))
	c.names, c.terms = nil, nil
}

// columnTerms returns each of some columns as it is.
func columnTerms(columns types.Schema) (terms []term) {
	for _, column := range columns {
		terms = append(terms, term{Expr: lower.Column(column)})
	}
	return terms
}

func (c *chain) keep(condition term) { c.last = c.filter(c.last, condition) }
