package analyze

import "github.com/beamcql/beamcql/cql/internal/syntax"

func (a *analyzer) applicationCommand(s *syntax.Application) {
	switch {
	case s.Verb != "SUBMIT" && s.Verb != "EXPLAIN":
		a.notYet(s.At, s.Verb+" APPLICATION")
	case s.PlanFile != nil:
		a.notYet(s.PlanFile.At, "a plan file")
	default:
		a.finish(s.Name.Text, s.Verb == "EXPLAIN", true)
	}
}
