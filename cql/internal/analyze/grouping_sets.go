package analyze

import (
	"slices"

	"github.com/beamcql/beamcql/cql/internal/lower"
	"github.com/beamcql/beamcql/cql/internal/syntax"
	"github.com/beamcql/beamcql/internal/data/types"
	"github.com/beamcql/beamcql/internal/diag"
	"github.com/beamcql/beamcql/internal/expr/function"
	"github.com/beamcql/beamcql/internal/expr/tree"
	"github.com/beamcql/beamcql/internal/plan"
)

// MaxGroupingSets bounds the sets of one GROUP BY, which is a CUBE of eight keys. Each set takes an aggregate of its own.
const MaxGroupingSets = 256

// groupingSet is the keys of one of a query's groupings.
type groupingSet []term

// groupingCall is a call of GROUPING or GROUPING_ID. Its result has a bit for each key, the last key's lowest,
// which is 1 in the rows of a set that leaves the key out.
type groupingCall struct {
	output types.Column
	keys   []term
}

// bindGroupBy binds the keys of GROUP BY and, if it has GROUPING SETS, ROLLUP or CUBE, the sets that they form.
func (b *binder) bindGroupBy(list []syntax.Expr) (ok bool) {
	q := b.query
	i := slices.IndexFunc(list, func(e syntax.Expr) bool {
		_, isGrouping := e.(*syntax.Grouping)
		return isGrouping
	})
	if i < 0 {
		q.groupBy, ok = b.keys(list, true)
		return ok
	}
	if !q.table {
		b.Report(diag.NotYet, list[i].Span(), "write a query for each set of keys, with UNION ALL between them",
			"GROUPING SETS, ROLLUP and CUBE need tables, and are not supported yet over a stream")
		return false
	}
	q.sets = b.product(list)
	return q.sets != nil
}

// product returns the sets that take one set from each of some elements, or nil after an error.
func (b *binder) product(elements []syntax.Expr) []groupingSet {
	sets := []groupingSet{nil}
	for _, element := range elements {
		choices := b.groupingSets(element)
		if choices == nil || b.tooManySets(len(sets)*len(choices), element) {
			return nil
		}
		var longer []groupingSet
		for _, set := range sets {
			for _, choice := range choices {
				if len(choices) > 1 {
					set = slices.Clip(set) // so that each choice gets a copy
				}
				longer = append(longer, append(set, choice...))
				if !b.spend(len(choice)) {
					return nil
				}
			}
		}
		sets = longer
	}
	return sets
}

// groupingSets returns the sets of one element of GROUP BY, or nil after an error. It adds their keys to q.groupBy.
func (b *binder) groupingSets(element syntax.Expr) (sets []groupingSet) {
	grouping, isGrouping := element.(*syntax.Grouping)
	if !isGrouping {
		keys, ok := b.keys([]syntax.Expr{element}, true)
		if !ok {
			return nil
		}
		if len(b.query.groupBy) == MaxColumns {
			b.Report(diag.TooLarge, element.Span(), "", "GROUP BY has at most %d keys", MaxColumns)
			return nil
		}
		b.query.groupBy = append(b.query.groupBy, keys...)
		return []groupingSet{keys}
	}
	if grouping.Kind == syntax.KeyList {
		return b.product(grouping.Elements)
	}
	var parts []groupingSet // of ROLLUP and CUBE, one for each element
	for _, part := range grouping.Elements {
		inner := b.groupingSets(part)
		if inner == nil || b.tooManySets(len(parts)+len(inner), element) {
			return nil
		}
		parts = append(parts, inner...)
	}
	switch grouping.Kind {
	case syntax.Rollup:
		for n := len(parts); n >= 0; n-- {
			sets = append(sets, slices.Concat(parts[:n]...))
		}
	case syntax.Cube:
		sets = []groupingSet{nil}
		for _, part := range slices.Backward(parts) {
			if b.tooManySets(2*len(sets), element) {
				return nil
			}
			var with []groupingSet
			for _, set := range sets {
				with = append(with, slices.Concat(part, set))
			}
			sets = append(with, sets...)
		}
	default:
		sets = parts
	}
	return sets
}

