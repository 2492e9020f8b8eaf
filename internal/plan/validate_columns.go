package plan

import (
	"github.com/beamcql/beamcql/internal/data/block"
	"github.com/beamcql/beamcql/internal/data/types"
	"github.com/beamcql/beamcql/internal/extension"
	"github.com/beamcql/beamcql/internal/format"
)

// declared checks the declared columns of a stream or data source, and their format, which may be nil.
func declared(schema types.Schema, config *format.Config) {
	inRange("the number of declared columns", len(schema), 1, maxColumns)
	for _, c := range schema {
		validType(c)
		require(config == nil || !c.Type.Kind.IsNested() || config.Traits().Nested, "the format cannot hold column %.60q, which is %s", c.Name, c.Type)
	}
	if config != nil {
		succeed("its format", config.CheckSaved())
	}
}

// suits checks a stream's columns against the Go type of its format or, if it has no format, of its connector.
func suits(schema types.Schema, writing bool, user *extension.User, config *format.Config) {
	if config != nil {
		fileOnly := config.Traits().FileOnly
		require(user == nil || fileOnly == "", "only a file can have %s", fileOnly)
		succeed("its format", config.CheckColumns(schema, writing))
		user = format.Specs.User(config.Name)
	}
	mismatch := user.Mismatch(schema, writing)
	require(mismatch == nil, "%v", mismatch)
}

// renamed returns the declared columns of an operator under its own names for them.
func renamed(declared types.Schema, names []string) (schema types.Schema) {
	require(len(names) == len(declared), "it needs one name for each declared column")
	distinct("its list of names", names)
	notEmission(names...)
	for i, name := range names {
		schema = append(schema, types.Column{Name: name, Type: declared[i].Type})
	}
	return schema
}

// comparableKeys requires keys whose bytes are equal when their values are.
func comparableKeys(a, b types.Column) {
	require(block.ClassOf(a.Type.Kind) == block.ClassOf(b.Type.Kind) && (max(a.Type.Kind, b.Type.Kind) < types.Bytes || alike(a.Type, b.Type)),
		"it cannot match %s, which is %s, with %s, which is %s", a.Name, a.Type, b.Name, b.Type)
}

func key(input types.Schema, name string) types.Column {
	return types.Column{Name: name, Type: column(input, name)}
}

// own returns columns that an operator makes for itself.
func own(names ...string) (schema types.Schema) {
	for _, name := range names {
		schema = append(schema, types.Column{Name: name, Type: ownTypes[name].Type()})
	}
	return schema
}
