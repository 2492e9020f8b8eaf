package rank

import (
	"slices"

	"github.com/beamcql/beamcql/internal/data/block"
	"github.com/beamcql/beamcql/internal/operator/kernel"
	"github.com/beamcql/beamcql/internal/operator/state"
	"github.com/beamcql/beamcql/internal/plan"
)

// MostLeaders is the largest limit for which dropping rows before the shuffle of a plan.Number pays.
const MostLeaders = 1024

// A Thinner runs before the shuffle of an operator that keeps only the first rows of each group. It returns those rows
// of a block that may be among the first, whatever other rows the operator gets. It must never see a row twice.
type Thinner func(b *block.Block) *block.Block

// NewThinner returns the Thinner of a plan.Rank or a plan.Number that has a limit.
func NewThinner(o kernel.Spec) Thinner {
	if number, ok := o.Body.Body.(*plan.Number); ok {
		n := newNumberer(o.Context, *number)
		l := &leaders{limit: n.Limit, dense: n.Numbering == plan.ByDenseRank, appendOrder: n.appendOrder}
		l.appendGroup = func(dst []byte, b *block.Block, row int) []byte {
			dst = b.AppendKeys(dst, n.partitionBy, row)
			if n.PerWindow {
				dst = block.AppendIntKey(dst, b.Time[row])
			}
			return dst
		}
		return l.thin
	}
	r := NewRanker(o.Context, *o.Body.Body.(*plan.Rank)) //nolint:forcetypeassert // the only other
	if len(r.distinct) > 0 {
		// No limit applies yet: a row that counts against it here may have an earlier copy elsewhere, and so be dropped itself.
		return func(b *block.Block) *block.Block { return b.Take(r.firsts(b, r.distinct, 1)) }
	}
	l := &leaders{limit: r.rank.Limit, appendOrder: r.appendTail}
	var emission block.Place
	var emissionKey []byte // which the rows of an emission share
	l.appendGroup = func(dst []byte, b *block.Block, row int) []byte {
		if e := r.emission(b, row); e != emission || emissionKey == nil {
			emission, emissionKey = e, e.AppendKey(emissionKey[:0])
		}
		return b.AppendKeys(append(dst, emissionKey...), r.limitBy, row)
	}
	return l.thin
}

// leaders remembers the best rows of each group so far, and drops a row that enough of them beat.
type leaders struct {
	limit int64
	dense bool // rows that tie count as one
	// appendGroup appends what is equal for the rows of a group, and appendOrder what sorts them within it.
	appendGroup, appendOrder func(dst []byte, b *block.Block, row int) []byte

	groups    state.Table
	best      []bestOrders // by group
	heldBytes int          // of the blocks' orders, whose memory the groups' share

	// These are reused for each block.
	rows, groupOfRow []int32
	key              []byte
	orders           block.Texts
}

// bestOrders is the orders of a group's leaders.
type bestOrders struct {
	orders []string
	// bar is the order of the last leader, once there are as many as the limit. A row that sorts after it is dropped.
	bar    string
	hasBar bool
	sorted int // how many orders there were when they were last sorted
}

func (l *leaders) thin(b *block.Block) *block.Block {
	const mostGroups, mostBytes = 1 << 17, 32 << 20
	if l.groups.Len() > mostGroups || l.heldBytes > mostBytes {
		l.groups, l.best, l.heldBytes = state.Table{}, nil, 0
	}
	rows, groups := l.contenders(b)
	l.heldBytes += len(l.orders.Bytes)
	orders := l.orders.Strings()
	for i, group := range groups {
		best := &l.best[group]
		if best.orders == nil { // most groups are small, and this spares them from growing step by step
			best.orders = make([]string, 0, min(l.limit, 6)+2)
		}
		best.orders = append(best.orders, orders[i])
	}
	kept := rows[:0]
	for i, group := range groups {
		best := &l.best[group]
		l.raiseBar(best)
		if !best.hasBar || orders[i] <= best.bar {
			kept = append(kept, rows[i])
		}
	}
	if len(kept) == b.Len() {
		return b
	}
	return b.Take(kept)
}

// contenders returns the rows that pass their groups' bars, with those groups. It leaves their orders in l.orders.
func (l *leaders) contenders(b *block.Block) (rows, groups []int32) {
	rows, groups = l.rows[:0], l.groupOfRow[:0]
	group := int32(state.None)
	for row := range b.Len() {
		l.key = l.appendGroup(l.key[:0], b, row)
		if group == state.None || l.groups.Keys[group] != string(l.key) { // comparing is cheaper than hashing
			group, _ = l.groups.Find(l.key)
		}
		start, best := len(l.orders.Bytes), state.At(&l.best, group)
		l.orders.Bytes = l.appendOrder(l.orders.Bytes, b, row)
		if best.hasBar && string(l.orders.Bytes[start:]) > best.bar {
			l.orders.Bytes = l.orders.Bytes[:start]
			continue
		}
		l.orders.Cut()
		rows, groups = append(rows, int32(row)), append(groups, group)
	}
	l.rows, l.groupOfRow = rows, groups
	return rows, groups
}

// raiseBar cuts a group's orders down to the limit. A long list is sorted only once it has grown by a good part.
func (l *leaders) raiseBar(best *bestOrders) {
	if n := len(best.orders); int64(n) < l.limit || n <= best.sorted+best.sorted/8 {
		return
	}
	slices.Sort(best.orders)
	if l.dense {
		best.orders = slices.Compact(best.orders)
	}
	if int64(len(best.orders)) >= l.limit {
		best.orders, best.hasBar = best.orders[:l.limit], true
		if l.limit > 0 {
			best.bar = best.orders[l.limit-1]
		}
	}
	best.sorted = len(best.orders)
}
