package analyze

import (
	"maps"
	"slices"

	"github.com/beamcql/beamcql/cql/internal/options"
	"github.com/beamcql/beamcql/cql/internal/syntax"
	"github.com/beamcql/beamcql/internal/diag"
	"github.com/beamcql/beamcql/internal/diag/secret"
	"github.com/beamcql/beamcql/internal/plan"
	"github.com/beamcql/beamcql/internal/plan/session"
)

// Outcome is what one statement of a session does.
type Outcome struct {
	session.Statement
	// Kept means that the statement changes the catalog, so the session must replay it before each later one.
	Kept bool
	// Names are those in the catalog afterwards.
	Names Names
}

// Continue analyzes a statement, which may be nil, after those that a session has kept. Since it starts from nothing
// each time, a statement that fails leaves no trace. The outcome means nothing if r has errors afterwards.
func Continue(kept []syntax.Statement, next syntax.Statement, given Options, r *diag.Reporter) (o Outcome) {
	all := kept
	if next != nil {
		all = append(slices.Clone(kept), next)
	}
	a := newAnalyzer(all, given, r)
	a.beginApplication(firstApplication(all))
	for i, s := range kept {
		if endsApplication(s) {
			a.beginApplication(firstApplication(all[i+1:]))
		} else if !a.exhausted() {
			claims := maps.Clone(a.claims)
			a.begin(s)
			a.analyzeStatement(s)
			a.forgetWriters(claims)
		}
	}
	a.steps = nil
	if next != nil && !a.exhausted() {
		o = a.next(next)
	}
	app, ok := next.(*syntax.Application)
	explained := ok && app.Verb == "EXPLAIN"
	o.Unsubmitted = !explained && (a.loaded != nil || slices.ContainsFunc(a.nodes, isOutput))
	o.Names = a.names()
	return o
}

func (a *analyzer) next(s syntax.Statement) (o Outcome) {
	older, inserts, claims, loaded := slices.Clone(a.nodes), a.streamInserts(), maps.Clone(a.claims), a.loaded
	a.begin(s)
	a.analyzeStatement(s)
	_, isQuery := s.(syntax.Query)
	switch fillsStream := a.streamInserts() > inserts; {
	case a.Errors() > 0:
	case endsApplication(s):
		o.Kind, o.Kept = session.Submit, true
		a.beginApplication(nil)
	case a.steps != nil:
		o.Kind = session.Command
	case isQuery:
		o.Kind = session.Select
		a.finishAlone(older)
	case len(a.writers) > 0 && fillsStream:
		a.Report(diag.Misplaced, s.Span(), "an INSERT into a table starts at once, and one into a stream waits for SUBMIT",
			"in a session, one statement cannot insert into both tables and streams")
	case len(a.writers) > 0:
		_, o.Kept = s.(*syntax.CreateTable)
		o.Kind = session.TableInsert
		a.finishAlone(older)
		a.forgetWriters(claims)
	default:
		o.Kept = true
		if fillsStream {
			o.Kind = session.StreamInsert
		}
		a.checkKept(s, loaded)
	}
	o.Steps = a.steps
	return o
}

func isOutput(n *node) bool {
	_, ok := n.op.Body.(*plan.Output)
	return ok
}

func (a *analyzer) streamInserts() (n int) {
	for _, s := range a.streamOrder {
		n += len(s.node.inputs)
	}
	return n
}

// finishAlone makes a plan of only the new outputs: those that are not among older.
func (a *analyzer) finishAlone(older []*node) {
	all := a.nodes
	a.nodes = slices.DeleteFunc(slices.Clone(all), func(n *node) bool { return isOutput(n) && slices.Contains(older, n) })
	a.finish("", false, true)
	a.nodes = all
}

// forgetWriters removes the outputs of tables, whose jobs have already started, and restores the claims on files from
// before them.
func (a *analyzer) forgetWriters(claims map[string]string) {
	for _, w := range a.writers {
		w.node.op.Body, a.claims = &plan.Pipe{}, claims
	}
	clear(a.writers)
}

// checkKept reports the errors of a statement that the session will keep, which would otherwise fail every later job.
// loaded is the plan file from before the statement.
func (a *analyzer) checkKept(s syntax.Statement, loaded *loadedPlan) {
	a.checkClocks(a.sorted())
	if a.loaded != loaded {
		a.steps = []plan.Step{{Load: a.loaded.file, Explain: true}}
	} else if a.loaded != nil {
		a.refuseAdditions()
	}
	if set, ok := s.(*syntax.Set); ok && !a.options.Strict { // ${conf:} may yet read it
		if !slices.Contains(settingNames(), settingKey(set.Key.Text)) {
			a.Conceal(set.Value.At) // and as a password
		}
		a.variables = map[string]variable{settingKey(set.Key.Text): {Property: set.Property}}
		a.warnOfUnreadSettings()
	}
}

// MayHoldPassword reports whether statements have a password, or a setting that a later one could read as a password.
func MayHoldPassword(statements []syntax.Statement, whole diag.Span, r *diag.Reporter) bool {
	options.FindSecrets(r, statements, settingKey)
	return r.Conceals(whole) || slices.ContainsFunc(statements, func(s syntax.Statement) bool {
		set, ok := s.(*syntax.Set)
		return ok && !secret.IsReference(set.Value.Text) && !slices.Contains(settingNames(), settingKey(set.Key.Text))
	})
}
