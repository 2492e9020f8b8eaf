package plan

import (
	"errors"
	"fmt"
	"regexp"
	"slices"

	"github.com/beamcql/beamcql/internal/data/chrono"
	"github.com/beamcql/beamcql/internal/data/types"
	"github.com/beamcql/beamcql/internal/diag"
	"github.com/beamcql/beamcql/internal/expr/eval"
)

// Validate returns the first way in which p breaks what the translator and the kernels rely on. It opens nothing.
// Whatever the analyzer and the optimizer make is valid.
func (p *Plan) Validate() (err error) {
	v := &validator{plan: p, budget: maxWork}
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case invalid:
			err = errors.New(string(cause))
			if v.op != nil {
				err = fmt.Errorf("operator %d (%s): %w", v.op.ID, v.op.Body.Kind(), err)
			}
		default:
			panic(cause)
		}
	}()
	v.extensions()
	v.graph()
	for _, v.op = range p.Operators {
		v.schema()
		v.op.Body.validate(v)
	}
	v.changelogs()
	return nil
}

// validator stops at the first fault, with a panic that Validate recovers. So each check may rely on those before it.
type validator struct {
	plan   *Plan
	inputs [][]*Operator // by ID
	op     *Operator     // being checked
	budget int
	stdin  bool // some operator reads it
}

type invalid string

func require(ok bool, format string, args ...any) {
	if !ok {
		panic(invalid(fmt.Sprintf(format, args...)))
	}
}

func succeed(what string, err error) { require(err == nil, "%s: %v", what, err) }

func inRange[N int | int64](what string, n, least, most N) {
	require(least <= n && n <= most, "%s is %d, and must be from %d to %d", what, n, least, most)
}

func (v *validator) graph() {
	p := v.plan
	_, err := chrono.LoadZone(p.Settings.Zone)
	succeed("the settings", err)
	inRange("the number of operators", len(p.Operators), 1, MaxOperators)
	for i, op := range p.Operators {
		require(op != nil && op.Body != nil, "operator %d is empty", i)
		require(op.ID == i, "the operator at index %d has the id %d", i, op.ID)
	}
	inRange("the number of transitions", len(p.Transitions), 0, maxTransitions)
	v.inputs = make([][]*Operator, len(p.Operators))
	read := make([]bool, len(p.Operators))
	for _, t := range p.Transitions {
		require(t.From >= 0 && max(t.From, t.To) < len(p.Operators), "the transition from %d to %d names an operator that does not exist", t.From, t.To)
		require(t.From < t.To, "the transition from %d to %d does not lead to a later operator", t.From, t.To)
		v.inputs[t.To], read[t.From] = append(v.inputs[t.To], p.Operators[t.From]), true
	}
	for _, v.op = range p.Operators {
		_, isOutput := v.op.Body.(*Output)
		require(!isOutput || !read[v.op.ID], "another operator reads it")
		require(isOutput || read[v.op.ID], "nothing reads it")
	}
}

// schemas returns the schemas of the operator's inputs, and requires their number to be from least to most.
func (v *validator) schemas(least, most int) []types.Schema {
	inputs := v.inputs[v.op.ID]
	require(least != most || len(inputs) == least, "it has %s, and needs %d", diag.Plural(len(inputs), "input"), least)
	require(len(inputs) >= least, "it has %s, and needs at least %d", diag.Plural(len(inputs), "input"), least)
	schemas := make([]types.Schema, len(inputs))
	for i, input := range inputs {
		schemas[i] = input.Schema
	}
	return schemas
}

func (v *validator) input() types.Schema { return v.schemas(1, 1)[0] }

var identifier = regexp.MustCompile(`^[A-Za-z_]\w*$`)

// ownTypes are those of the columns that operators make for each other.
var ownTypes = map[string]types.Kind{Emission: types.Long, Change: types.Long, Pair: types.String, WindowStart: types.Long, WindowEnd: types.Long}

func (v *validator) schema() {
	inRange("the number of columns", len(v.op.Schema), 0, maxColumns)
	for _, c := range v.op.Schema {
		require(identifier.MatchString(c.Name) && c.Name != eval.RowTime, "%.60q cannot name a column", c.Name)
		validType(c)
		if kind, own := ownTypes[c.Name]; own {
			typed(v.op.Schema, c.Name, kind)
		}
	}
	distinct("its schema", v.op.Schema.Names())
}

func validType(c types.Column) {
	err := c.Type.Check()
	require(err == nil, "column %.60q cannot have the type %.200s: %v", c.Name, c.Type, err)
}

func distinct(where string, names []string) {
	sorted := slices.Sorted(slices.Values(names))
	for i := 1; i < len(sorted); i++ {
		require(sorted[i-1] != sorted[i], "%s has the column %.60q twice", where, sorted[i])
	}
}

// column returns the type of a column of an input.
func column(input types.Schema, name string) types.Type {
	i := input.Index(name)
	require(i >= 0, "its input has no column %.60q", name)
	return input[i].Type
}

func columns(input types.Schema, lists ...[]string) {
	for _, names := range lists {
		inRange("the length of a list of columns", len(names), 0, maxColumns)
		for _, name := range names {
			column(input, name)
		}
	}
}

func typed(input types.Schema, name string, kind types.Kind) {
	t := column(input, name)
	require(t.Kind.Wide() == kind, "column %s is %s, and must be %s", name, t, kind)
}

// alike reports whether two types hold their values in the same way and give them the same meaning.
func alike(a, b types.Type) bool { return a.Wide() == b.Wide() }

// gives requires the operator's schema to be exactly the one that follows from its body.
func (v *validator) gives(want types.Schema) {
	require(slices.Equal(v.op.Schema, want), "its schema is (%.500s), and must be (%.500s)", columnList(v.op.Schema), columnList(want))
}

// givesSomeOf requires each column of the operator's schema to be one of these.
func (v *validator) givesSomeOf(available types.Schema) {
	for _, c := range v.op.Schema {
		i := available.Index(c.Name)
		require(i >= 0, "nothing gives its column %s", c.Name)
		require(available[i].Type == c.Type, "its column %s is %s, and must be %s", c.Name, c.Type, available[i].Type)
	}
}

// fills requires an input to have the types of a schema, by position.
func fills(input, schema types.Schema) {
	require(slices.EqualFunc(input, schema, func(a, b types.Column) bool { return alike(a.Type, b.Type) }),
		"its input (%.500s) does not fit (%.500s)", columnList(input), columnList(schema))
}

// notEmission refuses a column named Emission that a window or a lookup has not made. Kernels trust its value to lie
// within a row's place.
func notEmission(names ...string) {
	require(!slices.Contains(names, Emission), "only a window or a lookup can make the column %s", Emission)
}

func (v *validator) expr(e Expr, input types.Schema, want types.Type) {
	named := slices.DeleteFunc(slices.Clone(e.Columns), func(name string) bool { return name == eval.RowTime })
	columns(input, named)
	distinct("an expression's list", named)
	var got types.Type
	if slices.Contains(named, e.CEL) {
		got = column(input, e.CEL)
	} else {
		scope, err := eval.NewScope(input.Pick(named), v.plan.Settings.Zone, v.plan.extensions())
		if err == nil {
			got, err = scope.Verify(e.CEL, &v.budget)
		}
		require(err == nil, "the expression %.200q over (%.200s): %.200v", e.CEL, List(named), err)
	}
	require(alike(got, want), "the expression %.200q is %s, and must be %s", e.CEL, got, want)
}
