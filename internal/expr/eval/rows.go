package eval

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/google/cel-go/cel"
	celtypes "github.com/google/cel-go/common/types"

	"github.com/beamcql/beamcql/internal/data/types"
)

// In CEL, a ROW is an object. The name of its type is the text of the ROW's Wide type.

var rowTypes sync.Map // by name

func rowType(name string) (t types.Type, ok bool) {
	if found, known := rowTypes.Load(name); known {
		t, ok = found.(types.Type)
	} else if ok = strings.HasPrefix(name, "ROW<") && t.UnmarshalText([]byte(name)) == nil; ok {
		rowTypes.Store(name, t)
	}
	return t, ok
}

var (
	identifier   = regexp.MustCompile(`^[A-Za-z_]\w*$`)
	notASelector = regexp.MustCompile(`^(_\d+|true|false|null|in)$`)
)

// Selector returns what follows the dot for field i of a ROW: its name if CEL can spell that, and else _1 for the first field, and so on.
func Selector(row types.Type, i int) string {
	if name := row.Fields()[i].Name; identifier.MatchString(name) && !notASelector.MatchString(name) {
		return name
	}
	return "_" + strconv.Itoa(i+1)
}

// selected returns the field that a selector means, in any case, or -1.
func selected(row types.Type, selector string) int {
	if digits, ok := strings.CutPrefix(selector, "_"); ok {
		if n, err := strconv.Atoi(digits); err == nil && 1 <= n && n <= row.Arity() {
			return n - 1
		}
	}
	if i := row.Fields().Index(selector); i >= 0 {
		return i
	}
	return slices.IndexFunc(row.Fields(), func(f types.Column) bool { return strings.EqualFold(f.Name, selector) })
}

// rowProvider tells the checker of the fields of every ROW.
type rowProvider struct{ celtypes.Provider }

// withRows must come after the options of libraries, since those may expect cel-go's standard type provider.
func withRows(env *cel.Env) (*cel.Env, error) {
	return cel.CustomTypeProvider(rowProvider{env.CELTypeProvider()})(env)
}

func (p rowProvider) FindStructType(name string) (*cel.Type, bool) {
	if t, ok := rowType(name); ok {
		return celtypes.NewTypeTypeWithParam(celType(t)), true
	}
	return p.Provider.FindStructType(name)
}

func (p rowProvider) FindStructFieldType(name, selector string) (*celtypes.FieldType, bool) {
	t, ok := rowType(name)
	if !ok {
		return p.Provider.FindStructFieldType(name, selector)
	}
	if i := selected(t, selector); i >= 0 {
		return &celtypes.FieldType{Type: celType(t.Part(i))}, true
	}
	return nil, false
}
