package analyze

import (
	"slices"
	"strings"

	"github.com/beamcql/beamcql/cql/internal/syntax"
	"github.com/beamcql/beamcql/internal/connector"
	"github.com/beamcql/beamcql/internal/diag"
	"github.com/beamcql/beamcql/internal/expr/tablefunc"
	"github.com/beamcql/beamcql/internal/format"
)

// dataSource is what CREATE DATASOURCE declares.
type dataSource struct {
	name   syntax.Name
	config connector.DataSource
	format *format.Config      // of a file
	user   *tablefunc.Function // nil for a built-in
	read   bool
	broken bool // it has had an error, so its uses report nothing more
}

func (a *analyzer) createDataSource(s *syntax.CreateDataSource) {
	for _, earlier := range a.dataSources {
		if strings.EqualFold(earlier.name.Text, s.Name.Text) {
			a.Report(diag.Duplicate, s.Name.At, "it comes from "+a.Position(earlier.name.At), "data source %s already exists", s.Name.Text)
			return
		}
	}
	d, errorsBefore := &dataSource{name: s.Name}, a.Errors()
	if spec := lookupSpec(a, connector.DataSources, s.Source.Name); spec != nil {
		d.user, _, _ = tablefunc.DataSources.Find(spec.Name)
		d.config.Name = spec.Name
		if spec.Name == connector.FileDataSource {
			a.configureFile(spec, &s.Source, d)
		} else {
			configure(a, spec, &s.Source, &d.config)
		}
	}
	d.broken = a.Errors() > errorsBefore
	a.spend(1 + len(a.dataSources)/bytesPerPart)
	a.dataSources = append(a.dataSources, d)
}

// configureFile divides one list of properties between a FileDataSource and the format that its path implies.
func (a *analyzer) configureFile(spec *connector.Spec[connector.DataSource], class *syntax.Class, d *dataSource) {
	own := *class
	own.Properties = nil
	var rest []syntax.Property
	for _, p := range class.Properties {
		if slices.ContainsFunc(spec.Properties, func(known connector.Property[connector.DataSource]) bool { return known.Matches(p.Key.Text) }) {
			own.Properties = append(own.Properties, p)
		} else {
			rest = append(rest, p)
		}
	}
	configure(a, spec, &own, &d.config)
	if d.config.Path == "" {
		return
	}
	serde := a.impliedFormat(class, d.config.Path)
	serde.Properties = rest
	config := a.configureFormat(serde, d.config.Path)
	d.format = &config
}
