package tablefunc

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"

	"github.com/beamcql/beamcql/internal/data/block"
	"github.com/beamcql/beamcql/internal/data/gotype"
	"github.com/beamcql/beamcql/internal/data/types"
	"github.com/beamcql/beamcql/internal/extension"
)

// Operator is a user's operator.
type Operator struct {
	Config  *extension.Config
	In, Out *gotype.Record
	// Stateful is false if its State can hold nothing.
	Stateful bool

	start func(g guard, config reflect.Value, decode gotype.Decoder, encode gotype.Encoder) (Runner, error)
}

// Runner is an Operator that has been started with its properties, and keeps a State for each key. It is not safe for
// concurrent use.
type Runner interface {
	// Step adds what the operator emits for one row of its input columns, or nothing if it fails.
	Step(key []byte, input []*block.Vector, row int, to *Rows) error
	// Save returns the States that are not zero. Restore gives them to a new Runner.
	Save() *block.Block
	Restore(saved *block.Block)
}

// NewOperator checks an operator's types.
func NewOperator[Config, State, In, Out any](open func(Config) (func(*State, In, func(Out)) error, error)) (o *Operator, err error) {
	if open == nil {
		return nil, errors.New("it is nil")
	}
	o = &Operator{Stateful: reflect.TypeFor[State]().Size() > 0}
	if o.Config, err = extension.ConfigOf(reflect.TypeFor[Config]()); err != nil {
		return nil, err
	}
	if o.In, err = wholeRecord(reflect.TypeFor[In]()); err != nil {
		return nil, fmt.Errorf("its input: %w", err)
	}
	if o.Out, err = gotype.RecordOf(reflect.TypeFor[Out]()); err != nil {
		return nil, fmt.Errorf("its output: %w", err)
	}
	codec, err := extension.StateCodecOf[State]()
	if err != nil {
		return nil, err
	}
	o.start = func(g guard, built reflect.Value, decode gotype.Decoder, encode gotype.Encoder) (Runner, error) {
		config, _ := reflect.TypeAssert[Config](built)
		step, err := open(config)
		if err != nil || step == nil {
			return nil, cmp.Or(err, extension.ErrNoFunction)
		}
		r := &runner[State, In, Out]{states: newStates(g, codec), step: step, decode: decode, encode: encode}
		r.emit = r.add
		return r, nil
	}
	return o, nil
}

// Check returns an error if o cannot take rows of the input columns, or cannot emit the output columns.
func (o *Operator) Check(name string, input, output types.Schema) error {
	if mismatch := cmp.Or(o.In.Check(input, true), o.Out.Check(output, false)); mismatch != nil {
		return fmt.Errorf("the plan was made for another operator %s: %s", name, mismatch.Message)
	}
	return nil
}

// Start opens an operator that a plan names, for rows of some input columns and any of its output columns.
func Start(use Use, files extension.Files, input, output types.Schema, stateful bool) (r Runner, err error) {
	o, err := Operators.OnWorker(use.Name)
	if err != nil {
		return nil, err
	}
	if err := o.Check(use.Name, input, output); err != nil {
		return nil, err
	} else if o.Stateful && !stateful {
		return nil, fmt.Errorf("the plan was made for another operator %s, which had no state", use.Name)
	}
	g := guard{Operators.Call, o.Config, use}
	err = g.run(func() error {
		config, err := o.Config.Build(use.Properties, files)
		if err == nil {
			r, err = o.start(g, config, o.In.NewDecoder(input), o.Out.NewEncoder(output))
		}
		return err
	})
	return r, err
}

type runner[State, In, Out any] struct {
	*states[State]
	step   func(*State, In, func(Out)) error
	decode gotype.Decoder
	encode gotype.Encoder
	emit   func(Out) // add, bound once

	// These belong to the current step:
	to      *Rows
	emitted int
	fault   error // of the first row that could not be added
	result  Out   // has an address, so that reflection need not copy it
}

var errTooMany = fmt.Errorf("it emitted more than %d rows for one, which is the limit", MaxRows)

// add converts a row at once, since the operator may go on to change it.
func (r *runner[State, In, Out]) add(result Out) {
	r.emitted++
	if r.emitted > MaxRows {
		r.fault = cmp.Or(r.fault, errTooMany)
		panic(errTooMany) // nothing else would end a loop that only emits
	} else if r.fault != nil {
		return
	}
	r.result = result
	r.to.Resize(r.to.N + 1)
	if err := r.encode(reflect.ValueOf(&r.result).Elem(), r.to.Columns, r.to.N-1); err != nil {
		r.fault = fmt.Errorf("row %d of those it emitted: %w", r.emitted, err)
	}
}

func (r *runner[State, In, Out]) Step(key []byte, input []*block.Vector, row int, to *Rows) error {
	held := r.find(key)
	if held.lost != nil {
		return held.lost
	}
	defer r.keep(key, held)
	r.to = to
	r.emitted = 0
	r.fault = nil
	return r.fill(to, func() (err error) {
		value, err := r.decode(input, row)
		if err != nil {
			return fmt.Errorf("its input: %w", err)
		}
		in, _ := reflect.TypeAssert[In](value)
		defer func() {
			if r.fault != nil {
				_, err = recover(), r.fault // the panic may be add's own
			}
		}()
		return r.step(&held.state, in, r.emit)
	})
}
