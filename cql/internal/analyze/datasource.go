package analyze

import (
	"github.com/beamcql/beamcql/cql/internal/syntax"
	"github.com/beamcql/beamcql/internal/connector"
	"github.com/beamcql/beamcql/internal/format"
)

// dataSource is what CREATE DATASOURCE declares.
type dataSource struct {
	name   syntax.Name
	config connector.DataSource
	format *format.Config // of a file
	read   bool
	broken bool // it has had an error, so nothing more is said about what uses it
}

func (a *analyzer) createDataSource(s *syntax.CreateDataSource) {
	a.notYet(s.At, "CREATE DATASOURCE")
}
