package analyze

import (
	"maps"
	"slices"
	"strings"

	"github.com/beamcql/beamcql/cql/internal/syntax"
	"github.com/beamcql/beamcql/internal/diag"
	"github.com/beamcql/beamcql/internal/plan"
)

func (a *analyzer) drop(s *syntax.Drop) {
	if s.What == "STREAM" {
		a.dropStream(s)
	} else {
		a.catalogs.Drop(s)
	}
	clear(a.expansions) // so that views look their tables up again
}

// dropStream frees a stream's name. Earlier queries still read it, but an output stream is no longer written.
func (a *analyzer) dropStream(d *syntax.Drop) {
	key := strings.ToLower(d.Name.Text)
	if e := a.catalogs.Peek(d.Name); e != nil {
		a.Report(diag.Misplaced, d.Name.At, "write DROP "+strings.ToUpper(e.Noun()), "%s is a %s", e.Name.Text, e.Noun())
		return
	}
	if d.IfExists && a.streams[key] == nil {
		return
	}
	s := a.find(d.Name.Name)
	if s == nil {
		return
	}
	if s == a.rejects {
		a.Report(diag.Misplaced, d.Name.At, "", "the built-in stream rejects cannot be dropped")
		return
	}
	for _, n := range a.nodes {
		if s.output != nil && n.op.Body == plan.Body(s.output) {
			n.op.Body = &plan.Pipe{}
		}
	}
	if !s.read {
		maps.DeleteFunc(a.claims, func(_, owner string) bool { return owner == s.name.Text })
	}
	delete(a.streams, key)
	a.streamOrder = slices.DeleteFunc(a.streamOrder, func(other *stream) bool { return other == s })
}
