// Package eval checks the plan's CEL expressions and evaluates them over blocks.
//
// SQL's NULL is a CEL unknown. CEL's operators pass an unknown on, and false && unknown is false, which is exactly
// three-valued logic; so lowered expressions use CEL's own operators wherever their meaning is SQL's.
package eval

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/ext"

	"github.com/beamcql/beamcql/internal/chrono"
	"github.com/beamcql/beamcql/internal/function"
	"github.com/beamcql/beamcql/internal/types"
)

const (
	// RowTime is the variable that holds each row's time.
	RowTime = "_time"
	// Interpreted is the function whose argument is left to cel-go's interpreter. It returns that argument.
	Interpreted = "cel"
)

// Limits of one cel() expression.
const (
	MaxUserLength           = 10_000
	maxUserNesting          = 100
	MaxComprehensionNesting = 3
)

// Scope is the columns that expressions may name, and the zone in which they work.
type Scope struct {
	// full is all of CEL, for expressions that call cel(). The others need only lowered.
	full, lowered func() (*cel.Env, error)
	schema        types.Schema
	zone          *chrono.Zone
}

// NewScope returns the scope of a schema whose names are CEL identifiers.
func NewScope(schema types.Schema, zoneName string) (*Scope, error) {
	base, err := baseScope(zoneName)
	if err != nil {
		return nil, err
	}
	variables := make([]cel.EnvOption, len(schema))
	for i, c := range schema {
		variables[i] = cel.Variable(c.Name, celType(c.Type))
	}
	extend := func(parent func() (*cel.Env, error)) func() (*cel.Env, error) {
		return sync.OnceValues(func() (*cel.Env, error) {
			env, err := parent()
			if err != nil {
				return nil, err
			}
			return env.Extend(variables...)
		})
	}
	return &Scope{full: extend(base.full), lowered: extend(base.lowered), schema: schema, zone: base.zone}, nil
}

// Interprets reports whether an expression may call cel(). A string that only looks like a call also counts.
func Interprets(text string) bool { return strings.Contains(text, Interpreted+"(") }

// Zone returns the zone in which the scope's expressions work.
func (s *Scope) Zone() *chrono.Zone { return s.zone }

var userParser = sync.OnceValues(func() (*cel.Env, error) {
	return cel.NewEnv(cel.EnableMacroCallTracking(), cel.ParserRecursionLimit(maxUserNesting), cel.ParserExpressionSizeLimit(-1))
})

// ParseUser parses the text of a cel() call without checking it. The caller bounds its length.
func ParseUser(text string) (*ast.AST, error) {
	env, err := userParser()
	if err != nil {
		return nil, err
	}
	parsed, issues := env.Parse(text)
	if issues.Err() != nil {
		return nil, firstIssue(issues)
	}
	return parsed.NativeRep(), nil
}

// Check returns the type of an expression. CEL does not tell INT from LONG or FLOAT from DOUBLE, and gives the wider.
func (s *Scope) Check(text string) (types.Type, error) {
	checked, err := s.check(text)
	if err != nil {
		return types.Type{}, err
	}
	t, ok := cqlType(checked.OutputType())
	if !ok {
		return t, fmt.Errorf("the result has the CEL type %s, which no column can hold", checked.OutputType())
	}
	return t, nil
}

func (s *Scope) check(text string) (*cel.Ast, error) {
	environment := s.lowered
	if Interprets(text) {
		environment = s.full
	}
	env, err := environment()
	if err != nil {
		return nil, err
	}
	checked, issues := env.Compile(text)
	return checked, firstIssue(issues)
}

func firstIssue(issues *cel.Issues) error {
	if issues.Err() == nil {
		return nil
	}
	message, _, _ := strings.Cut(issues.Errors()[0].Message, " expecting ")
	return errors.New(plainWords.Replace(message))
}

// plainWords rewords those of cel-go's messages that speak of its own workings.
var plainWords = strings.NewReplacer(
	" (in container '')", "", "Syntax error: ", "", "mismatched input '<EOF>'", "the expression ends too soon",
	"mismatched input", "unexpected", "extraneous input", "unexpected", "token recognition error at:", "unexpected",
	"no viable alternative at input", "unexpected", "undeclared reference to", "there is no function or variable",
	"invalid matches argument", "the pattern of matches() is not a valid regular expression",
	"comprehension exceeds nesting limit", fmt.Sprintf("macros nest more than %d deep", MaxComprehensionNesting),
)

var baseScopes struct {
	sync.Mutex
	byZone map[string]*Scope
}

// baseScope returns the scope without columns. It depends only on the zone, and its environments are costly to build.
func baseScope(zoneName string) (*Scope, error) {
	baseScopes.Lock()
	defer baseScopes.Unlock()
	if s, ok := baseScopes.byZone[zoneName]; ok {
		return s, nil
	}
	zone, err := chrono.LoadZone(zoneName)
	if err != nil {
		return nil, err
	}
	if baseScopes.byZone == nil {
		baseScopes.byZone = map[string]*Scope{}
	}
	baseScopes.byZone[zoneName] = &Scope{full: sync.OnceValues(func() (*cel.Env, error) { return fullEnv(zone) }), lowered: loweredEnv, zone: zone}
	return baseScopes.byZone[zoneName], nil
}

