package plan

import (
	"slices"

	"github.com/beamcql/beamcql/internal/data/types"
)

// Previous adds to each row some values of earlier rows in its window.
// Its schema is its input's, followed by a column for each of Lags.
type Previous struct {
	Window       Window       `json:"window"`
	Lags         []Lag        `json:"lags,omitempty"`
	Distribution Distribution `json:"distribution,omitzero"`
}

// Lag is the value of a column, Back rows earlier.
type Lag struct {
	Column string `json:"column"`
	Back   int64  `json:"back"`
}

// Kind names the operator.
func (*Previous) Kind() string { return "previous" }

// Traits implements Body.
func (p *Previous) Traits() Traits {
	return Traits{
		Time: WaitsForTime, State: WindowState, Emits: AsInput, Shuffles: true,
		Inputs:  []Distribution{p.Distribution},
		Horizon: func(Settings) (int64, bool) { return p.Window.horizon(false) },
	}
}

func (p *Previous) reads(int, types.Schema) (columns []string) {
	columns = p.Window.Columns()
	for _, lag := range p.Lags {
		columns = append(columns, lag.Column)
	}
	return columns
}

func (*Previous) narrow(op *Operator, wanted Wanted) []string { return wanted.among(op.Schema).Names() }

func (p *Previous) follow(input, own types.Schema) types.Schema {
	return slices.Concat(input, own[len(own)-len(p.Lags):])
}

func (p *Previous) validate(v *validator) {
	input := v.input()
	window(p.Window, nil, input)
	require(p.Window.SortBy == "" && p.Window.Measure != ByChanges, "its window must keep rows in their order of arrival")
	distribution(p.Distribution, input, p.Window.PartitionBy)
	require(len(v.op.Schema) == len(input)+len(p.Lags), "its schema needs its input's columns and one for each lag")
	want := slices.Clone(input)
	for _, lag := range p.Lags {
		inRange("the distance of a lag", lag.Back, 0, MaxWindowRows)
		c, t := v.op.Schema[len(want)], column(input, lag.Column)
		notEmission(c.Name)
		if !alike(c.Type, t) {
			c.Type = t
		}
		want = append(want, c)
	}
	v.gives(want)
}

func (p *Previous) explain(d *description) {
	d.say("window", "%s", p.Window)
	added := d.op.Schema[len(d.op.Schema)-len(p.Lags):]
	for i, lag := range p.Lags {
		d.say("sets", "%s = previous(%d, %s)", added[i].Name, lag.Back, lag.Column)
	}
}
