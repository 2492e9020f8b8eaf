// Package livetest has what the tests of live sources share.
package livetest

import (
	"fmt"
	"slices"

	"github.com/beamcql/beamcql/internal/connector/live"
	"github.com/beamcql/beamcql/internal/data/types"
	"github.com/beamcql/beamcql/internal/format"
	"github.com/beamcql/beamcql/internal/plan"
)

// TextSpec returns the Spec of an input of a text k and a number n, in a format.
func TextSpec(name string) live.Spec {
	return live.Spec{Input: plan.Input{
		Format:   format.Config{Name: name, Shared: format.Shared{Zone: "UTC"}},
		Declared: types.Schema{{Name: "k", Type: types.String.Type()}, {Name: "n", Type: types.Long.Type()}}, Decoded: []int{0, 1},
	}, Warn: func(string) {}}
}

// Records describes those of some batches, good or bad, by their positions.
func Records(batches []live.Batch) (all []string) {
	for _, batch := range batches {
		for _, bad := range batch.Bad {
			all = append(all, fmt.Sprintf("%03d bad", bad.Line))
		}
		for row := 0; batch.Rows != nil && row < batch.Rows.Len(); row++ {
			k, n := batch.Rows.Columns[0], batch.Rows.Columns[1]
			text := fmt.Sprintf("%03d", batch.Rows.Position[row])
			if !k.IsNull(row) {
				text += " " + k.Strings[row]
			}
			if !n.IsNull(row) {
				text += fmt.Sprint(" ", n.Ints[row])
			}
			all = append(all, text)
		}
	}
	slices.Sort(all)
	return all
}
