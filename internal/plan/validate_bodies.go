package plan

import (
	"math"
	"slices"

	"github.com/beamcql/beamcql/internal/connector"
	"github.com/beamcql/beamcql/internal/data/block"
	"github.com/beamcql/beamcql/internal/data/types"
	"github.com/beamcql/beamcql/internal/format"
)

func (v *validator) operator() {
	v.schema()
	switch body := v.op.Body.(type) {
	case *Input:
		v.source(body)
	case *Output:
		v.sink(body)
	case *Pipe:
		for _, input := range v.schemas(0, math.MaxInt) {
			fills(input, v.op.Schema)
			require(v.op.Schema.Index(Emission) < 0 || input.Index(Emission) == v.op.Schema.Index(Emission), "its input has no column %q in that place", Emission)
		}
	case *Rejects:
		v.schemas(0, math.MaxInt)
		for _, column := range v.op.Schema {
			require(slices.Contains(RejectsSchema, column), "the stream has no column %q of that type", column.Name)
		}
		require(!slices.ContainsFunc(v.plan.Operators[:v.op.ID], func(op *Operator) bool { return op.Body.Kind() == body.Kind() }), "the plan has another")
	case *OneRow:
		v.schemas(0, 0)
		v.gives(nil)
	case *Split, *Retime:
		v.gives(v.input())
	case *Filter:
		v.gives(v.input())
		v.expr(body.Condition, v.input(), types.Boolean.Type())
	case *Functor:
		v.functor(body, v.input())
	case *Previous:
		v.previous(body, v.input())
	case *Aggregate:
		v.aggregate(body, v.input())
	case *Rank:
		v.rank(body, v.input())
	case *Over:
		v.over(body, v.input())
	case *TopN:
		v.topN(body, v.input())
	case *Deduplicate:
		v.deduplicate(body, v.input())
	case *Settle:
		v.settle(body, v.input())
	case *Changes:
		v.changes(body, v.input())
	case *Number:
		v.number(body, v.input())
	case *Join:
		v.join(body)
	case *Combine:
		v.combine(body)
	case *Lookup:
		v.lookup(body, v.input())
	case *UserOperator:
		v.userOperator(body, v.input())
	default:
		require(false, "there is no such kind of operator")
	}
}

// declared checks the columns of a stream or data source, and the format that holds them, if there is one.
func declared(schema types.Schema, config *format.Config) {
	inRange("the number of declared columns", len(schema), 1, maxColumns)
	for _, c := range schema {
		validType(c)
		require(config == nil || !c.Type.Kind.IsNested() || connector.HoldsArrays(config.Name), "the format cannot hold column %.60q, which is %s", c.Name, c.Type)
	}
	if config != nil {
		succeed("its format", connector.CheckFormat(*config))
	}
}

// suits checks a stream's columns against the Go type of its format or, if it has none, of its connector.
func suits(schema types.Schema, writing bool, user *connector.User, config *format.Config) {
	if config != nil {
		require(user == nil || config.Header != format.HeaderPresent, "only a file can have a header")
		require(user == nil || config.Root == "", "only a file can have a root")
		succeed("its format", config.CheckColumns(schema, writing))
		user = connector.Formats.User(config.Name)
	}
	mismatch := user.Mismatch(schema, writing)
	require(mismatch == nil, "%v", mismatch)
}

func (v *validator) source(input *Input) {
	v.schemas(0, 0)
	succeed("its source", input.Source.Check(input.Declared))
	if input.Source.Path == "-" {
		require(!v.stdin, "an earlier operator reads standard input too")
		v.stdin = true
	}
	config := &input.Format
	if user := input.Source.User(); user.Typed() {
		require(input.Format.Name == "", "%s takes no format", input.Source.Name)
		config = nil
	}
	declared(input.Declared, nil)
	var payload types.Schema
	for _, i := range input.Source.Envelope.Payload(input.Declared) {
		payload = append(payload, input.Declared[i])
	}
	if payload != nil {
		declared(payload, config)
		suits(payload, false, input.Source.User(), config)
	}
	require(len(input.Decoded) == len(v.op.Schema), "it must decode as many columns as its schema has")
	for i, index := range input.Decoded {
		inRange("the index of a decoded column", index, 0, len(input.Declared)-1)
		require(i == 0 || input.Decoded[i-1] < index, "its decoded columns are not in the declared order")
		c, want := v.op.Schema[i], input.Declared[index].Type
		require(c.Type == want, "its column %s is %s, and is declared %s", c.Name, c.Type, want)
	}
	unmarked(v.op.Schema.Names()...)
	if input.Time != nil {
		v.expr(*input.Time, v.op.Schema, types.Timestamp.Type())
	}
}

