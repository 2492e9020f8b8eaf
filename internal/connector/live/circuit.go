package live

import (
	"github.com/beamcql/beamcql/internal/connector"
	"github.com/beamcql/beamcql/internal/plan"
)

// Circuit is a connected part of a plan. Its inputs keep in step with each other, and share a floor.
type Circuit struct {
	ID int
	// Timed and Blind are as in Rules.
	Timed, Blind bool
	// Readers counts those of its live feeds.
	Readers   int
	Committed []Committed `json:",omitempty"`
	// Forgetful describes the operators after a Committed input whose state restarts empty.
	Forgetful []string `json:",omitempty"`
}

// Committed is an input whose position outlives the job.
type Committed struct {
	plan.Label
	Source connector.Source
}
