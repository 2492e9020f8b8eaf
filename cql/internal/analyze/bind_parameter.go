package analyze

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/beamcql/beamcql/cql/internal/lower"
	"github.com/beamcql/beamcql/cql/internal/syntax"
	"github.com/beamcql/beamcql/internal/diag"
	"github.com/beamcql/beamcql/internal/expr/tree"
)

// parameter returns the value of :name as a constant, or its elements if it is a slice and those are wanted.
func (b *binder) parameter(s *syntax.Parameter, elements bool) (constants []*tree.Expr, ok bool) {
	names := slices.Sorted(maps.Keys(b.options.Parameters))
	i := slices.IndexFunc(names, func(name string) bool { return strings.EqualFold(name, s.Name) })
	if i < 0 {
		hint := cmp.Or(diag.Choices(s.Name, "the parameters are", names), "give it with --param "+s.Name+"=VALUE, or from Go with sdk.Param")
		b.Report(diag.UnknownParameter, s.At, hint, "there is no parameter %q", s.Name)
		return nil, false
	}
	b.usedParameters[names[i]] = true
	constants, isList, err := lower.Constants(b.options.Parameters[names[i]])
	switch {
	case err != nil:
		b.Report(diag.GoMismatch, s.At, "", "parameter %s: %v", s.Name, err)
	case isList && !elements:
		b.Report(diag.GoMismatch, s.At, "write x IN (:"+s.Name+")", "parameter %s is a slice, which can only stand in the list of IN", s.Name)
	default:
		return constants, true
	}
	return nil, false
}

func (a *analyzer) warnOfUnusedParameters() {
	for _, name := range slices.Sorted(maps.Keys(a.options.Parameters)) {
		if a.Errors() == 0 && !a.usedParameters[name] {
			a.Report(diag.NoEffect, diag.Outside, "the script reads it as :"+name, "nothing reads the parameter %q", name)
		}
	}
}

// inList binds the items of IN, where a parameter that is a slice stands for its elements. It returns each item's text too.
func (b *binder) inList(list []syntax.Expr) (items []*tree.Expr, written []syntax.Expr, ok bool) {
	var plain []syntax.Expr
	for _, item := range list {
		parameter, isParameter := item.(*syntax.Parameter)
		if !isParameter {
			plain = append(plain, item)
			continue
		}
		constants, ok := b.parameter(parameter, true)
		if !ok {
			return nil, nil, false
		}
		items, written = append(items, constants...), append(written, slices.Repeat([]syntax.Expr{item}, len(constants))...)
	}
	bound := b.all(plain...)
	return append(bound, items...), append(plain, written...), bound != nil
}
