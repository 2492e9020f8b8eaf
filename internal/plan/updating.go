package plan

import "slices"

// An updating operator hands on a changelog: rows of which some retract earlier ones, as block.Kind says.
// Besides the bodies below, an Aggregate with Updates and a Regular Join take changelogs and make them.

// TopN keeps the first rows of each partition. Its schema is any of its input's columns, and Number.
//
// Rows that tie stand in their order of arrival. Those of a changelog stand in the order of their other columns,
// unless there is no OrderBy, so that the result does not depend on the changes that led to it.
type TopN struct {
	PartitionBy []string  `json:"partition_by,omitempty"`
	OrderBy     []SortKey `json:"order_by,omitempty"`
	Newest      bool      `json:"newest,omitzero"` // the order of arrival is reversed
	Numbering   Numbering `json:"numbering"`
	Limit       int64     `json:"limit"`           // the greatest number that is kept; negative for no limit
	Number      string    `json:"number,omitzero"` // the LONG column that has each row's number

	Distribution Distribution `json:"distribution,omitzero"`
}

// Deduplicate keeps one row for each key: the last to arrive of those that have not been retracted.
// Its schema is any of its input's columns.
type Deduplicate struct {
	Key       []string `json:"key,omitempty"`
	KeepFirst bool     `json:"keep_first,omitzero"`
	// Upserts are a changelog without UpdateBefore: a row replaces the one with its key, and a Delete needs only the key.
	// FromUpserts says that the input is such a one, and ToUpserts that the output is, which only an Output can then read.
	FromUpserts bool `json:"from_upserts,omitzero"`
	ToUpserts   bool `json:"to_upserts,omitzero"`

	Distribution Distribution `json:"distribution,omitzero"`
}

// Settle hands on, when its input ends, the rows that have not been retracted. Its schema is any of its input's columns.
type Settle struct {
	OrderBy []SortKey `json:"order_by,omitempty"`
}

// Changes hands on each change as a row that is never retracted. Its schema is a STRING column for the kind, such as +I,
// and then its input's columns.
type Changes struct {
	// Text puts it all into the first column, as in +I[a, 1], after Prefix.
	Text   bool   `json:"text,omitzero"`
	Prefix string `json:"prefix,omitzero"`
}

// Kind names the operator.
func (*TopN) Kind() string { return "top" }

// Kind names the operator.
func (*Deduplicate) Kind() string { return "deduplicate" }

// Kind names the operator.
func (*Settle) Kind() string { return "settle" }

// Kind names the operator.
func (*Changes) Kind() string { return "changes" }

// Updates reports whether an operator hands on a changelog, given whether any of its inputs does.
func Updates(body Body, inputUpdates bool) bool {
	switch body := body.(type) {
	case *Input:
		return body.Source.Upserts
	case *Aggregate:
		return body.Updates
	case *Join:
		return body.Regular && (inputUpdates || slices.ContainsFunc(body.Sides, func(s Side) bool { return s.Outer }))
	case *Analytic:
		return !body.IsFinal() && (inputUpdates || body.Number == "" || len(body.OrderBy) > 0 || body.Newest)
	case *Over:
		return true
	case *TopN:
		return inputUpdates || len(body.OrderBy) > 0 || body.Newest
	case *Deduplicate:
		return inputUpdates || !body.KeepFirst
	case *Settle, *Changes, *Output:
		return false
	}
	return inputUpdates
}

// HoldsTable reports whether an operator's results follow from all its rows so far, which no window bounds.
func HoldsTable(body Body) bool {
	switch body := body.(type) {
	case *Aggregate:
		return body.Updates
	case *Join:
		return body.Regular
	case *Analytic:
		return !body.IsFinal()
	case *Over, *TopN, *Deduplicate:
		return true
	}
	return false
}

// TakesChanges reports whether an operator can read a changelog. An Output is judged by its sink.
func TakesChanges(body Body) bool {
	switch body := body.(type) {
	case *Pipe, *Split, *Filter, *Functor, *Settle, *Changes:
		return true
	case *Lookup: // a data source may find something else for a row when that is retracted
		return body.Unnest || body.Function != nil
	}
	return HoldsTable(body)
}

// Updating returns for each operator whether it hands on a changelog.
func (p *Plan) Updating() []bool {
	updating := make([]bool, len(p.Operators))
	for _, op := range p.Operators {
		updating[op.ID] = Updates(op.Body, slices.ContainsFunc(p.Inputs(op), func(input *Operator) bool { return updating[input.ID] }))
	}
	return updating
}
