// Package plan is the compiled form of an application: operators, and the transitions between them.
// It is plain data, and its parts travel to the workers as JSON. Their JSON keys are those of the plan file, so they never change.
package plan

import (
	"github.com/beamcql/beamcql/internal/data/types"
	"github.com/beamcql/beamcql/internal/expr/function"
)

// Plan is one application.
type Plan struct {
	Name     string
	Settings Settings
	// Operators are in an order in which each follows those that it reads, and otherwise follows the script.
	// An operator's ID is its index.
	Operators   []*Operator
	Transitions []Transition

	// Functions are the users' functions that its expressions call, and Libraries the CEL libraries of its cel() calls.
	Functions []function.Use
	Libraries []string
	Files     []File // of ADD FILE
}

// Settings are the values of SET that last until run time.
type Settings struct {
	Zone        string `json:"zone"`
	EmitUpdates bool   `json:"emit_updates"`  // emit.on = update
	EndFlush    bool   `json:"end_flush"`     // end.flush
	SkipBadRows bool   `json:"skip_bad_rows"` // on.error = skip
	MaxBadRows  int64  `json:"max_bad_rows"`  // on.error.max; negative for no limit

	// These concern changelogs. Times are in milliseconds, and 0 is none.
	StateTTL  int64 `json:"state_ttl_ms,omitzero"`
	MiniBatch int64 `json:"mini_batch_ms,omitzero"`
	OnePhase  bool  `json:"one_phase,omitzero"` // a mini-batch is not aggregated before its shuffle
}

// Operator is one step of a plan.
type Operator struct {
	Label
	// Schema is that of the rows that the operator hands on. Its names are CEL identifiers, and unique.
	Schema types.Schema
	Body   Body
}

// Label says which operator something is about.
type Label struct {
	ID        int    `json:"id"`
	Stream    string `json:"stream,omitzero"`    // the stream that its statement declares or fills
	Statement string `json:"statement,omitzero"` // file:line
}

// Transition carries one operator's rows to another.
type Transition struct {
	From   int    `json:"from"`
	To     int    `json:"to"`
	Stream string `json:"stream,omitzero"` // empty inside a statement
}

// Distribution is how the rows of a transition are spread over the workers of the operator that reads them.
type Distribution struct {
	// Keyed means that rows with equal Fields meet in one shard; without Fields, all rows do.
	// Otherwise any worker may take any row.
	Keyed  bool     `json:"keyed"`
	Fields []string `json:"fields,omitempty"`
	Shards int      `json:"shards,omitzero"` // PARALLEL; 0 leaves it to the translator
	Reason string   `json:"reason,omitzero"` // why there are no Fields
}

// Inputs returns the operators that op reads, in the order of their statements.
func (p *Plan) Inputs(op *Operator) []*Operator {
	var inputs []*Operator
	for _, t := range p.Transitions {
		if t.To == op.ID {
			inputs = append(inputs, p.Operators[t.From])
		}
	}
	return inputs
}

// Distribution returns how op needs one of its Inputs to be spread.
func (op *Operator) Distribution(input int) Distribution {
	switch body := op.Body.(type) {
	case *Aggregate:
		return body.Distribution
	case *Previous:
		return body.Distribution
	case *Over:
		return body.Distribution
	case *TopN:
		return body.Distribution
	case *Deduplicate:
		return body.Distribution
	case *Number:
		return body.Distribution
	case *UserOperator:
		return body.Distribution
	case *Join:
		if input < len(body.Sides) {
			return body.Sides[input].Distribution
		}
	case *Combine:
		return Distribution{Keyed: true, Fields: body.Keys[input : input+1], Shards: body.Shards}
	}
	return Distribution{}
}

// Step is one thing that a script does: run or explain a plan, control applications, or print the answer to SHOW, DESCRIBE or GET.
type Step struct {
	Plan    *Plan
	Explain bool
	Text    string
	Control *Control
	// Submission is the SUBMIT that runs the plan, if there is one.
	Submission *Submission

	// Load is the file that holds the plan, which is nil until that is read. Rename, unless empty, replaces its name.
	Load   *File
	Rename string
	// Save is the file that an explained plan goes to, in place of being printed.
	Save *File
}

// File is a file that a statement names.
type File struct {
	Path      string `json:"path"`
	Statement string `json:"statement,omitzero"` // file:line
}
