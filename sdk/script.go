// Package sdk compiles CQL scripts and runs them as Apache Beam pipelines.
//
// Compile a script once. Then Run it, or AddTo a pipeline of your own.
package sdk

import (
	"context"
	"errors"
	"fmt"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/beamcql/beamcql/cql"
	"github.com/beamcql/beamcql/internal/plan"
	"github.com/beamcql/beamcql/internal/planfile"
	"github.com/beamcql/beamcql/translate"
)

// Script is a compiled script. It is safe for concurrent use.
type Script struct {
	steps    []plan.Step
	warnings []cql.Diagnostic
}

// Compile compiles the text of a script, which diagnostics call file. A fault in the script is a *cql.Error.
// Compile touches nothing that the script names.
func Compile(file, script string, options cql.Options) (*Script, error) {
	s := &Script{}
	var err error
	if s.warnings, err = cql.Compile(file, script, options, &s.steps); err != nil {
		return nil, err
	}
	return s, nil
}

// FromSteps is for package cqltest, which compiles a script itself. The type of steps is not public.
func FromSteps(steps []plan.Step) *Script { return &Script{steps: steps} }

// Warnings returns what the compiler found doubtful, in the script's order.
func (s *Script) Warnings() []cql.Diagnostic { return s.warnings }

// AddTo adds the script's one application, with its sources and sinks, to a pipeline that the caller runs.
// Relative paths start at the working directory. It first checks that the inputs exist and the outputs can be written.
// It reads the plan files that the script loads, and saves none.
//
// If that pipeline fails, folders named .beamcql-* may be left beside the outputs; Run removes its own.
func (s *Script) AddTo(scope beam.Scope) error {
	steps, err := planfile.Resolve(s.steps, "")
	if err != nil {
		return err
	}
	var submitted []*plan.Plan
	for _, step := range steps {
		if step.Plan != nil && !step.Explain {
			submitted = append(submitted, step.Plan)
		}
	}
	if len(submitted) != 1 {
		return fmt.Errorf("a pipeline takes one application, and the script submits %d", len(submitted))
	}
	if err := translate.Check(submitted[0]); err != nil {
		return err
	}
	config, err := prepare(context.Background(), submitted[0], RunOptions{})
	if err != nil {
		return err
	}
	if !scope.IsValid() {
		return errors.New("the scope belongs to no pipeline")
	}
	return translate.Build(scope.Scope(submitted[0].Name), submitted[0], config)
}
