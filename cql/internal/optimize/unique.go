package optimize

import (
	"slices"

	"github.com/beamcql/beamcql/internal/plan"
)

// settleUniqueRows replaces the deduplication before a file with a PRIMARY KEY by a sort, if the key is already unique.
// Both give the final rows in the order of their keys.
func settleUniqueRows(g *graph, n *node, output *plan.Output) bool {
	upserts, ok := private[*plan.Deduplicate](n)
	if !ok || !upserts.ToUpserts || !output.Sink.Traits().FinalRows {
		return false
	}
	if !uniqueBy(n.input().input(), upserts.Key, g.plan.Updating()) {
		return false
	}
	n.input().Body = &plan.Settle{OrderBy: plan.Ascending(upserts.Key)}
	return true
}

// uniqueBy reports whether no two of the rows that n has at any one time are equal in some columns.
// updating says for each operator whether it emits a changelog.
func uniqueBy(n *node, columns []string, updating []bool) bool {
	covers := func(key []string) bool { return len(names{}.add(columns).without(key)) == 0 }
	switch body := n.Body.(type) {
	case *plan.Aggregate:
		return body.Updates && covers(body.GroupBy)
	case *plan.Deduplicate:
		return covers(body.Key)
	case *plan.TopN:
		numbersDiffer := body.Numbering == plan.ByRowNumber && (body.Limit == 1 || slices.Contains(columns, body.Number))
		return numbersDiffer && covers(body.PartitionBy) || uniqueBy(n.input(), columns, updating)
	case *plan.Filter, *plan.Over, *plan.Settle:
		return uniqueBy(n.input(), columns, updating)
	case *plan.Pipe:
		return len(n.inputs) == 1 && uniqueBy(n.input(), columns, updating)
	case *plan.Functor:
		var sources []string
		for i, e := range body.Exprs {
			if updating[n.ID] && (e.Tree().Volatile || e.ReadsTime()) {
				return false // a retraction may then differ from its row, which only a deduplication finds by its key
			}
			if e.Tree().IsColumn() && slices.Contains(columns, n.Schema[i].Name) {
				sources = append(sources, e.Tree().Name)
			}
		}
		return uniqueBy(n.input(), sources, updating)
	default:
		return false
	}
}
