package analyze

import (
	"maps"
	"slices"
	"strings"

	"github.com/beamcql/beamcql/cql/internal/syntax"
	"github.com/beamcql/beamcql/internal/decimal"
	"github.com/beamcql/beamcql/internal/diag"
	"github.com/beamcql/beamcql/internal/types"
)

var kindsByName = map[string]types.Kind{
	"BOOLEAN": types.Boolean, "INT": types.Int, "INTEGER": types.Int, "LONG": types.Long, "BIGINT": types.Long,
	"FLOAT": types.Float, "DOUBLE": types.Double, "DECIMAL": types.Decimal, "STRING": types.String, "VARCHAR": types.String,
	"DATE": types.Date, "TIME": types.Time, "TIMESTAMP": types.Timestamp, "ARRAY": types.Array,
}

// otherDialects are names that people bring from other SQLs, with ours.
var otherDialects = map[string]string{
	"TEXT": "STRING", "CHAR": "STRING", "BOOL": "BOOLEAN", "NUMERIC": "DECIMAL", "NUMBER": "DECIMAL", "REAL": "FLOAT",
	"SMALLINT": "INT", "TINYINT": "INT", "INT64": "LONG", "FLOAT64": "DOUBLE", "DATETIME": "TIMESTAMP", "TIMESTAMP_LTZ": "TIMESTAMP",
}

// typeOf resolves a type. After an error it gives STRING and false.
func (a *analyzer) typeOf(t syntax.TypeName) (types.Type, bool) {
	errorsBefore := a.Errors()
	name := strings.ToUpper(t.Name.Text)
	kind, known := kindsByName[name]
	resolved := kind.Type()
	switch {
	case name == "BYTES" || name == "MAP" || name == "ROW":
		a.notYet(t.At, "the type "+name)
	case !known:
		hint := diag.Choices(name, "the types are", slices.Sorted(maps.Keys(kindsByName)))
		if ours, ok := otherDialects[name]; ok {
			hint = "write " + ours
		}
		a.Report(diag.UnknownType, t.Name.At, hint, "there is no type %q", t.Name.Text)
	case kind == types.Array && len(t.Params) == 1 && len(t.Sizes) == 0:
		elem, _ := a.typeOf(t.Params[0].Type)
		if resolved = types.ArrayOf(elem); elem.Kind == types.Array {
			a.notYet(t.At, "an ARRAY of arrays")
		}
	case kind == types.Array:
		a.Report(diag.UnknownType, t.At, "write it like ARRAY<STRING>", "ARRAY needs one element type")
	case len(t.Params) > 0 || len(t.Sizes) > mostSizes(kind):
		a.Report(diag.UnknownType, t.At, "write "+kind.String(), "%s does not take these parameters", name)
	case kind == types.Decimal && len(t.Sizes) > 0:
		resolved = a.decimalType(t)
	}
	if a.Errors() > errorsBefore {
		return types.String.Type(), false
	}
	return resolved, true
}

// mostSizes is how many numbers may follow a type. Only DECIMAL's change its values.
func mostSizes(kind types.Kind) int {
	switch kind {
	case types.Decimal:
		return 2
	case types.String, types.Time, types.Timestamp:
		return 1
	}
	return 0
}

func (a *analyzer) decimalType(t syntax.TypeName) types.Type {
	precision, scale := t.Sizes[0].Value, int64(0)
	if len(t.Sizes) == 2 {
		scale = t.Sizes[1].Value
	}
	if precision < 1 || precision > decimal.MaxDigits || scale > precision {
		a.Report(diag.UnknownType, t.At, "the precision counts all digits, and the scale those after the point",
			"DECIMAL needs a precision from 1 to %d, and a scale no larger", decimal.MaxDigits)
	}
	return types.Type{Kind: types.Decimal, Precision: int(precision), Scale: int(scale)}
}