func (b *binder) tooManySets(count int, element syntax.Expr) bool {
	if count > MaxGroupingSets {
		b.Report(diag.TooLarge, element.Span(), "list the sets that you need in GROUPING SETS", "GROUP BY has more than %d grouping sets", MaxGroupingSets)
	}
	return count > MaxGroupingSets
}

// commonKeys returns the keys of GROUP BY that every grouping set has.
func (q *query) commonKeys() []term {
	return slices.DeleteFunc(slices.Clone(q.groupBy), func(key term) bool {
		return slices.ContainsFunc(q.sets, func(set groupingSet) bool { return !hasTerm(set, key.Expr) })
	})
}

// maxGroupingBits is how many keys the LONG result of GROUPING has room for.
const maxGroupingBits = 63

// grouping binds GROUPING(keys) or GROUPING_ID(keys).
func (b *binder) grouping(s *syntax.Call, f *function.Function) *tree.Expr {
	if !b.may(useAggregates) || !b.query.table || b.query.syntax.GroupBy == nil {
		return b.misplaced(s, "it belongs in the select list, HAVING or ORDER BY of a query over tables that has GROUP BY")
	}
	if len(s.Args) == 0 || len(s.Args) > maxGroupingBits {
		b.wrongArity(s, f.Usage)
		return nil
	}
	keys, ok := b.within("the argument of "+f.Name+"()", useBounds).keys(s.Args, false)
	if !ok {
		return nil
	}
	text := "grouping"
	for _, key := range keys {
		text += " " + key.Key().String()
	}
	return b.compute(s, useAggregates, text, types.Column{Name: "grouping", Type: types.Long.Type()}, func(output types.Column) {
		b.query.groupings = append(b.query.groupings, groupingCall{output, keys})
	})
}

// checkGroupings reports whether each argument of GROUPING is a key of GROUP BY.
func (a *analyzer) checkGroupings(q *query) bool {
	for _, call := range q.groupings {
		for _, key := range call.keys {
			if !hasTerm(q.groupBy, key.Expr) {
				a.Report(diag.Misplaced, key.at, "", "GROUPING takes keys of GROUP BY, and %s is not one", a.Text(key.at))
				return false
			}
		}
	}
	return true
}

// aggregateSets adds the union of an aggregate for each grouping set. whole is the aggregate by all the keys, and
// keyColumns has the column of each key.
func (c *chain) aggregateSets(q *query, whole *plan.Aggregate, keyColumns map[tree.Key]string) {
	sets := q.sets
	if sets == nil {
		sets = []groupingSet{q.groupBy}
	}
	input := c.last
	columns := whole.Output(input.op.Schema)
	var branches []*node
	for _, set := range sets {
		if branches != nil && c.exhausted() {
			break
		}
		kept := map[string]bool{}
		for _, key := range set {
			kept[keyColumns[key.Key()]] = true
		}
		isLeftOut := func(column string) bool { return !kept[column] && slices.Contains(whole.GroupBy, column) }
		part := *whole
		part.GroupBy = slices.DeleteFunc(slices.Clone(whole.GroupBy), isLeftOut)
		part.Carry = slices.DeleteFunc(slices.Clone(whole.Carry), isLeftOut)
		part.Calls = slices.Clone(whole.Calls)
		part.Window.PartitionBy = slices.DeleteFunc(slices.Clone(whole.Window.PartitionBy), isLeftOut)
		c.last = input
		c.addAggregate(q, &part)

		names, terms := columns.Names(), columnTerms(columns)
		for i, column := range columns {
			if isLeftOut(column.Name) {
				terms[i].Expr = lower.NullOf(column.Type)
			}
		}
		for _, call := range q.groupings {
			var bits int64
			for _, key := range call.keys {
				bits *= 2
				if isLeftOut(keyColumns[key.Key()]) {
					bits++
				}
			}
			names = append(names, call.output.Name)
			terms = append(terms, term{Expr: lower.Integer(bits, types.Long)})
		}
		branches = append(branches, c.functor(c.last, names, terms))
	}
	c.last = c.add(&plan.Pipe{}, branches[0].op.Schema, branches...)
}
