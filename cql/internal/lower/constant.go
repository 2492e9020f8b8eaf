package lower

import (
	"errors"
	"reflect"
	"time"

	"github.com/beamcql/beamcql/internal/data/block"
	"github.com/beamcql/beamcql/internal/data/gotype"
	printed "github.com/beamcql/beamcql/internal/data/text"
	"github.com/beamcql/beamcql/internal/data/types"
	"github.com/beamcql/beamcql/internal/expr/tree"
)

// Constants returns a Go value as a literal, or a slice as one for each element.
func Constants(value any) (constants []*tree.Expr, isList bool, err error) {
	if value == nil {
		return []*tree.Expr{Null()}, false, nil
	}
	if _, ok := value.(time.Duration); ok {
		return nil, false, errors.New("CQL has no type for a time.Duration; give its Milliseconds()")
	}
	v := reflect.ValueOf(value)
	t, err := gotype.TypeOf(v.Type())
	if err != nil {
		return nil, false, err
	}
	values := block.NewVector(block.ClassOf(t.Kind), 1)
	if err := gotype.NewStore(v.Type(), t)(v, values, 0); err != nil {
		return nil, false, err
	}
	isList = t.Kind == types.Array
	if isList {
		values, t = block.Elements(values.Strings[0], t.Elem().Kind), t.Elem()
	}
	for row := range values.Len() {
		constants = append(constants, constant(t, values, row))
	}
	return constants, isList, nil
}

func constant(t types.Type, v *block.Vector, row int) *tree.Expr {
	switch {
	case v.IsNull(row):
		return NullOf(t)
	case t.Kind == types.Boolean:
		return Bool(v.IsTrue(row))
	case t.Kind.IsInteger():
		return Integer(v.Ints[row], t.Kind)
	case v.Class == block.Floats:
		return Floating(v.Floats[row], t.Kind)
	case t.Kind == types.String:
		return String(v.Strings[row])
	case t.Kind == types.Bytes:
		return Bytes(v.Strings[row])
	case t.Kind.IsNested():
		var cell block.Cell
		var parts []*tree.Expr
		for r := block.Read(v.Strings[row]); r.More(); {
			part := t.Part(len(parts))
			parts = append(parts, constant(part, cell.Read(&r, part.Kind), 0))
		}
		return construct(t, parts)
	}
	return Parsed(string(printed.Printer(t, printed.Style{})(nil, v, row)), t.Kind)
}
