package function

import (
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/beamcql/beamcql/internal/data/block"
	"github.com/beamcql/beamcql/internal/data/chrono"
	"github.com/beamcql/beamcql/internal/data/decimal"
	"github.com/beamcql/beamcql/internal/data/types"
)

// extremes returns the values of a type on which a function is likeliest to fail, and then NULL.
func extremes(t types.Type) *block.Vector {
	var v *block.Vector
	switch largest, _ := decimal.Parse(strings.Repeat("9", decimal.MaxDigits)); t.Kind {
	case types.Boolean:
		v = block.Of[int64](0, 1)
	case types.Int:
		v = block.Of[int64](0, -1, math.MinInt32, math.MaxInt32)
	case types.Long:
		v = block.Of[int64](0, -1, math.MinInt64, math.MaxInt64)
	case types.Float:
		v = block.Of(0, -1, math.MaxFloat32)
	case types.Double:
		v = block.Of(0, -1, math.MaxFloat64, -math.SmallestNonzeroFloat64, math.Inf(-1), math.NaN())
	case types.Decimal:
		v = block.Of(decimal.New(0, 0), decimal.New(-1, decimal.MaxDigits), largest)
	case types.String:
		v = block.Of("", "a%", "(", "[", "1e999", "99999999999999999999", "9999-12-31 23:59:59 -1200")
	case types.Date:
		v = block.Of[int64](chrono.MinDate, chrono.MaxDate)
	case types.Time:
		v = block.Of[int64](0, chrono.MillisPerDay-1)
	case types.TimestampMicros, types.DateTimeMicros:
		v = block.Of[int64](chrono.MinInstant*1000, chrono.MaxInstant*1000+999)
	case types.TimestampNanos, types.DateTimeNanos:
		v = block.Of[int64](-9e18, 9e18)
	case types.Timestamp, types.DateTime:
		v = block.Of[int64](chrono.MinInstant, chrono.MaxInstant)
	case types.Bytes:
		v = block.Of("", "\x00\xff")
	case types.Map:
		v = block.Of("", string(block.AppendIntKey(nil, 0))+"\x00")
	default:
		v = block.Of(extremes(t.Elem()).Array(t.Elem().Kind))
	}
	rows := make([]int32, v.Len()+1)
	for i := range v.Len() {
		rows[i] = int32(i)
	}
	v = v.Take(rows)
	v.SetNull(len(rows)-1, true)
	return v
}

// The optimizer moves calls of a Total overload to where other rows reach them.
func TestTotalOverloadsDoNotFail(t *testing.T) {
	zone, err := chrono.LoadZone("Pacific/Kiritimati")
	if err != nil {
		t.Fatal(err)
	}
	for _, section := range Sections {
		for _, f := range section.Functions {
			overloads := slices.Clone(f.Overloads)
			for _, t := range append(slices.Clone(ScalarArrays), types.MapOf(tLong.typ(), tString.typ())) {
				if o := f.Instance(t); o != nil {
					overloads = append(overloads, *o)
				}
			}
			for _, o := range slices.DeleteFunc(overloads, func(o Overload) bool { return !o.Total }) {
				var try func(args []Result)
				try = func(args []Result) {
					if len(args) == len(o.Params) {
						if err := o.NewKernel(zone)(1, args).Err(0); err != nil {
							t.Errorf("%s%v is Total, and fails: %v", f.Name, o.Params, err)
						}
						return
					}
					values, check := extremes(o.Params[len(args)]), f.Literals[len(args)]
					for row := range values.Len() {
						if check == nil || values.Class != block.Strings || check(values.Strings[row]) == nil {
							try(append(args, Result{Vector: values.Slice(row, row+1)}))
						}
					}
				}
				try(nil)
			}
		}
	}
}
