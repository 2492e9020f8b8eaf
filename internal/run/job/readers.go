package job

import (
	"cmp"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// Stop is a way to end a live job.
type Stop int32

const (
	// Running means that no stop has been requested.
	Running Stop = iota
	// Suspend makes readers hold their watermarks, so that open windows are left to the next job.
	Suspend
	// Drain ends the inputs, which releases open windows as they are.
	Drain
)

// ParseStop parses "suspend" or "drain". The empty name gives Running.
func ParseStop(name string) (Stop, error) {
	if i := slices.Index([]string{"", "suspend", "drain"}, name); i >= 0 {
		return Stop(i), nil
	}
	return Running, fmt.Errorf("a job can suspend or drain when it is stopped, and not %q", name)
}

// Reading is the status of one reader of a live input.
type Reading struct {
	Stream           string
	Operator, Reader int
	// Circuit is the same for the inputs whose rows meet.
	Circuit int

	// Watermark is block.NoTime if there is none yet, or if nothing waits for it. Lead is the watermark that the newest
	// records alone would give, ignoring any backlog or idleness.
	Watermark, Lead int64
	Idle            bool
	Lag             int64 // records that are known to wait in the source
	// HeldBy describes the partition that keeps the watermark where it is, and Silence is how long that has had no record.
	HeldBy  string
	Silence time.Duration

	// Suspended means that the job may now be cancelled, as far as this reader goes.
	Suspended bool
}

// Readers is how the live readers of a job in this process learn each other's progress, and how the program that has
// started the job watches and stops them.
type Readers struct {
	stop     atomic.Int32
	mutex    sync.Mutex
	readings []Reading
}

// Stop asks every reader to stop.
func (r *Readers) Stop(how Stop) { r.stop.Store(int32(how)) }

// Stopping returns what Stop has asked for.
func (r *Readers) Stopping() Stop { return Stop(r.stop.Load()) }

// Report replaces a reader's status.
func (r *Readers) Report(reading Reading) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	i, found := slices.BinarySearchFunc(r.readings, reading, func(a, b Reading) int {
		return cmp.Or(cmp.Compare(a.Operator, b.Operator), cmp.Compare(a.Reader, b.Reader))
	})
	if found {
		r.readings[i] = reading
	} else {
		r.readings = slices.Insert(r.readings, i, reading)
	}
}

// Readings returns the status of the readers that have started, in the order of the plan.
func (r *Readers) Readings() []Reading {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	return slices.Clone(r.readings)
}

// Feed is a DoFn that reads a live source, and obeys Readers.Stop.
type Feed interface {
	Member
	// Commits reports whether the source commits its position, so that a later job can resume it.
	Commits() bool
}
