package plan

import (
	"slices"
	"strings"

	"github.com/beamcql/beamcql/internal/data/types"
)

var sideNames = [...]string{"left", "right"}

func (d *description) join(j *Join, schema types.Schema) {
	if len(j.Sides) == 1 {
		d.say("window", "%s", j.Sides[0].Window)
		d.say("emits", "each row as it enters%s", j.extras(schema, "it leaves"))
		return
	}
	var conditions, padded []string
	for i, side := range j.Sides {
		d.say(sideNames[i], "%s", side.Window)
		if side.Outer {
			padded = append(padded, sideNames[i])
		}
	}
	for i, key := range j.Sides[0].Keys {
		conditions = append(conditions, key+" = "+j.Sides[1].Keys[i])
	}
	switch {
	case j.On != nil && conditions != nil:
		conditions = append(conditions, "then "+j.On.CEL)
	case j.On != nil:
		conditions = []string{j.On.CEL}
	case conditions == nil:
		conditions = []string{"every row with every row"}
	}
	d.say("matches", "%s", List(conditions))
	if j.Interval != nil {
		d.interval(j.Interval)
	}
	if padded != nil && j.Regular {
		d.say("pads", "a %s row with NULLs, for as long as it has no match", strings.Join(padded, " or "))
	} else if padded != nil {
		d.say("pads", "a %s row that has no match, with NULLs", strings.Join(padded, " or "))
	}
	d.say("emits", "%s%s", j.pairs(), j.extras(schema, "a pair leaves"))
}

// controlColumns explains the columns that a join adds for the operators after it.
func (d *description) controlColumns(schema types.Schema) {
	if schema.Index(Change) >= 0 {
		d.say("sets", "%s: below %d if the row enters, from %[2]d if it leaves, from %d for a tick", Change, Removes, Ticks)
	}
	if schema.Index(Pair) >= 0 {
		d.say("sets", "%s: the same when a row enters and when it leaves", Pair)
	}
	if schema.Index(Emission) >= 0 {
		d.say("sets", "%s: tells which rows are emitted together", Emission)
	}
}

// pairs says when a join of two sides emits.
func (j *Join) pairs() string {
	passive := slices.IndexFunc(j.Sides, func(side Side) bool { return side.Passive })
	switch {
	case j.Batches() && j.Sides[0].Window.Measure == Unbounded:
		return "when the input ends, every pair"
	case j.Batches():
		return "when a batch closes, its pairs with the other side's batch of the same period"
	case j.Sides[0].Passive && j.Sides[1].Passive:
		return "nothing of its own: its pairs wait for a later join"
	case passive >= 0:
		return "when a row enters on the " + sideNames[1-passive] + ", a pair for each match on the " + sideNames[passive]
	}
	return "when a row enters on either side, a pair for each match on the other"
}

// extras describes the rows, other than pairs, that a join emits for the operators after it.
func (j *Join) extras(schema types.Schema, leaving string) (text string) {
	if schema.Index(Pair) >= 0 {
		text += "; a notice when " + leaving
	}
	if j.Ticks {
		text += "; a tick for each arrival"
	}
	return text
}
