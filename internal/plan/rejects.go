package plan

import "github.com/beamcql/beamcql/internal/data/types"

// Rejects gives the bad and late rows of every operator that does not follow it. Its schema is any of RejectsSchema.
// Its inputs are the sources that nothing else reads: they are decoded for their bad records alone.
type Rejects struct{}

// Kind names the operator.
func (*Rejects) Kind() string { return "rejects" }

// RejectsSchema is that of the built-in stream.
var RejectsSchema = types.Schema{
	{Name: "stream", Type: types.String.Type()}, {Name: "kind", Type: types.String.Type()}, {Name: "position", Type: types.String.Type()},
	{Name: "reason", Type: types.String.Type()}, {Name: "raw", Type: types.String.Type()},
}

// FeedsRejects returns for each operator whether its bad rows go to a Rejects.
func (p *Plan) FeedsRejects() []bool {
	feeds, found := make([]bool, len(p.Operators)), false
	for _, op := range p.Operators {
		_, isRejects := op.Body.(*Rejects)
		feeds[op.ID], found = !isRejects, found || isRejects
		for _, input := range p.Inputs(op) {
			feeds[op.ID] = feeds[op.ID] && feeds[input.ID]
		}
	}
	if !found {
		clear(feeds)
	}
	return feeds
}
