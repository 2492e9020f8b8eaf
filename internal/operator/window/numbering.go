package window

import (
	"cmp"
	"slices"
	"strings"

	"github.com/beamcql/beamcql/internal/data/block"
	"github.com/beamcql/beamcql/internal/operator/kernel"
	"github.com/beamcql/beamcql/internal/plan"
)

// numberer is what the kernels of a plan.Number share.
type numberer struct {
	plan.Number
	operator             int
	partitionBy, orderBy []int
	output               []int // the input's column for each of the operator's, or none for the number
	key                  []byte
}

func newNumberer(c kernel.Context, number plan.Number) numberer {
	n := numberer{Number: number, operator: c.ID, partitionBy: c.Input.Indexes(number.PartitionBy)}
	for _, key := range number.OrderBy {
		n.orderBy = append(n.orderBy, c.Input.Index(key.Column))
	}
	for _, column := range c.Output {
		n.output = append(n.output, c.Input.Index(column.Name))
	}
	return n
}

func newNumbering(o Operator) Ordered {
	if o.Number.PerWindow {
		return &byInstants{inner: &windowNumbering{numberer: newNumberer(o.Context, *o.Number)}}
	}
	k := &streamNumbering{numberer: newNumberer(o.Context, *o.Number)}
	return expiringKeys(o, oneInput{k}, k, o.Number.PartitionBy)
}

// appendOrder appends what orders a row in its partition. Two rows tie if that is equal.
func (n *numberer) appendOrder(dst []byte, b *block.Block, row int) []byte {
	for i, column := range n.orderBy {
		start := len(dst)
		dst = b.Columns[column].AppendKey(dst, row)
		if n.OrderBy[i].Descending {
			block.Invert(dst[start:])
		}
	}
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

// tally is how far the numbering of a partition has come.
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
		if column == none {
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
	untimed
	unflushed
	partitions table
	tallies    []tally // by partition
	lastTimes  []int64 // the same
}

func (k *streamNumbering) Process(b *block.Block, out kernel.Output) {
	var rows []int32
	var numbers []int64
	for row, time := range b.Time {
		k.key = b.AppendKeys(k.key[:0], k.partitionBy, row)
		partition, _ := k.partitions.find(k.key)
		last := stateOf(&k.lastTimes, partition)
		if number := stateOf(&k.tallies, partition).next(k.Numbering, *last == time); k.within(number) {
			rows, numbers = append(rows, int32(row)), append(numbers, number)
		}
		*last = time
	}
	handOn(k.numbered(b, rows, numbers).AtOwnTime(), out) // a late row stays late for what follows
}

func (k *streamNumbering) forget(key []byte) {
	if partition, found := k.partitions.lookup(key); found {
		k.partitions.drop(partition)
		k.tallies[partition] = tally{}
	}
}

// Save returns a row for each partition: its key, its tally and the time of its last row.
func (k *streamNumbering) Save() *block.Block {
	keys, rows, numbers, lastTimes := block.Of[string](), block.Of[int64](), block.Of[int64](), block.Of[int64]()
	for key, partition := range k.partitions.all {
		keys.Strings = append(keys.Strings, key)
		rows.Ints = append(rows.Ints, k.tallies[partition].rows)
		numbers.Ints = append(numbers.Ints, k.tallies[partition].number)
		lastTimes.Ints = append(lastTimes.Ints, k.lastTimes[partition])
	}
	state := &block.Block{Columns: []*block.Vector{keys, rows, numbers, lastTimes}}
	state.Resize(k.partitions.len())
	return state
}

func (k *streamNumbering) Restore(state *block.Block) {
	for row, key := range state.Columns[0].Strings {
		partition, _ := k.partitions.find([]byte(key))
		*stateOf(&k.tallies, partition) = tally{state.Columns[1].Ints[row], state.Columns[2].Ints[row]}
		*stateOf(&k.lastTimes, partition) = state.Columns[3].Ints[row]
	}
}

// windowNumbering numbers the rows of closed windows. A window's results are in the order of their partitions and numbers.
type windowNumbering struct {
	numberer
	texts block.Texts
}

func (k *windowNumbering) process(b *block.Block, out kernel.Output) {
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
		end = instantEnd(b.Time, start)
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
	handOn(results, out)
}

func (*windowNumbering) Save() *block.Block   { return &block.Block{} }
func (*windowNumbering) Restore(*block.Block) {}

// MostLeaders is the largest limit for which Leaders pay.
const MostLeaders = 1024

// Leaders drop, before the shuffle of a plan.Number, the rows that enough others of their partition have beaten.
// They must never see a row twice.
type Leaders struct {
	numberer
	partitions table
	best       [][]string // by partition: at most Limit orders, sorted
	heldBytes  int        // of the blocks' orders, which those share

	partitionOf []int32
	texts       block.Texts
}

// NewLeaders returns Leaders that have seen no row, for a Number that has a limit.
func NewLeaders(c kernel.Context, number plan.Number) *Leaders {
	return &Leaders{numberer: newNumberer(c, number)}
}

// Thin hands on the rows of b that may be within the limit.
func (l *Leaders) Thin(b *block.Block, out kernel.Output) {
	const mostPartitions, mostBytes = 1 << 17, 32 << 20
	if len(l.partitions.keys) > mostPartitions || l.heldBytes > mostBytes {
		l.partitions = table{}
		l.best = nil
		l.heldBytes = 0
	}
	l.partitionOf = block.Resized(l.partitionOf, b.Len())
	for row, time := range b.Time {
		l.key = b.AppendKeys(l.key[:0], l.partitionBy, row)
		if l.PerWindow {
			l.key = block.AppendIntKey(l.key, time)
		}
		l.partitionOf[row], _ = l.partitions.find(l.key)
		l.texts.Bytes = l.appendOrder(l.texts.Bytes, b, row)
		l.texts.Cut()
	}
	l.heldBytes += len(l.texts.Bytes)
	orders := l.texts.Strings()
	for row, order := range orders {
		l.offer(stateOf(&l.best, l.partitionOf[row]), order)
	}
	handOn(b.Keep(func(row int) bool {
		best := l.best[l.partitionOf[row]]
		return orders[row] <= best[len(best)-1]
	}), out)
}

func (l *Leaders) offer(best *[]string, order string) {
	full := int64(len(*best)) == l.Limit
	if full && order >= (*best)[l.Limit-1] {
		return
	}
	at, known := slices.BinarySearch(*best, order)
	if known && l.Numbering == plan.ByDenseRank {
		return
	}
	if full {
		*best = (*best)[:l.Limit-1]
	}
	*best = slices.Insert(*best, at, order)
}
