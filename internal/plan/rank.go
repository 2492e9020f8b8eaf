package plan

import (
	"fmt"
	"slices"
	"strings"

	"github.com/beamcql/beamcql/internal/data/types"
)

// Rank applies DISTINCT, ORDER BY and LIMIT inside each emission of an Aggregate. It emits some of its input's columns.
type Rank struct {
	Distinct []string  `json:"distinct,omitempty"`
	OrderBy  []SortKey `json:"order_by,omitempty"`
	Limit    int64     `json:"limit"` // negative for none
	LimitBy  []string  `json:"limit_by,omitempty"`
	// Scattered means that an emission's rows come from several shards. If Thins, they must first be gathered by their
	// time.
	Scattered bool `json:"scattered,omitzero"`
	Final     bool `json:"final,omitzero"` // the only emission is that of the end of the input
}

// Thins reports whether r drops rows, for which it must see each emission whole.
func (r *Rank) Thins() bool { return r.Limit >= 0 || len(r.Distinct) > 0 }

// Kind names the operator.
func (*Rank) Kind() string { return "rank" }

// Traits implements Body.
func (*Rank) Traits() Traits {
	return Traits{Time: WaitsForTime, Timeless: true, State: NoState, Emits: AsInput}
}

func (r *Rank) reads(int, types.Schema) []string {
	return slices.Concat(r.Distinct, r.LimitBy, []string{Emission}, sortColumns(r.OrderBy))
}

func (*Rank) narrow(op *Operator, wanted Wanted) []string { return op.keepColumns(wanted).Names() }

func (r *Rank) validate(v *validator) {
	input := v.input()
	columns(input, r.Distinct, r.LimitBy, []string{Emission})
	for _, key := range r.OrderBy {
		column(input, key.Column)
	}
	require(r.Limit != 0, "its limit is 0, and must be positive, or -1 for none")
	require(r.Limit > 0 || len(r.LimitBy) == 0, "it has keys for a limit, and no limit")
	v.givesSomeOf(input)
}

func (r *Rank) explain(d *description) { d.say("does", "%s", r) }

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
