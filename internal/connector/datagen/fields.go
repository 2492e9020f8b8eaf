package datagen

import (
	"cmp"
	"errors"
	"fmt"
	"math"

	"github.com/beamcql/beamcql/internal/data/types"
)

// Field is how RandomGen makes one column. With the zero Field, the values are the generator's own.
type Field struct {
	// Sequence means that the values count up from Least. Otherwise, if Ranged, they are drawn between two bounds, both included.
	Sequence bool `json:"sequence,omitzero"`
	Ranged   bool `json:"ranged,omitzero"`
	// Least and Most bound an integer, the length of a STRING or of BYTES, or the age of a TIMESTAMP in milliseconds.
	Least int64 `json:"least,omitzero"`
	Most  int64 `json:"most,omitzero"`
	// Low and High bound any other number.
	Low  float64 `json:"low,omitzero"`
	High float64 `json:"high,omitzero"`

	NullRate float64 `json:"null_rate,omitzero"`
}

// The most that a Field can ask of a string's length and of a time's age.
const (
	maxFieldLength = 10_000
	maxFieldAge    = 100 * 365 * 86_400_000
)

// Check says why a column of a type cannot be made in this way.
func (f Field) Check(t types.Type) error {
	least, most := integerRange(t)
	switch isText := t.Kind == types.String || t.Kind == types.Bytes; {
	case !(0 <= f.NullRate && f.NullRate <= 1):
		return errors.New("the rate of NULLs must be from 0 to 1")
	case !f.Sequence && !f.Ranged:
		return nil
	case !t.Kind.IsNumeric() && !isText && (f.Sequence || !t.Kind.IsTimestamp()):
		return fmt.Errorf("a %s has no such values", t.Kind)
	case f.Least > f.Most || !(f.Low <= f.High):
		return errors.New("its first bound is above its last")
	case f.Sequence:
	case isText:
		least, most = 0, maxFieldLength
	case t.Kind.IsTimestamp():
		least, most = 0, maxFieldAge
	}
	if f.Least < least || f.Most > most || max(-f.Low, f.High) > largestFraction(t) {
		return fmt.Errorf("its bounds do not fit %s", t)
	}
	return nil
}

// integerRange returns the least and the greatest int64 that a type holds.
func integerRange(t types.Type) (least, most int64) {
	switch digits := int(t.Precision - t.Scale); {
	case t.Kind == types.Int:
		most = 1<<(cmp.Or(t.Bits, 32)-1) - 1
		return -most - 1, most
	case t.Precision > 0 && digits <= 18:
		most = int64(math.Pow10(digits)) - 1
		return -most, most
	}
	return math.MinInt64, math.MaxInt64
}

// largestFraction returns the bound of a Field's Low and High, on each side of zero.
func largestFraction(t types.Type) float64 {
	if t.Precision > 0 {
		return min(math.Nextafter(math.Pow10(int(t.Precision-t.Scale)), 0), math.MaxFloat32)
	}
	return math.MaxFloat32
}

// checkFields says why a generator's Fields do not suit a stream's columns.
func (r Settings) checkFields(columns types.Schema) error {
	if len(r.Fields) > 0 && len(r.Fields) != len(columns) {
		return errors.New("it needs a field for each column")
	}
	for i, f := range r.Fields {
		if err := f.Check(columns[i].Type); err != nil {
			return fmt.Errorf("the field of column %.60q: %w", columns[i].Name, err)
		} else if f.Sequence && (r.Total <= 0 || uint64(r.Total-1) > uint64(f.Most-f.Least)) {
			return fmt.Errorf("the sequence of column %.60q ends before its rows do", columns[i].Name)
		}
	}
	return nil
}