// commonOptions lift cel-go's limits: the analyzer has its own, and names the place that passes one.
func commonOptions() []cel.EnvOption {
	return []cel.EnvOption{
		cel.Variable(RowTime, cel.TimestampType), cel.EagerlyValidateDeclarations(true),
		cel.ParserRecursionLimit(-1), cel.ParserExpressionSizeLimit(-1), cel.ExpressionNodeLimit(-1), cel.ExpressionNestingDepthLimit(-1),
	}
}

func fullEnv(zone *chrono.Zone) (*cel.Env, error) {
	anyType := cel.TypeParamType("T")
	return cel.NewEnv(append(slices.Concat(declarations(zone), commonOptions()),
		cel.Function(Interpreted, cel.Overload("interpreted", []*cel.Type{anyType}, anyType, cel.UnaryBinding(same))),
		ext.Strings(), cel.CrossTypeNumericComparisons(true),
		cel.ASTValidators(cel.ValidateRegexLiterals(), cel.ValidateTimestampLiterals(), cel.ValidateDurationLiterals(),
			cel.ValidateComprehensionNestingLimit(MaxComprehensionNesting)),
	)...)
}

// loweredEnv is the part of CEL that has kernels. Nothing in it is generic, as CEL's own == is:
// cel-go's checker takes time quadratic in the number of generic calls.
var loweredEnv = sync.OnceValues(func() (*cel.Env, error) {
	var functions functionSet
	eachOverload(func(name string, o *function.Overload) {
		functions.declare(name, celTypes(o.Params), celType(o.Result))
	})
	for _, t := range function.Types {
		functions.declare(operators.In, []*cel.Type{celType(t), cel.ListType(celType(t))}, cel.BoolType)
	}
	return cel.NewCustomEnv(append(functions.options(), commonOptions()...)...)
})

// functionSet gathers overloads by function.
type functionSet struct {
	names  []string
	byName map[string][]cel.FunctionOpt
}

func (s *functionSet) declare(name string, params []*cel.Type, result *cel.Type, options ...cel.OverloadOpt) {
	if s.byName == nil {
		s.byName = map[string][]cel.FunctionOpt{}
	}
	if s.byName[name] == nil {
		s.names = append(s.names, name)
	}
	s.byName[name] = append(s.byName[name], cel.Overload(signature(name, params), params, result, options...))
}

func (s *functionSet) options() []cel.EnvOption {
	options := make([]cel.EnvOption, len(s.names))
	for i, name := range s.names {
		options[i] = cel.Function(name, s.byName[name]...)
	}
	return options
}

// signature identifies an overload as CEL sees it. It is never the bare name, which CEL keeps for the function itself.
func signature(name string, params []*cel.Type) string {
	words := make([]string, len(params))
	for i, p := range params {
		words[i] = p.String()
	}
	return name + "(" + strings.Join(words, ", ") + ")"
}

func celTypes(params []types.Type) []*cel.Type {
	converted := make([]*cel.Type, len(params))
	for i, p := range params {
		converted[i] = celType(p)
	}
	return converted
}

// eachOverload visits the registry's overloads that leave a call in CEL.
func eachOverload(visit func(celName string, o *function.Overload)) {
	for _, section := range function.Sections {
		for _, f := range section.Functions {
			for i := range f.Overloads {
				if o := &f.Overloads[i]; !o.Identity {
					visit(f.CELName(o), o)
				}
			}
		}
	}
}

var overloads = sync.OnceValue(func() map[string]*function.Overload {
	bySignature := map[string]*function.Overload{}
	eachOverload(func(name string, o *function.Overload) { bySignature[signature(name, celTypes(o.Params))] = o })
	return bySignature
})

// declarations tells CEL of the registry's functions, and of its own operators on the types that it lacks.
func declarations(zone *chrono.Zone) []cel.EnvOption {
	var functions functionSet
	declare := functions.declare
	eachOverload(func(name string, o *function.Overload) {
		params, result := celTypes(o.Params), celType(o.Result)
		switch {
		case unicode.IsLetter(rune(name[0])) && o.Lenient:
			declare(name, params, result, binding(o, zone), cel.OverloadIsNonStrict())
		case unicode.IsLetter(rune(name[0])):
			declare(name, params, result, binding(o, zone))
		case params[0].Kind() == cel.OpaqueKind && name != operators.Equals && name != operators.NotEquals:
			declare(name, params, result) // CEL's operators call the value's own methods
			if o.Params[0].Kind == types.Decimal && o.Result.Kind == types.Boolean {
				declare(name, []*cel.Type{params[0], cel.IntType}, result)
				declare(name, []*cel.Type{params[0], cel.DoubleType}, result)
			}
		}
	})
	return functions.options()
}
