package sdk

import (
	"cmp"

	"github.com/beamcql/beamcql/internal/job"
	"github.com/beamcql/beamcql/internal/plan"
	"github.com/beamcql/beamcql/internal/planfile"
	"github.com/beamcql/beamcql/translate"
)

// ExplainOptions say how a script is explained. The zero value gives text.
type ExplainOptions struct {
	// Format is "text", "json", "dot" or "mermaid". JSON is the plan file, which later releases will load.
	// The others are for people, and their layout may change.
	Format string
	// Dir is where the relative paths of plan files start; by default the working directory.
	Dir string
}

// ExplainAs describes the plan of each application: its operators with their CEL and schemas, and the transitions between them.
// It reads the plan files that the script loads, and writes nothing.
func (s *Script) ExplainAs(options ExplainOptions) (string, error) {
	show, err := planfile.Printer(cmp.Or(options.Format, "text"))
	if err != nil {
		return "", err
	}
	plans, err := s.plans(options.Dir)
	if err != nil {
		return "", err
	}
	return show(plans)
}

// Explain is ExplainAs with the zero options. If a plan file cannot be loaded, the text says why.
func (s *Script) Explain() string {
	text, err := s.ExplainAs(ExplainOptions{})
	if err != nil {
		return err.Error() + "\n"
	}
	return text
}

// ExplainBeam lists the Beam transforms of each application, as they are for one core.
// The text is for people, and its layout may change. The relative paths of plan files start at the working directory.
func (s *Script) ExplainBeam() (string, error) {
	plans, err := s.plans("")
	if err != nil {
		return "", err
	}
	return planfile.Each(plans, func(p *plan.Plan) (string, error) {
		if err := translate.Check(p); err != nil {
			return "", err
		}
		return translate.Describe(p, job.New(p, ".", job.Tuning{}))
	})
}

// plans returns each application once, even if the script explains it and then submits it.
func (s *Script) plans(dir string) ([]*plan.Plan, error) {
	steps, err := planfile.Resolve(s.steps, dir)
	var plans []*plan.Plan
	for i, step := range steps {
		if step.Plan != nil && (i == 0 || !steps[i-1].Explain || steps[i-1].Plan.String() != step.Plan.String()) {
			plans = append(plans, step.Plan)
		}
	}
	return plans, err
}
