package kernel

import (
	"github.com/beamcql/beamcql/internal/data/block"
	"github.com/beamcql/beamcql/internal/data/types"
	"github.com/beamcql/beamcql/internal/expr/tablefunc"
	"github.com/beamcql/beamcql/internal/plan"
)

// User runs a user's operator. With state it needs the rows of each key in the stream's order, as package window gives them.
type User struct {
	tablefunc.Runner
	id         int
	output     types.Schema
	args, keys []int
}

// NewUser opens a user's operator.
func NewUser(c Context, u *plan.UserOperator) (*User, error) {
	runner, err := tablefunc.Start(u.Use, c.Extensions.Files, u.Input, u.Emitted(c.Output), u.Distribution.Keyed)
	return &User{runner, c.ID, c.Output, c.Input.Indexes(u.Args), c.Input.Indexes(u.Distribution.Fields)}, err
}

// Process hands on what the operator emits for each row, at that row's place and in the order emitted.
func (u *User) Process(b *block.Block, out Output) {
	args, places, results := b.Select(u.args).Columns, b.Select(nil), tablefunc.NewRows(u.output)
	var key []byte
	var causes, ordinals []int32 // of each result
	for row := range b.Len() {
		key = b.AppendKeys(key[:0], u.keys, row)
		if err := u.Step(key, args, row, results); err != nil {
			out.Fault(Fault{Place: b.Place(row), Reason: err.Error})
			if out.Err() != nil {
				return
			}
		}
		for ordinal := range results.N - len(causes) {
			causes, ordinals = append(causes, int32(row)), append(ordinals, int32(ordinal))
		}
		if results.N >= block.Rows || results.N > 0 && row == b.Len()-1 {
			emitted := places.Take(causes).With(results.Columns).ExtendTails(u.id, func(dst []byte, result int) []byte {
				return block.AppendIntKey(dst, int64(ordinals[result]))
			})
			out.Rows(emitted)
			if out.Err() != nil {
				return
			}
			results = tablefunc.NewRows(u.output)
			causes = causes[:0]
			ordinals = ordinals[:0]
		}
	}
}
