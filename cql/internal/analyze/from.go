package analyze

import (
	"github.com/beamcql/beamcql/cql/internal/syntax"
	"github.com/beamcql/beamcql/internal/diag"
)

// query analyzes a select with its FROM clause. It returns nil after an error.
func (a *analyzer) query(s *syntax.Select) *selection {
	from := s.From
	switch {
	case from.Combine != nil:
		a.combine(from)
	case len(from.Joins) > 0:
		a.notYet(from.Joins[0].At, "a join")
	case len(from.Lookups) > 0:
		a.notYet(from.Lookups[0].At, "a DATASOURCE lookup")
	default:
		return a.selectFrom(s, a.source(from.Source), from.Source.Window, a.shards(s.Parallel))
	}
	return nil
}

func (a *analyzer) combine(from *syntax.From) {
	sources := []*syntax.Source{from.Source}
	for _, join := range from.Joins {
		sources = append(sources, join.Source)
	}
	for _, source := range sources {
		if source.Window != nil {
			a.Report(diag.BadWindow, source.Window.At, "COMBINE keeps its own queue for each stream and key", "the sources of COMBINE cannot have windows")
			return
		}
	}
	a.notYet(from.At, "COMBINE")
}

// source returns the rows of a stream or subquery that pass its filter, or nil after an error.
func (a *analyzer) source(s *syntax.Source) *relation {
	var r *relation
	if s.Subquery == nil {
		r = a.read(s.Stream)
	} else if selected := a.query(s.Subquery); selected != nil {
		rows := a.project(selected, selected.columns(), false)
		r = &relation{names: selected.columns().Names(), columns: rows.op.Schema, node: rows}
	}
	if r == nil {
		return nil
	}
	if r.stream = r.name; s.Alias != nil {
		r.name = s.Alias.Text
	}
	if s.Unidirection {
		a.Report(diag.NoEffect, s.At, "", "UNIDIRECTION does nothing outside a join")
	}
	if s.Filter != nil {
		b := &binder{analyzer: a, source: r, clause: "a stream's filter", rowTime: directRowTime}
		condition, ok := b.condition(s.Filter)
		if !ok {
			return nil
		}
		r.node = a.filter(r.node, condition)
	}
	return r
}
