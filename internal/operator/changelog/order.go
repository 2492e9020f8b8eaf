package changelog

import (
	"github.com/beamcql/beamcql/internal/data/block"
	"github.com/beamcql/beamcql/internal/operator/kernel"
	"github.com/beamcql/beamcql/internal/plan"
)

// rowOrder is the order of the rows in a partition of a TopN or an Over.
type rowOrder struct {
	slotRows *block.Block // the rows that the kernel holds, by slot
	orderBy  kernel.SortKeys
	// tieBreaks orders the rows of a changelog that tie, by all their columns. Their places would not do, since those
	// depend on the changes that led to the rows.
	tieBreaks kernel.SortKeys
	newest    bool // of rows that still tie, the later comes first
}

func newRowOrder(o kernel.Spec, slotRows *block.Block, keys []plan.SortKey, newest bool) rowOrder {
	order := rowOrder{slotRows: slotRows, orderBy: kernel.NewSortKeys(o.Input, keys), newest: newest}
	if o.Updating.Changelog && len(keys) > 0 {
		var all []plan.SortKey
		for _, column := range o.Input {
			all = append(all, plan.SortKey{Column: column.Name})
		}
		order.tieBreaks = kernel.NewSortKeys(o.Input, all)
	}
	return order
}

// comparePeers orders a row of b and a slot by the sort keys alone.
func (o *rowOrder) comparePeers(b *block.Block, row int, slot int32) int {
	return o.orderBy.Compare(b, row, o.slotRows, int(slot))
}

// compare orders a row of b and a slot. No two rows tie.
func (o *rowOrder) compare(b *block.Block, row int, slot int32) int {
	order := o.comparePeers(b, row, slot)
	if order == 0 {
		order = o.tieBreaks.Compare(b, row, o.slotRows, int(slot))
	}
	switch {
	case order != 0:
		return order
	case o.newest:
		return o.slotRows.Place(int(slot)).Compare(b.Place(row))
	}
	return b.Place(row).Compare(o.slotRows.Place(int(slot)))
}

func (o *rowOrder) compareSlots(a, b int32) int { return o.compare(o.slotRows, int(a), b) }
