// Package sdk compiles CQL scripts and runs them as Apache Beam pipelines.
//
// Compile a script once. Then Run it, or AddTo a pipeline of your own.
package sdk

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/beamcql/beamcql/cql"
	"github.com/beamcql/beamcql/internal/job"
	"github.com/beamcql/beamcql/internal/plan"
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

// Warnings returns what the compiler found doubtful, in the script's order.
func (s *Script) Warnings() []cql.Diagnostic { return s.warnings }

// Explain describes the plan of each application: its operators, their CEL and the transitions between them.
// The text is for people, and its layout may change.
func (s *Script) Explain() string {
	var texts []string
	for _, p := range s.plans() {
		texts = append(texts, p.String())
	}
	return strings.Join(texts, "\n")
}

// ExplainBeam lists the Beam transforms of each application, as they are for one core.
// The text is for people, and its layout may change.
func (s *Script) ExplainBeam() (string, error) {
	var texts []string
	for _, p := range s.plans() {
		text, err := translate.Describe(p, job.New(p, ".", job.Tuning{}))
		if err != nil {
			return "", err
		}
		texts = append(texts, text)
	}
	return strings.Join(texts, "\n"), nil
}

func (s *Script) plans() []*plan.Plan {
	var plans []*plan.Plan
	for i, step := range s.steps {
		explainedToo := i > 0 && s.steps[i-1].Explain && step.Plan != nil && s.steps[i-1].Plan.Name == step.Plan.Name
		if step.Plan != nil && !explainedToo {
			plans = append(plans, step.Plan)
		}
	}
	return plans
}

// AddTo adds the script's one application, with its sources and sinks, to a pipeline that the caller runs.
// Relative paths start at the working directory. It first checks that the inputs exist and the outputs can be written.
//
// If that pipeline fails, folders named .beamcql-* may be left beside the outputs; Run removes its own.
func (s *Script) AddTo(scope beam.Scope) error {
	var submitted []*plan.Plan
	for _, step := range s.steps {
		if step.Plan != nil && !step.Explain {
			submitted = append(submitted, step.Plan)
		}
	}
	if len(submitted) != 1 {
		return fmt.Errorf("a pipeline takes one application, and the script submits %d", len(submitted))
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
