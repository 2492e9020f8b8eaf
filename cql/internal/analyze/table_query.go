package analyze

import (
	"github.com/beamcql/beamcql/cql/internal/syntax"
	"github.com/beamcql/beamcql/internal/plan"
)

// tableQuery analyzes a select that has SQL's meaning. It returns nil after an error.
func (a *analyzer) tableQuery(s *syntax.Select, shards int) *selection {
	if len(s.From.Joins) == 0 {
		return a.streamQuery(s, shards)
	}
	parts := a.sources(writtenSources(s.From), func(source *syntax.Source) *relation {
		if source.AsOf != nil && source != s.From.Source {
			return a.asOfSource(source)
		}
		return a.source(source)
	})
	if parts == nil {
		return nil
	}
	if a.meetInBeamWindows(s.From, parts) {
		return a.selectFromJoin(s, parts, shards)
	}
	all := together(parts)
	all.node = parts[0].node
	for i, join := range s.From.Joins {
		rows, taken := a.timeJoin(all.node, parts[:i+2], join, s.Where, shards)
		if !taken {
			rows = a.regularJoin(all.node, parts[:i+2], join, s.Where, shards)
		}
		all.node = rows
		if rows == nil {
			return nil
		}
	}
	return a.selectFrom(s, all, nil, shards)
}

// regularJoin adds SQL's ordinary join, which keeps all its rows. Its parameters are those of timeJoin.
func (a *analyzer) regularJoin(left *node, parts []*relation, s syntax.Join, where syntax.Expr, shards int) *node {
	if !a.requireOn(s) {
		return nil
	}
	return a.newTimedJoin(left, parts, s, where).build(&plan.Join{Regular: true, Sides: make([]plan.Side, 2)}, s, shards)
}