func (v *validator) sink(output *Output) {
	succeed("its sink", output.Sink.Check(output.Declared))
	if name := output.Sink.Name; name == connector.RDBOutput {
		require(output.Format == nil, "a table takes no format")
		require(!slices.ContainsFunc(output.Declared, func(c types.Column) bool { return c.Type.Kind.IsNested() }), "a table cannot hold an ARRAY, MAP or ROW")
	} else if output.Sink.User().Typed() || name == connector.Blackhole {
		require(output.Format == nil, "%s takes no format", name)
	} else {
		require(output.Format != nil || name == connector.ConsoleOutput, "%s needs a format", name)
	}
	declared(output.Declared, output.Format)
	suits(output.Declared, true, output.Sink.User(), output.Format)
	fills(v.input(), output.Declared)
}

func (v *validator) functor(f *Functor, input types.Schema) {
	require(len(f.Exprs) == len(v.op.Schema), "it needs one expression for each column")
	for i, c := range v.op.Schema {
		v.expr(f.Exprs[i], input, c.Type)
		if f.Exprs[i].CEL != c.Name {
			unmarked(c.Name)
		}
	}
}

func (v *validator) rank(r *Rank, input types.Schema) {
	columns(input, r.Distinct, r.LimitBy, []string{Emission})
	for _, key := range r.OrderBy {
		column(input, key.Column)
	}
	require(r.Limit != 0, "its limit is 0, and must be positive, or -1 for none")
	require(r.Limit > 0 || len(r.LimitBy) == 0, "it has keys for a limit, and no limit")
	v.givesSomeOf(input)
}

// comparableKeys requires keys whose bytes are equal when their values are.
func comparableKeys(a, b types.Column) {
	require(block.ClassOf(a.Type.Kind) == block.ClassOf(b.Type.Kind) && (max(a.Type.Kind, b.Type.Kind) < types.Bytes || alike(a.Type, b.Type)),
		"it cannot match %s, which is %s, with %s, which is %s", a.Name, a.Type, b.Name, b.Type)
}

func key(input types.Schema, name string) types.Column {
	return types.Column{Name: name, Type: column(input, name)}
}

// own returns columns that an operator makes for itself.
func own(names ...string) (schema types.Schema) {
	for _, name := range names {
		schema = append(schema, types.Column{Name: name, Type: ownTypes[name].Type()})
	}
	return schema
}

func (v *validator) join(j *Join) {
	inRange("the number of sides", len(j.Sides), 1, 2)
	inputs := v.schemas(len(j.Sides), math.MaxInt)[:len(j.Sides)]
	both := slices.Concat(inputs...)
	distinct("the pair of its sides", both.Names())
	first := j.Sides[0]
	for i, side := range j.Sides {
		w := side.Window
		require(i == 0 || w.Measure != ByChanges, "only the first side can take the changes of an earlier join")
		if w.Measure == ByRows && w.Size == 0 && !w.Batch && w.SortBy == "" {
			w.Size = 1 // a side may keep no rows
		}
		window(w, nil, inputs[i])
		inRange("the turn of a side", side.Turn, 0, MaxOperators)
		require(len(side.Keys) == len(first.Keys), "its sides have %d and %d keys", len(first.Keys), len(side.Keys))
		for k, name := range side.Keys {
			comparableKeys(key(inputs[0], first.Keys[k]), key(inputs[i], name))
		}
		v.sideDistribution(j, side, inputs[i])
	}
	if j.On != nil {
		v.expr(*j.On, both, types.Boolean.Type())
	}
	if j.Regular {
		v.regularJoin(j)
	}
	if j.Interval != nil {
		v.interval(j)
	}
	inRange("its stage", j.Stage, 0, MaxOperators)
	for op := v.op; ; op = v.inputs[op.ID][0] {
		if join, ok := op.Body.(*Join); ok && join.Stage == 0 {
			break
		}
		require(len(v.inputs[op.ID]) > 0, "its stage is %d, and no join comes before it", j.Stage)
	}
	both = slices.DeleteFunc(both, func(c types.Column) bool { return ownTypes[c.Name] != types.Null }) // it hands on none of those
	if j.Batches() {
		v.givesSomeOf(slices.Concat(own(WindowStart, WindowEnd, Emission), both))
	} else {
		v.givesSomeOf(slices.Concat(own(Change, Pair, Emission), both))
	}
}

func (v *validator) combine(c *Combine) {
	require(len(c.Keys) >= 2, "it needs at least 2 keys")
	inputs := v.schemas(len(c.Keys), len(c.Keys))
	for i, name := range c.Keys {
		comparableKeys(key(inputs[0], c.Keys[0]), key(inputs[i], name))
	}
	inRange("the number of shards", c.Shards, 0, MaxShards)
	all := slices.Concat(inputs...)
	distinct("the row of its inputs", all.Names())
	v.givesSomeOf(all)
	unmarked(v.op.Schema.Names()...)
}
