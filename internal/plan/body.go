package plan

import "github.com/beamcql/beamcql/internal/data/types"

// Body is what an operator does. Each kind is a struct in a file of its own, which has all that this package knows of it.
// Its fields name columns of the operator's inputs.
//
// The set of bodies is closed. The linter refuses a type switch on a Body that has neither every kind nor a default.
//
//sumtype:decl
type Body interface {
	// Kind names the operator in plan files and in explanations.
	Kind() string
	// Traits describes how the operator treats time, state and changes.
	Traits() Traits

	// reads returns the columns that the operator needs of an input, which has the given schema, for its own work.
	// The list may also name columns that the input lacks.
	reads(input int, schema types.Schema) []string
	// narrow cuts op, whose body this is, down to the wanted columns. It replaces op's body and schema, and changes
	// neither in place. It returns the columns that op may copy from an input.
	narrow(op *Operator, wanted Wanted) []string
	// validate checks the body against the operator's inputs and schema, with require.
	validate(v *validator)
	// explain adds what the operator does to its description.
	explain(d *description)
}

// Traits is what the compiler and the translator need to know of any operator. Time, State and Emits must be set.
type Traits struct {
	Time TimeUse
	// Timeless promises that the results do not depend on the rows' times, other than through the operator's
	// expressions. The optimizer may then leave those times uncomputed. False is always safe.
	Timeless bool

	State StateKind
	// Horizon is for WindowState. It returns the replay horizon: how many milliseconds of input before a time must be
	// read again to give all results from that time on. rebuilt is false if no stretch is enough.
	Horizon func(Settings) (millis int64, rebuilt bool)

	// TakesChanges reports whether an input may be a changelog. For an Output, its sink decides.
	TakesChanges bool
	Emits        ChangeMode

	// Inputs has a Distribution for each input, in their order: which rows must meet in one shard. An operator that
	// keeps state by key returns its Distribution field here. If the list is shorter than the inputs, as it is for a
	// filter, any worker may take any row of the remaining inputs.
	Inputs []Distribution
	// Shuffles reports whether the operator gathers rows from several workers, and so starts a new stage of the pipeline.
	Shuffles bool
}

// TimeUse is how an operator depends on the watermark.
type TimeUse uint8

// The uses of time.
const (
	// IgnoresTime handles each row alone. It never waits, and passes late rows on.
	IgnoresTime TimeUse = iota + 1
	// Windowless results follow from all the rows so far, and not from their times. No row is too late.
	Windowless
	// OrdersRows handles its rows one after another, but is still right if one comes out of time order, so late rows
	// are let in. Settle is an example. If a late row would make an emitted result wrong, choose WaitsForTime.
	OrdersRows
	// WaitsForTime gives results only once the watermark has passed their time, so a row can come too late.
	// Operator.LateRule says what happens to it.
	WaitsForTime
)

// StateKind is what an operator remembers of earlier rows.
type StateKind uint8

// The kinds of state.
const (
	// NoState keeps nothing from one point of time to the next.
	NoState StateKind = iota + 1
	// WindowState keeps what its windows hold. Traits.Horizon says whether reading some input again rebuilds that.
	WindowState
	// OpenState may depend on any earlier row.
	OpenState
	// TableState is an OpenState that holds SQL's result over all rows. State TTL and mini-batches apply to it.
	TableState
)

// ChangeMode is whether an operator emits a changelog: rows of which some retract earlier ones, as block.Kind says.
type ChangeMode uint8

// The change modes.
const (
	Inserts   ChangeMode = iota + 1 // it only adds rows
	AsInput                         // it emits a changelog if an input is one
	Changelog                       // it always emits a changelog
)

// tableTraits returns the traits that the operators with TableState and one input share.
func tableTraits(d Distribution) Traits {
	return Traits{
		Time: Windowless, State: TableState, TakesChanges: true, Emits: AsInput,
		Inputs: []Distribution{d}, Shuffles: true,
	}
}

// Distribution returns how op needs one of its inputs to be spread.
func (op *Operator) Distribution(input int) Distribution {
	inputs := op.Body.Traits().Inputs
	if input >= len(inputs) {
		return Distribution{}
	}
	return inputs[input]
}

// IgnoresTime reports whether op handles each row alone, so that it never waits for the watermark.
func (op *Operator) IgnoresTime() bool { return op.Body.Traits().Time == IgnoresTime }

// Windowless reports whether op's results follow from all its rows so far, and not from their times.
func (op *Operator) Windowless() bool { return op.Body.Traits().Time == Windowless }

// TakesLateRows reports whether op orders its rows, and yet no row is too late for it.
func (op *Operator) TakesLateRows() bool {
	return op.Windowless() || op.Body.Traits().Time == OrdersRows
}

// Updates reports whether an operator emits a changelog, given whether any of its inputs does.
func Updates(body Body, inputUpdates bool) bool {
	emits := body.Traits().Emits
	return emits == Changelog || emits == AsInput && inputUpdates
}

// HoldsTable reports whether an operator has TableState.
func HoldsTable(body Body) bool { return body.Traits().State == TableState }
