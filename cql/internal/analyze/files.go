package analyze

import (
	"strings"

	"github.com/beamcql/beamcql/cql/internal/syntax"
	"github.com/beamcql/beamcql/internal/diag"
	"github.com/beamcql/beamcql/internal/plan"
)

// addFile notes a file for the current application and those after it.
func (a *analyzer) addFile(s *syntax.Add) {
	path, ok := a.expand(s.Path, false)
	if !ok {
		return
	}
	file := plan.File{Path: path.Text, Statement: a.label.Statement}
	if strings.Contains(file.Path, "://") {
		a.notYet(path.At, "a file that is not local")
		return
	}
	if file.Base() == "" {
		a.Report(diag.BadLiteral, path.At, "", "ADD FILE needs the path of a file, such as 'rates.csv'")
		return
	}
	a.spend(1 + len(a.files)/8)
	for _, earlier := range a.files {
		if cleanPath(earlier.Path) == cleanPath(file.Path) {
			return
		}
		if earlier.Base() == file.Base() {
			a.Report(diag.Duplicate, path.At, "extensions know a file by the last part of its path", "%s has added another file named %s", earlier.Statement, file.Base())
			return
		}
	}
	a.files = append(a.files, file)
}
