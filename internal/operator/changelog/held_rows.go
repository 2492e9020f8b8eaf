package changelog

import (
	"github.com/beamcql/beamcql/internal/data/block"
	"github.com/beamcql/beamcql/internal/operator/kernel"
	"github.com/beamcql/beamcql/internal/operator/state"
)

// heldRows is embedded by the keyed kernels whose results are some of their input's rows.
type heldRows struct {
	state.Ledger
	output []int // for each output column, the ledger's column, or -1 if the kernel computes it
	// compared is the ledger's columns that are in the output. refresh is set with a TTL: an update is then emitted
	// even if those are unchanged, so that later operators see that the key is in use.
	compared []int
	refresh  bool
	logged   []int32 // the slot of each change in the log
}

func newHeldRows(o kernel.Spec, retracts bool) heldRows {
	h := heldRows{Ledger: state.NewLedger(o.Input, retracts, o.Updating.Bounded), output: o.Input.Indexes(o.Output.Names()), refresh: o.TTL > 0}
	for _, column := range h.output {
		if column >= 0 {
			h.compared = append(h.compared, column)
		}
	}
	return h
}

// passesFor reports whether one row may replace another without a change being emitted.
func (h *heldRows) passesFor(a, b int32) bool {
	return a == b || !h.refresh && h.Alike(h.compared, a, b)
}

func (h *heldRows) columns() []*block.Vector {
	columns := make([]*block.Vector, len(h.output))
	for i, column := range h.output {
		if column >= 0 {
			columns[i] = h.Rows.Columns[column].Take(h.logged)
		}
	}
	h.logged = h.logged[:0]
	h.ReleaseDeferred()
	return columns
}

// letGo frees the slot of a row that has been shown. If the log may still refer to it, that waits until the log is
// emitted.
func (h *heldRows) letGo(slot int32) {
	if len(h.logged) == 0 {
		h.Release(slot)
	} else {
		h.ReleaseLater(slot)
	}
}
