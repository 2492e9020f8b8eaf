package rank

import (
	"cmp"
	"slices"
	"strings"

	"github.com/beamcql/beamcql/internal/data/block"
	"github.com/beamcql/beamcql/internal/operator/kernel"
	"github.com/beamcql/beamcql/internal/operator/state"
	"github.com/beamcql/beamcql/internal/plan"
)

// numberer is what the kernels of a plan.Number share.
type numberer struct {
	plan.Number
	operator    int
	partitionBy []int
	orderBy     kernel.SortKeys
	output      []int // for each output column, the input's column, or state.None for the number
	key         []byte
}

func newNumberer(c kernel.Context, number plan.Number) numberer {
	n := numberer{Number: number, operator: c.ID, partitionBy: c.Input.Indexes(number.PartitionBy)}
	n.orderBy = kernel.NewSortKeys(c.Input, number.OrderBy)
	for _, column := range c.Output {
		n.output = append(n.output, c.Input.Index(column.Name))
	}
	return n
}

// NewNumber returns the kernel of a plan.Number.
func NewNumber(o kernel.Spec, n *plan.Number) kernel.Ordered {
	if n.PerWindow {
		return kernel.NewByInstants(&windowNumbering{numberer: newNumberer(o.Context, *n)})
	}
	k := &streamNumbering{numberer: newNumberer(o.Context, *n)}
	return state.ExpiringKeys(o, kernel.OneInput(k), k, n.PartitionBy)
}

// appendOrder appends bytes that order a row within its partition. Two rows tie if theirs are equal.
func (n *numberer) appendOrder(dst []byte, b *block.Block, row int) []byte {
	dst = n.orderBy.Append(dst, b, row)
	switch start := len(dst); {
	case n.Numbering == plan.ByRowNumber:
		dst = b.Place(row).AppendKey(dst)
		if n.LastFirst {
			block.Invert(dst[start:])
		}
	case !n.PerWindow:
		dst = block.AppendIntKey(dst, b.Time[row])
	}
	return dst
}

// tally counts the rows of a partition so far, and has the number of the last.
type tally struct{ rows, number int64 }

// next returns the number of one more row, which may tie with the one before.
func (t *tally) next(numbering plan.Numbering, ties bool) int64 {
	t.rows++
	switch {
	case numbering != plan.ByRowNumber && ties && t.rows > 1:
	case numbering == plan.ByDenseRank:
		t.number++
	default:
		t.number = t.rows
	}
	return t.number
}

func (n *numberer) within(number int64) bool { return n.Limit < 0 || number <= n.Limit }

// numbered returns the operator's columns of some rows of b.
func (n *numberer) numbered(b *block.Block, rows []int32, numbers []int64) *block.Block {
	results := b.With(nil).Take(rows)
	for _, column := range n.output {
		if column == state.None {
			results.Columns = append(results.Columns, block.Of(numbers...))
		} else {
			results.Columns = append(results.Columns, b.Columns[column].Take(rows))
		}
	}
	return results
}

// streamNumbering numbers rows as they arrive. It keeps a tally for each partition, and no rows.
type streamNumbering struct {
	numberer
	kernel.Untimed
	kernel.Unflushed
	partitions state.Table
	tallies    []tally // by partition
	lastTimes  []int64 // by partition: the time of its last row
}

func (k *streamNumbering) Process(b *block.Block, out kernel.Output) {
	var rows []int32
	var numbers []int64
	for row, time := range b.Time {
		k.key = b.AppendKeys(k.key[:0], k.partitionBy, row)
		partition, _ := k.partitions.Find(k.key)
		last := state.At(&k.lastTimes, partition)
		if number := state.At(&k.tallies, partition).next(k.Numbering, *last == time); k.within(number) {
			rows, numbers = append(rows, int32(row)), append(numbers, number)
		}
		*last = time
	}
	kernel.EmitInBlocks(k.numbered(b, rows, numbers).AtOwnTime(), out) // a late row stays late for what follows
}

func (k *streamNumbering) Forget(key []byte) {
	if partition, found := k.partitions.Lookup(key); found {
		k.partitions.Drop(partition)
		k.tallies[partition] = tally{}
	}
}

// Save returns a row for each partition: its key, its tally and the time of its last row.
func (k *streamNumbering) Save() *block.Block {
	keys, rows, numbers, lastTimes := block.Of[string](), block.Of[int64](), block.Of[int64](), block.Of[int64]()
	for key, partition := range k.partitions.All {
		keys.Strings = append(keys.Strings, key)
		rows.Ints = append(rows.Ints, k.tallies[partition].rows)
		numbers.Ints = append(numbers.Ints, k.tallies[partition].number)
		lastTimes.Ints = append(lastTimes.Ints, k.lastTimes[partition])
	}
	snapshot := &block.Block{Columns: []*block.Vector{keys, rows, numbers, lastTimes}}
	snapshot.Resize(k.partitions.Len())
	return snapshot
}

func (k *streamNumbering) Restore(snapshot *block.Block) {
	for row, key := range snapshot.Columns[0].Strings {
		partition, _ := k.partitions.Find([]byte(key))
		*state.At(&k.tallies, partition) = tally{snapshot.Columns[1].Ints[row], snapshot.Columns[2].Ints[row]}
		*state.At(&k.lastTimes, partition) = snapshot.Columns[3].Ints[row]
	}
}

// windowNumbering numbers the rows of closed windows. A window's results are in the order of their partitions and numbers.
//
// It is separate from Ranker, which cuts each emission at exactly LIMIT rows and keeps their origins and positions.
// This kernel takes all the rows of one time, keeps ties under RANK and DENSE_RANK, and gives its results new places.
type windowNumbering struct {
	numberer
	texts block.Texts
}

func (k *windowNumbering) ProcessInstants(b *block.Block, out kernel.Output) {
	order, partitionEnds := make([]int32, b.Len()), make([]int32, b.Len())
	for row := range b.Len() {
		start := len(k.texts.Bytes)
		k.texts.Bytes = b.AppendKeys(k.texts.Bytes, k.partitionBy, row)
		order[row], partitionEnds[row] = int32(row), int32(len(k.texts.Bytes)-start)
		k.texts.Bytes = k.appendOrder(k.texts.Bytes, b, row)
		k.texts.Cut()
	}
	keys := k.texts.Strings()
	partitionOf := func(row int32) string { return keys[row][:partitionEnds[row]] }
	var rows []int32
	var numbers []int64
	var end int
	for start := 0; start < b.Len(); start = end {
		end = kernel.InstantEnd(b.Time, start)
		window := order[start:end]
		slices.SortFunc(window, func(x, y int32) int { return cmp.Or(strings.Compare(keys[x], keys[y]), int(x-y)) })
		var t tally
		for i, row := range window {
			before := window[max(i-1, 0)]
			if partitionOf(row) != partitionOf(before) {
				t = tally{}
			}
			if number := t.next(k.Numbering, keys[row] == keys[before]); k.within(number) {
				rows, numbers = append(rows, row), append(numbers, number)
				k.texts.Bytes = block.AppendIntKey(append(k.texts.Bytes, partitionOf(row)...), t.rows)
				k.texts.Cut()
			}
		}
	}
	results := k.numbered(b, rows, numbers)
	results.Tail = k.texts.Strings()
	for row := range rows {
		results.Origin[row], results.Position[row] = block.Origin(block.Release, k.operator, 0), 0
	}
	kernel.EmitInBlocks(results, out)
}

func (*windowNumbering) Save() *block.Block   { return &block.Block{} }
func (*windowNumbering) Restore(*block.Block) {}
