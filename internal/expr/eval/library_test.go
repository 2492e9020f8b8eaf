package eval

import (
	"crypto/rand"
	"fmt"
	"strings"
	"testing"

	"github.com/google/cel-go/cel"
)

func TestLibrariesThatAreRefused(t *testing.T) {
	declare := func(name, overload string, result *cel.Type) []cel.EnvOption {
		return []cel.EnvOption{cel.Function(name, cel.Overload(overload, []*cel.Type{cel.IntType}, result))}
	}
	if err := RegisterLibrary("l"+rand.Text(), declare("f", "first", cel.IntType)); err != nil {
		t.Fatal(err)
	}
	for want, options := range map[string][]cel.EnvOption{
		"at least one option":                 nil,
		"none may be nil":                     {nil},
		"panic: no":                           {func(*cel.Env) (*cel.Env, error) { panic("no") }},
		"function upper, whose name is CQL's": declare("upper", "upper_int", cel.IntType),
		"function go_f, whose name is CQL's":  declare("go_f", "go_f_int", cel.IntType),
		"collision":                           declare("f", "second", cel.StringType),
	} {
		name := "l" + rand.Text()
		refusal := RegisterLibrary(name, options)
		_, again := NewScope(nil, "UTC", Extensions{Libraries: []string{name}})
		if !strings.Contains(fmt.Sprint(refusal), want) || fmt.Sprint(again) != fmt.Sprint(refusal) {
			t.Errorf("got %v and then %v, want %s", refusal, again, want)
		}
	}
}
