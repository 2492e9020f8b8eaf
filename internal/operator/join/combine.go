package join

import (
	"slices"

	"github.com/beamcql/beamcql/internal/data/block"
	"github.com/beamcql/beamcql/internal/data/queue"
	"github.com/beamcql/beamcql/internal/operator/kernel"
	"github.com/beamcql/beamcql/internal/operator/state"
	"github.com/beamcql/beamcql/internal/plan"
)

// combine is the kernel of COMBINE. It queues each input's rows by key.
type combine struct {
	kernel.Untimed
	kernel.Unflushed
	stores   []state.Store // by input
	keyBy    []int         // by input, in its store
	suffixes []string      // by input
	from     []sideColumn  // by output column
	results  state.Builder

	keys   state.Table
	queues [][]queue.Queue[int32] // by key and input; at least one of a key's is empty
	key    []byte
}

// NewCombine returns the kernel of a plan.Combine.
func NewCombine(o kernel.Spec, c *plan.Combine) kernel.Ordered {
	k := &combine{results: state.Builder{Schema: o.Output}, from: make([]sideColumn, len(o.Output))}
	for input, schema := range o.Sides {
		names := slices.DeleteFunc(o.Output.Names(), func(name string) bool { return schema.Index(name) < 0 })
		s := state.NewStore(schema, append(names, c.Keys[input])...)
		for i, column := range o.Output {
			if stored := s.Schema.Index(column.Name); stored >= 0 {
				k.from[i] = sideColumn{input, stored}
			}
		}
		k.stores, k.keyBy = append(k.stores, s), append(k.keyBy, s.Schema.Index(c.Keys[input]))
		k.suffixes = append(k.suffixes, kernel.Ordinal(o.ID)+kernel.Ordinal(input))
	}
	return k
}

func (k *combine) Process(inputs []*block.Block, out kernel.Output) {
	kernel.Interleave(inputs, k.suffixes, func(input, row int) {
		b, from := inputs[input], k.stores[input].FromInput
		if b.Columns[from[k.keyBy[input]]].IsNull(row) {
			return
		}
		key := k.hold(input, b, from, row)
		if !slices.ContainsFunc(k.queues[key], func(q queue.Queue[int32]) bool { return q.Len() == 0 }) {
			place := b.Place(row)
			place.Tail += k.suffixes[input]
			k.consume(key, place)
			k.results.Flush(block.Rows, out)
		}
	})
	k.results.Flush(1, out)
}

// hold queues a row of b and returns its key. columns says where the store's columns are in b.
func (k *combine) hold(input int, b *block.Block, columns []int, row int) (key int32) {
	k.key = b.Columns[columns[k.keyBy[input]]].AppendKey(k.key[:0], row)
	key, _ = k.keys.Find(k.key)
	queues := state.At(&k.queues, key)
	*queues = block.Resized(*queues, len(k.stores))
	(*queues)[input].Push(k.stores[input].Put(b, columns, row))
	return key
}

// consume emits one result, made of the oldest row in each of a key's queues.
func (k *combine) consume(key int32, place block.Place) {
	queues := k.queues[key]
	rows, row := k.results.Next()
	for i, from := range k.from {
		rows.Columns[i].Set(row, k.stores[from.side].Rows.Columns[from.column], int(queues[from.side].At(0)))
	}
	rows.SetPlace(row, place)
	k.results.N++
	left := 0
	for input := range queues {
		k.stores[input].Release(queues[input].Pop())
		left += queues[input].Len()
	}
	if left == 0 {
		k.keys.Drop(key)
	}
}

// Save returns the queued rows of each input.
func (k *combine) Save() []*block.Block {
	var snapshot []*block.Block
	for input := range k.stores {
		var slots []int32
		for _, key := range k.keys.All {
			waiting := &k.queues[key][input]
			for i := range waiting.Len() {
				slots = append(slots, waiting.At(i))
			}
		}
		snapshot = append(snapshot, k.stores[input].Snapshot(slots))
	}
	return snapshot
}

func (k *combine) Restore(snapshot []*block.Block) {
	for input, rows := range snapshot {
		for row := range rows.Len() {
			k.hold(input, rows, k.stores[input].Own, row)
		}
	}
}
