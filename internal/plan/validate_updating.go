package plan

import (
	"slices"

	"github.com/beamcql/beamcql/internal/data/chrono"
	"github.com/beamcql/beamcql/internal/data/types"
)

// changelogs requires that only the operators which can take a changelog get one.
func (v *validator) changelogs() {
	const longest = MaxWindowDays * chrono.MillisPerDay
	v.op = nil
	inRange("the time to live of state", v.plan.Settings.StateTTL, 0, longest)
	inRange("the length of a mini-batch", v.plan.Settings.MiniBatch, 0, longest)
	updating := v.plan.Updating()
	for _, v.op = range v.plan.Operators {
		for _, input := range v.inputs[v.op.ID] {
			last, _ := input.Body.(*Deduplicate)
			upserts := last != nil && last.ToUpserts
			if source, ok := input.Body.(*Input); ok && source.Source.Upserts {
				v.upsertReaders(input)
			}
			if output, ok := v.op.Body.(*Output); ok {
				require(!updating[input.ID] || output.Sink.TakesChanges() || upserts && output.Sink.TakesUpserts(), "its sink cannot take the updates of operator %d", input.ID)
			} else {
				require(!updating[input.ID] || TakesChanges(v.op.Body) && !upserts, "it cannot take the updates of operator %d", input.ID)
			}
		}
	}
}

// upsertReaders requires that the operator in hand, which reads a source of upserts, makes a changelog of them.
func (v *validator) upsertReaders(source *Operator) {
	d, ok := v.op.Body.(*Deduplicate)
	require(ok && d.FromUpserts, "it cannot take the upserts of operator %d", source.ID)
}

func sortKeys(keys []SortKey, input types.Schema) {
	inRange("the number of sort keys", len(keys), 0, maxColumns)
	for _, key := range keys {
		column(input, key.Column)
	}
}

func (v *validator) topN(t *TopN, input types.Schema) {
	columns(input, t.PartitionBy)
	sortKeys(t.OrderBy, input)
	require(t.Limit != 0, "its limit is 0, and must be positive, or -1 for none")
	require(input.Index(t.Number) < 0, "its input has the column %.60q already", t.Number)
	distribution(t.Distribution, input, t.PartitionBy)
	v.givesSomeOf(append(slices.Clone(input), types.Column{Name: t.Number, Type: types.Long.Type()}))
	unmarked(v.op.Schema.Names()...)
}

func (v *validator) deduplicate(d *Deduplicate, input types.Schema) {
	columns(input, d.Key)
	require(!d.KeepFirst || !d.FromUpserts && !d.ToUpserts, "of upserts, it must keep the last")
	distribution(d.Distribution, input, d.Key)
	v.givesSomeOf(input)
	unmarked(v.op.Schema.Names()...)
}

func (v *validator) settle(s *Settle, input types.Schema) {
	sortKeys(s.OrderBy, input)
	v.givesSomeOf(input)
	unmarked(v.op.Schema.Names()...)
}

func (v *validator) changes(c *Changes, input types.Schema) {
	require(len(v.op.Schema) > 0, "it needs a column for the kind of change")
	want := types.Schema{{Name: v.op.Schema[0].Name, Type: types.String.Type()}}
	if !c.Text {
		want = append(want, input...)
	}
	v.gives(want)
}

func updatingAggregate(a *Aggregate) {
	require(a.Window.Measure == Unbounded && !a.Window.Batch && !a.Window.ExcludeNow && !a.Window.Peers && a.Shape == PerGroup && !a.Bounds && !a.Marks,
		"an aggregate that updates has no window, and only a row for each group")
}

func (v *validator) regularJoin(j *Join) {
	v.schemas(2, 2)
	require(len(j.Sides) == 2 && j.Stage == 0 && !j.Ticks, "a regular join has two sides, and neither a stage nor ticks")
	for _, side := range j.Sides {
		require(side.Window.Measure == Unbounded && !side.Window.Batch && !side.Passive, "the sides of a regular join keep all rows, and both emit")
	}
	for _, c := range v.op.Schema {
		require(ownTypes[c.Name] == types.Null, "a regular join does not make the column %s", c.Name)
	}
}
