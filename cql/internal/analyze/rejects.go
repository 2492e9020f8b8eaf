package analyze

import (
	"slices"

	"github.com/beamcql/beamcql/cql/internal/syntax"
	"github.com/beamcql/beamcql/internal/plan"
)

const rejectsName = "rejects"

// declareRejects adds the built-in stream to the catalog, where a script first names it.
func (a *analyzer) declareRejects(name syntax.Name) *stream {
	defer func(label plan.Label) { a.label = label }(a.label)
	name.Text = rejectsName
	a.rejects = a.declare(name, syntax.InputStream, plan.RejectsSchema)
	a.rejects.node.op.Body = &plan.Rejects{}
	return a.rejects
}

// watchUnread connects to the stream rejects the inputs that reach no output, so that a script can check a file without
// using its rows. It reports whether there are any.
func (a *analyzer) watchUnread(wanted map[*node]bool) bool {
	if a.rejects == nil || !wanted[a.rejects.node] {
		return false
	}
	var unread []*node
	for _, s := range a.streamOrder {
		if _, isInput := s.node.op.Body.(*plan.Input); isInput && !wanted[s.node] {
			s.read, unread = true, append(unread, s.node)
		}
	}
	a.rejects.node.inputs = slices.Concat(a.rejects.node.inputs, unread)
	return unread != nil
}
