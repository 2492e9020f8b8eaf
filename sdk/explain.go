package sdk

import (
	"cmp"
	"errors"
	"slices"

	"github.com/beamcql/beamcql/internal/plan"
	"github.com/beamcql/beamcql/internal/plan/planfile"
	"github.com/beamcql/beamcql/internal/run/job"
	"github.com/beamcql/beamcql/translate"
)

// ExplainOptions say how a script is explained. The zero value gives text.
type ExplainOptions struct {
	// Format is "text", "json", "dot" or "mermaid". JSON is the plan file, which later releases will load.
	// The others are for people, and their layout may change.
	Format string
	// Beam lists, as text, the Beam transforms that each operator becomes on one core.
	Beam bool
	// Dir is where the relative paths of plan files start; by default the working directory.
	Dir string
}

// Explain describes the plan of each application: its operators with their CEL and schemas, and the transitions between them.
// It reads the plan files that the script loads, and writes nothing.
func (s *Script) Explain(options ExplainOptions) (string, error) {
	format := cmp.Or(options.Format, "text")
	show, err := planfile.Printer(format)
	if err != nil {
		return "", err
	}
	plans, err := s.plans(options.Dir)
	switch {
	case err != nil:
		return "", err
	case !options.Beam:
		return show(plans)
	case format != "text":
		return "", errors.New("the Beam transforms can only be listed as text")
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
	steps, err := planfile.Resolve(s.allSteps(), dir)
	var plans []*plan.Plan
	for i, step := range steps {
		if step.Plan != nil && (i == 0 || !steps[i-1].Explain || steps[i-1].Plan.String() != step.Plan.String()) {
			plans = append(plans, step.Plan)
		}
	}
	return plans, err
}

// Plan is one application, as the optimizer has left it. A later release may make another plan of the same script.
type Plan struct {
	Name string
	// Operators are in an order in which each comes after its inputs.
	Operators   []PlanOperator
	Transitions []Transition
}

// PlanOperator is one step of a [Plan].
type PlanOperator struct {
	// Kind is "input", "output", "filter", "functor", "aggregate", "join" and so on, as in [Script.Explain].
	Kind string
	// Stream is the one that the operator's statement declares or fills, and Statement its place as file:line.
	Stream, Statement string
	// Columns are those of the rows that it emits or, for an output, writes.
	Columns []Column
}

// Column is a name and a CQL type, such as "LONG" or "DECIMAL(10,2)".
type Column struct{ Name, Type string }

// Transition carries rows from one operator to another.
type Transition struct {
	// From and To are indexes of [Plan.Operators].
	From, To int
	// Stream is empty inside a statement.
	Stream string
	// Keyed means that rows with equal ShardBy columns meet on one worker; without such columns, all rows do.
	Keyed   bool
	ShardBy []string
}

// Plans returns the plan of each application. The relative paths of plan files start at the working directory.
func (s *Script) Plans() ([]Plan, error) {
	internal, err := s.plans("")
	if err != nil {
		return nil, err
	}
	plans := make([]Plan, len(internal))
	for i, p := range internal {
		plans[i] = publicPlan(p)
	}
	return plans, nil
}

func publicPlan(p *plan.Plan) Plan {
	public := Plan{Name: p.Name}
	for _, op := range p.Operators {
		schema, shown := op.Schema, PlanOperator{Kind: op.Body.Kind(), Stream: op.Stream, Statement: op.Statement}
		if output, ok := op.Body.(*plan.Output); ok {
			schema = output.Declared
		}
		for _, c := range schema {
			shown.Columns = append(shown.Columns, Column{c.Name, c.Type.String()})
		}
		public.Operators = append(public.Operators, shown)
	}
	inputs := make([]int, len(p.Operators))
	for _, t := range p.Transitions {
		d := p.Operators[t.To].Distribution(inputs[t.To])
		inputs[t.To]++
		public.Transitions = append(public.Transitions, Transition{t.From, t.To, t.Stream, d.Keyed, slices.Clone(d.Fields)})
	}
	return public
}
