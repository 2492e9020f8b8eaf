package plan

import "github.com/beamcql/beamcql/internal/data/types"

// Deduplicate keeps one row for each key: the last to arrive of those that have not been retracted.
// Its schema is any of its input's columns.
type Deduplicate struct {
	Key       []string `json:"key,omitempty"`
	KeepFirst bool     `json:"keep_first,omitzero"`
	// Upserts are a changelog without UpdateBefore: a row replaces the one with its key, and a Delete needs only the
	// key. FromUpserts means that the input is upserts. ToUpserts means that the output is, which only an Output can
	// then read.
	FromUpserts bool `json:"from_upserts,omitzero"`
	ToUpserts   bool `json:"to_upserts,omitzero"`

	Distribution Distribution `json:"distribution,omitzero"`
}

func (dd *Deduplicate) String() string {
	if dd.KeepFirst {
		return "the first row" + forEach(dd.Key)
	}
	return "the last row" + forEach(dd.Key)
}

// Kind names the operator.
func (*Deduplicate) Kind() string { return "deduplicate" }

// Traits implements Body.
func (dd *Deduplicate) Traits() Traits {
	t := tableTraits(dd.Distribution)
	if !dd.KeepFirst {
		t.Emits = Changelog
	}
	return t
}

func (dd *Deduplicate) reads(int, types.Schema) []string { return dd.Key }

func (*Deduplicate) narrow(op *Operator, wanted Wanted) []string {
	return op.keepColumns(wanted).Names()
}

func (dd *Deduplicate) validate(v *validator) {
	input := v.input()
	columns(input, dd.Key)
	require(!dd.KeepFirst || !dd.FromUpserts && !dd.ToUpserts, "of upserts, it must keep the last")
	distribution(dd.Distribution, input, dd.Key)
	v.givesSomeOf(input)
	notEmission(v.op.Schema.Names()...)
}

func (dd *Deduplicate) explain(d *description) {
	d.say("keeps", "%s", dd)
	if dd.ToUpserts {
		d.say("emits", "upserts and deletes")
	}
}
