// Package eval checks the plan's CEL expressions and evaluates them over blocks.
//
// SQL's NULL is a CEL unknown. CEL's operators pass an unknown on, and false && unknown is false, which is exactly
// three-valued logic; so lowered expressions use CEL's own operators wherever their meaning is SQL's.
package eval

import (
	"errors"
	"fmt"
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
	env    *cel.Env
	schema types.Schema
	zone   *chrono.Zone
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
	env, err := base.env.Extend(variables...)
	return &Scope{env: env, schema: schema, zone: base.zone}, err
}

// Zone returns the zone in which the scope's expressions work.
func (s *Scope) Zone() *chrono.Zone { return s.zone }

var userParser = sync.OnceValues(func() (*cel.Env, error) {
	return cel.NewEnv(cel.EnableMacroCallTracking(), cel.ParserRecursionLimit(maxUserNesting), cel.ParserExpressionSizeLimit(MaxUserLength))
})

// ParseUser parses the text of a cel() call without checking it.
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
	checked, issues := s.env.Compile(text)
	return checked, firstIssue(issues)
}

func firstIssue(issues *cel.Issues) error {
	if issues.Err() == nil {
		return nil
	}
	return errors.New(strings.TrimSuffix(issues.Errors()[0].Message, " (in container '')"))
}

var baseScopes struct {
	sync.Mutex
	byZone map[string]*Scope
}

// baseScope returns the scope without columns. It is costly to build, and depends only on the zone.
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
	anyType := cel.TypeParamType("T")
	env, err := cel.NewEnv(append(declarations(zone),
		cel.Variable(RowTime, cel.TimestampType),
		cel.Function(Interpreted, cel.Overload("interpreted", []*cel.Type{anyType}, anyType, cel.UnaryBinding(same))),
		ext.Strings(), cel.CrossTypeNumericComparisons(true), cel.EagerlyValidateDeclarations(true),
		cel.ASTValidators(cel.ValidateRegexLiterals(), cel.ValidateTimestampLiterals(), cel.ValidateDurationLiterals(),
			cel.ValidateComprehensionNestingLimit(MaxComprehensionNesting)),
		// The analyzer has its own limits, and names the place that passes one.
		cel.ParserRecursionLimit(-1), cel.ParserExpressionSizeLimit(-1), cel.ExpressionNodeLimit(-1), cel.ExpressionNestingDepthLimit(-1),
	)...)
	if err != nil {
		return nil, err
	}
	if baseScopes.byZone == nil {
		baseScopes.byZone = map[string]*Scope{}
	}
	baseScopes.byZone[zoneName] = &Scope{env: env, zone: zone}
	return baseScopes.byZone[zoneName], nil
}

// signature identifies an overload as CEL sees it.
func signature(name string, params []*cel.Type) string {
	words := []string{name}
	for _, p := range params {
		words = append(words, p.String())
	}
	return strings.Join(words, " ")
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
	byName := map[string][]cel.FunctionOpt{}
	var names []string
	declare := func(name string, params []*cel.Type, result *cel.Type, options ...cel.OverloadOpt) {
		if byName[name] == nil {
			names = append(names, name)
		}
		byName[name] = append(byName[name], cel.Overload(signature(name, params), params, result, options...))
	}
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
	options := make([]cel.EnvOption, len(names))
	for i, name := range names {
		options[i] = cel.Function(name, byName[name]...)
	}
	return options
}
