// Package harness runs the bundles of a stage in this process, in place of Beam's gRPC harness.
//
// It is the only user of Beam's package exec, which is exported but not promised to be stable.
// The tests named TestExec... in package local each name something that it relies on.
package harness

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/mtime"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/runtime/exec"
	fnpb "github.com/apache/beam/sdks/v2/go/pkg/beam/model/fnexecution_v1"
)

// An Input is whole encoded elements, or whole encoded timers of one family.
type Input struct {
	Elements            []byte
	Timers              []byte
	TransformID, Family string // of the timers
}

// Send hands an Input to a bundle's transforms, and returns when they have processed it, so its bytes can be reused.
// It fails if the bundle has.
type Send func(Input) error

// A Bundle is the runner's side of one bundle. Feed takes turns with the other methods, which the transforms call.
// Only once the context is cancelled can a call of a Sink, SetTimer or SideInput overlap with it.
type Bundle interface {
	// Feed sends the bundle's input.
	Feed(Send) error
	// Sink returns the writer of an output, each of whose calls takes one encoded element.
	Sink(id string) io.Writer
	// SetTimer takes one encoded timer, which is to be set or cleared.
	SetTimer(family string, timer []byte)
	// SideInput returns the encoded values of a side input in a window: all of them, or for a multimap those of a key.
	SideInput(transformID, id string, window, key []byte) (io.Reader, error)
	// Iterable returns the encoded values of a group that Feed has sent a token for.
	Iterable(token []byte) io.Reader
	// State returns the user state of a key and window.
	State(key, window []byte) State
}

// A Residual is a restriction that a splittable DoFn has yet to process.
type Residual struct {
	Element []byte // encoded, as the stage's input is
	Delay   time.Duration
	// Watermark is the DoFn's promise about the times of its further output, if HasWatermark is set.
	Watermark    mtime.Time
	HasWatermark bool
}

// An Instance is one copy of a stage's DoFns. It runs one bundle at a time.
type Instance struct {
	plan    *exec.Plan
	created time.Time // as the plan has it
}

// NewInstance decodes the DoFns of a stage. Their Setup is called by the first bundle.
func NewInstance(stage *fnpb.ProcessBundleDescriptor) (_ *Instance, err error) {
	defer recoverAs(&err)
	plan, err := exec.UnmarshalPlan(stage, nil)
	if err != nil {
		return nil, fmt.Errorf("cannot set up %s: %w", stage.GetId(), err)
	}
	return &Instance{plan: plan, created: plan.GetExpirationTime()}, nil
}

func recoverAs(err *error) {
	cause := recover()
	if cause != nil {
		*err = fmt.Errorf("panic: %v", cause)
	}
}

// errAbandoned is what Send returns once the transforms have stopped taking input.
var errAbandoned = errors.New("the bundle has failed")

// Run runs a bundle, and returns the residuals of the splittable DoFn calls that asked to be resumed.
// After an error, only Close may be called.
func (in *Instance) Run(ctx context.Context, b Bundle) ([]Residual, error) {
	data := &dataManager{bundle: b, inputs: make(chan exec.Elements)}
	// ended is closed when the transforms have stopped, and fed when Feed has.
	ended, fed := make(chan struct{}), make(chan struct{})
	var feedErr error
	go func() {
		defer close(fed)
		feedErr = data.feed(ended)
	}()
	err := func() error {
		defer close(ended) // even if a DoFn calls runtime.Goexit
		return in.plan.Execute(ctx, "", exec.DataContext{Data: data, State: &stateReader{bundle: b}})
	}()
	<-fed
	switch {
	case feedErr != nil && !errors.Is(feedErr, errAbandoned):
		return nil, feedErr
	case err != nil:
		return nil, innermost(err)
	case ctx.Err() != nil:
		return nil, ctx.Err() // exec takes a cancelled context for the end of the input
	}
	var residuals []Residual
	for _, checkpoint := range in.plan.Checkpoint() {
		residuals = append(residuals, residualsOf(checkpoint.SR, checkpoint.Reapply)...)
	}
	return residuals, nil
}

// innermost returns the cause of an error of Execute, without the listing of the whole plan that exec wraps it in.
func innermost(err error) error {
	for errors.Unwrap(err) != nil {
		err = errors.Unwrap(err)
	}
	return err
}

func residualsOf(split exec.SplitResult, delay time.Duration) []Residual {
	var residuals []Residual
	for _, element := range split.RS {
		r := Residual{Element: element, Delay: delay}
		for _, watermark := range split.OW { // the same for each output
			r.Watermark, r.HasWatermark = mtime.FromTime(watermark.AsTime()), true
		}
		residuals = append(residuals, r)
	}
	return residuals
}

// Interrupt asks the splittable DoFn of a running bundle, which has one restriction, to give up the part that it has
// not claimed. It returns that part, or nothing if the DoFn has none to give. It may be called during Run.
func (in *Instance) Interrupt(ctx context.Context) (_ []Residual, err error) {
	defer recoverAs(&err)
	split, err := in.plan.Split(ctx, exec.SplitPoints{Frac: 0, BufSize: 1})
	return residualsOf(split, 0), err
}

// WantsFinalization reports whether a DoFn has registered a callback for the time when its bundle is durable.
// The instance must then run no further bundle: exec loses any callback that is registered after Finalize.
func (in *Instance) WantsFinalization() bool { return in.plan.GetExpirationTime().After(in.created) }

// Finalize calls those callbacks.
func (in *Instance) Finalize() (err error) {
	defer recoverAs(&err)
	return in.plan.Finalize()
}

// Close calls the Teardown of each DoFn.
func (in *Instance) Close(ctx context.Context) error { return in.plan.Down(ctx) }
