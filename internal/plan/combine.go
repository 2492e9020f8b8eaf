package plan

import (
	"slices"
	"strings"

	"github.com/beamcql/beamcql/internal/data/types"
)

// Combine waits until every input has a row with the same key, and then emits one row made of the oldest of each. The
// inputs' column names all differ, and its schema is any of them.
type Combine struct {
	Keys   []string `json:"keys,omitempty"`  // a column of each input
	Shards int      `json:"shards,omitzero"` // as in Distribution
}

// Kind names the operator.
func (*Combine) Kind() string { return "combine" }

// Traits implements Body.
func (c *Combine) Traits() Traits {
	t := Traits{Time: WaitsForTime, Timeless: true, State: OpenState, Emits: AsInput, Shuffles: true}
	for i := range c.Keys {
		t.Inputs = append(t.Inputs, Distribution{Keyed: true, Fields: c.Keys[i : i+1], Shards: c.Shards})
	}
	return t
}

func (c *Combine) reads(input int, _ types.Schema) []string { return c.Keys[input : input+1] }

func (*Combine) narrow(op *Operator, wanted Wanted) []string { return op.keepColumns(wanted).Names() }

func (c *Combine) validate(v *validator) {
	require(len(c.Keys) >= 2, "it needs at least 2 keys")
	inputs := v.schemas(len(c.Keys), len(c.Keys))
	for i, name := range c.Keys {
		comparableKeys(key(inputs[0], c.Keys[0]), key(inputs[i], name))
	}
	inRange("the number of shards", c.Shards, 0, MaxShards)
	all := slices.Concat(inputs...)
	distinct("the row of its inputs", all.Names())
	v.givesSomeOf(all)
	notEmission(v.op.Schema.Names()...)
}

func (c *Combine) explain(d *description) {
	d.say("matches", "%s", strings.Join(c.Keys, " = "))
	d.say("emits", "once every input has a row with a key, one row from the oldest of each")
}
