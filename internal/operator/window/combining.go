package window

import (
	"slices"

	"github.com/beamcql/beamcql/internal/data/block"
	"github.com/beamcql/beamcql/internal/data/queue"
	"github.com/beamcql/beamcql/internal/operator/kernel"
)

// combining is COMBINE.
type combining struct {
	untimed
	unflushed
	stores   []store      // by input
	keyBy    []int        // by input, in its store
	suffixes []string     // by input
	from     []sideColumn // by output column
	results  builder

	keys   table
	queues [][]queue.Queue[int32] // by key and input; at least one of a key's is empty
	key    []byte
}

func newCombining(o Operator) *combining {
	k := &combining{results: builder{schema: o.Output}, from: make([]sideColumn, len(o.Output))}
	for input, schema := range o.Sides {
		names := slices.DeleteFunc(o.Output.Names(), func(name string) bool { return schema.Index(name) < 0 })
		s := newStore(schema, append(names, o.Combine.Keys[input])...)
		for i, column := range o.Output {
			if stored := s.schema.Index(column.Name); stored >= 0 {
				k.from[i] = sideColumn{input, stored}
			}
		}
		k.stores, k.keyBy = append(k.stores, s), append(k.keyBy, s.schema.Index(o.Combine.Keys[input]))
		k.suffixes = append(k.suffixes, ordinal(o.ID)+ordinal(input))
	}
	return k
}

func (k *combining) Process(inputs []*block.Block, out kernel.Output) {
	interleave(inputs, k.suffixes, func(input, row int) {
		b, from := inputs[input], k.stores[input].from
		if b.Columns[from[k.keyBy[input]]].IsNull(row) {
			return
		}
		key := k.hold(input, b, from, row)
		if !slices.ContainsFunc(k.queues[key], func(q queue.Queue[int32]) bool { return q.Len() == 0 }) {
			place := b.Place(row)
			place.Tail += k.suffixes[input]
			k.consume(key, place)
			k.results.flush(block.Rows, out)
		}
	})
	k.results.flush(1, out)
}

// hold queues a row of b, in which the store's columns are those listed, and returns its key.
func (k *combining) hold(input int, b *block.Block, columns []int, row int) (key int32) {
	k.key = b.Columns[columns[k.keyBy[input]]].AppendKey(k.key[:0], row)
	key, _ = k.keys.find(k.key)
	queues := stateOf(&k.queues, key)
	*queues = block.Resized(*queues, len(k.stores))
	(*queues)[input].Push(k.stores[input].put(b, columns, row))
	return key
}

// consume makes a row of the oldest in each of a key's queues.
func (k *combining) consume(key int32, place block.Place) {
	queues := k.queues[key]
	rows, row := k.results.next()
	for i, from := range k.from {
		rows.Columns[i].Set(row, k.stores[from.side].rows.Columns[from.column], int(queues[from.side].At(0)))
	}
	rows.SetPlace(row, place)
	k.results.n++
	left := 0
	for input := range queues {
		k.stores[input].release(queues[input].Pop())
		left += queues[input].Len()
	}
	if left == 0 {
		k.keys.drop(key)
	}
}

// Save returns the queued rows of each input.
func (k *combining) Save() []*block.Block {
	var state []*block.Block
	for input := range k.stores {
		var slots []int32
		for _, key := range k.keys.all {
			slots = appendSlots(slots, &k.queues[key][input])
		}
		state = append(state, k.stores[input].save(slots))
	}
	return state
}

func (k *combining) Restore(state []*block.Block) {
	for input, rows := range state {
		for row := range rows.Len() {
			k.hold(input, rows, k.stores[input].own, row)
		}
	}
}
