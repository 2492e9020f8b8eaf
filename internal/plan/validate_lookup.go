package plan

import (
	"reflect"
	"slices"

	"github.com/beamcql/beamcql/internal/connector"
	"github.com/beamcql/beamcql/internal/data/types"
	"github.com/beamcql/beamcql/internal/diag"
)

func (v *validator) lookup(l *Lookup, input types.Schema) {
	if l.ReadsDataSource() {
		succeed("its data source", l.Source.Check())
	} else {
		require(reflect.ValueOf(l.Source).IsZero() && l.Unnest == (l.Function == nil), "it must have only one of a source, a function and unnest")
	}
	isFile, isDatabase := l.Source.Name == connector.FileDataSource, l.Source.Name == connector.RDBDataSource
	require(isFile == (l.Format != nil), "a file, and only a file, has a format")
	require(isDatabase == (l.Query != "" || l.Table != ""), "a database, and only a database, has a query")
	require(l.Table == "" || l.Query == "", "a table is looked up by its columns, and not by a query")
	require(isFile || l.Table != "" || len(l.Match) == 0, "only a file has columns to match")
	declared(l.Declared, l.Format)
	added := renamed(l.Declared, l.Columns)
	columns(input, l.Args)
	arguments(l, input.Pick(l.Args))
	if l.On != nil {
		v.expr(*l.On, slices.Concat(input, added), types.Boolean.Type())
	}
	if l.When != "" {
		typed(input, l.When, types.Boolean)
	}
	if l.Found != "" {
		unmarked(l.Found)
		added = append(added, types.Column{Name: l.Found, Type: types.Boolean.Type()})
	}
	distinct("its row", slices.Concat(input, added).Names())
	v.givesSomeOf(slices.Concat(input, added, own(Emission)))
}

// arguments checks a lookup's values against what takes them.
func arguments(l *Lookup, args types.Schema) {
	switch registry, use := l.User(); {
	case registry != nil:
		f := registered(registry, use.Name)
		succeed("its properties", f.Config.Check(use.Properties))
		succeed("its columns", f.Check(use.Name, args, l.Declared))
	case l.Unnest:
		require(len(args) == 1 && slices.EqualFunc(args[0].Type.Unnested(), l.Declared, func(a, b types.Column) bool { return alike(a.Type, b.Type) }),
			"it needs one ARRAY or MAP, and a column for each part of an element")
	case l.Format != nil || l.Table != "":
		require(len(l.Match) == len(args), "it needs one column to match each value with")
		for i, index := range l.Match {
			inRange("the index of a matched column", index, 0, len(l.Declared)-1)
			comparableKeys(l.Declared[index], args[i])
		}
	default:
		n, known := l.Source.Placeholders(l.Query)
		require(!known || n == len(args), "its query takes %s, and is given %d", diag.Plural(n, "value"), len(args))
	}
}
