// Package timeline is a test's script for the bound streams of one job: what enters, in which order, and what has left by then.
// The job's workers must be in this process.
package timeline

import (
	"reflect"
	"sync"

	"github.com/beamcql/beamcql/internal/data/block"
	"github.com/beamcql/beamcql/internal/data/gotype"
)

// Event is one step of a test. The job does all that an event allows before it takes the next, and its input ends after the last.
type Event struct {
	// Rows, if there are any, are a slice of Record's type that enters the operator Input.
	Rows   reflect.Value
	Record *gotype.Record
	Input  int
	// Time is that of rows whose stream has no event.time.
	Time int64
	// Watermark holds from this event on; block.NoTime before the first. Rows behind it are late.
	Watermark int64
}

// Emission is rows that reached an output operator during an event.
type Emission struct {
	Event, Output int
	Rows          *block.Block
}

// Timeline is events, and the emissions of the job that plays them. There must be at least one event.
type Timeline struct {
	Events []Event

	mu        sync.Mutex
	now       int
	emissions []Emission
}

// Begin notes that an event is under way.
func (t *Timeline) Begin(event int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.now = event
}

// Emit notes rows that have reached an output operator.
func (t *Timeline) Emit(output int, rows *block.Block) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.emissions = append(t.emissions, Emission{t.now, output, rows})
}

// Emissions returns those so far.
func (t *Timeline) Emissions() []Emission {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.emissions
}
