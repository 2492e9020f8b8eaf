package window

import (
	"github.com/beamcql/beamcql/internal/data/block"
	"github.com/beamcql/beamcql/internal/plan"
)

// ordering is the order of the rows in a partition of a TopN or an Over.
type ordering struct {
	slotRows *block.Block // the ledger's
	sortKeys []plan.SortKey
	// orderBy are the columns of the sort keys, and tieBreaks those that order the rows of a changelog after them.
	orderBy, tieBreaks []int
	newest             bool
}

func newOrdering(o Operator, slotRows *block.Block, keys []plan.SortKey, newest bool) ordering {
	order := ordering{slotRows: slotRows, sortKeys: keys, newest: newest}
	for _, key := range keys {
		order.orderBy = append(order.orderBy, o.Input.Index(key.Column))
	}
	if o.Updating.Changelog && len(keys) > 0 {
		order.tieBreaks = o.Input.Indexes(o.Input.Names())
	}
	return order
}

// comparePeers orders a row of b and a slot by the sort keys alone.
func (o *ordering) comparePeers(b *block.Block, row int, slot int32) int {
	for i, column := range o.orderBy {
		if order := compareValues(b.Columns[column], row, o.slotRows.Columns[column], int(slot)); order != 0 && o.sortKeys[i].Descending {
			return -order
		} else if order != 0 {
			return order
		}
	}
	return 0
}

func (o *ordering) compare(b *block.Block, row int, slot int32) int {
	order := o.comparePeers(b, row, slot)
	for i := 0; order == 0 && i < len(o.tieBreaks); i++ {
		order = compareValues(b.Columns[o.tieBreaks[i]], row, o.slotRows.Columns[o.tieBreaks[i]], int(slot))
	}
	switch {
	case order != 0:
		return order
	case o.newest:
		return o.slotRows.Place(int(slot)).Compare(b.Place(row))
	}
	return b.Place(row).Compare(o.slotRows.Place(int(slot)))
}

func (o *ordering) compareSlots(a, b int32) int { return o.compare(o.slotRows, int(a), b) }
