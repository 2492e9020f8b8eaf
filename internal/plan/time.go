package plan

import (
	"fmt"
	"time"

	"github.com/beamcql/beamcql/internal/data/chrono"
	"github.com/beamcql/beamcql/internal/data/enum"
)

// Retime gives each row the clock's time, for what follows PROCTIME(). A row whose own time is later keeps that,
// so none falls behind the watermark. Its schema is its input's.
type Retime struct{}

// Kind names the operator.
func (*Retime) Kind() string { return "retime" }

// Interval makes a Join pair a left row with the right rows whose time is from Lower to Upper milliseconds after its own.
// A row is padded only once that time has passed without a match. The sides' windows are those of Window.
type Interval struct {
	Lower  int64  `json:"lower"`
	Upper  int64  `json:"upper"`
	Dating Dating `json:"dating,omitzero"`
}

// Window returns how long the rows of a side can be matched.
func (i Interval) Window(side int) Window {
	ahead := max([...]int64{i.Upper, -i.Lower}[side], 0)
	return Window{Text: "a row is kept for " + milliseconds(ahead), Measure: ByTime, Size: ahead + 1}
}

// Dating is which time the results of an interval join have.
type Dating uint8

// The datings. With a side's, the results trail the watermark by as long as that side's rows are kept.
const (
	ByCause Dating = iota // the later row's; for a padded row, the end of its interval
	ByLeft
	ByRight
)

var datingNames = enum.Names[Dating]{"cause", "left", "right"}

// MarshalText writes the dating by name.
func (d Dating) MarshalText() ([]byte, error) { return datingNames.Marshal(d) }

// UnmarshalText reads what MarshalText writes.
func (d *Dating) UnmarshalText(text []byte) error { return datingNames.Unmarshal(d, "dating", text) }

// DatingBy returns the dating by a side.
func DatingBy(side int) Dating { return ByLeft + Dating(side) }

// milliseconds words a length of time.
func milliseconds(n int64) string {
	if n != 0 && n%chrono.MillisPerDay == 0 {
		return fmt.Sprintf("%dd", n/chrono.MillisPerDay)
	}
	if days := n / chrono.MillisPerDay; days != 0 {
		return fmt.Sprintf("%dd%s", days, milliseconds(max(n, -n)%chrono.MillisPerDay))
	}
	return (time.Duration(n) * time.Millisecond).String()
}

func (d *description) interval(i *Interval) {
	d.say("within", "the right row's time less the left row's is from %s to %s", milliseconds(i.Lower), milliseconds(i.Upper))
	if i.Dating != ByCause {
		d.say("time", "that of the %s row", datingNames[i.Dating])
	}
}

func (v *validator) interval(j *Join) {
	const longest = MaxWindowDays*chrono.MillisPerDay - 1
	require(len(j.Sides) == 2 && j.Stage == 0 && !j.Ticks, "an interval join has two sides, and stands by itself")
	inRange("the interval's lower bound", j.Interval.Lower, -longest, longest)
	inRange("the interval's upper bound", j.Interval.Upper, -longest, longest)
	for i, side := range j.Sides {
		w, want := side.Window, j.Interval.Window(i)
		require(w.Measure == want.Measure && w.Size == want.Size && !w.Batch && w.SortBy == "" && !side.Passive, "its %s window does not follow from its interval", sideNames[i])
		require(j.Interval.Dating != DatingBy(i) || !j.Sides[1-i].Outer, "it is dated by the %s row, which a padded result lacks", sideNames[i])
	}
	for _, name := range []string{Change, Pair, Emission} {
		require(v.op.Schema.Index(name) < 0, "an interval join does not give the column %s", name)
	}
}

// sqlWindow checks what SQL's windows add to CQL's.
func sqlWindow(w Window, a *Aggregate) {
	periodic := w.Measure == ByTime && w.Batch
	require(periodic || w.Offset == 0 && !w.Cumulative, "only batches on row time can have an offset or be cumulative")
	require(!w.Cumulative || w.Size%w.Every == 0, "the size of a cumulative window must be a whole number of steps")
	inRange("the window's offset", w.Offset, -MaxWindowDays*chrono.MillisPerDay, MaxWindowDays*chrono.MillisPerDay)
	require(!w.Touching || w.Measure == BySession && a != nil, "only the sessions of an aggregate can touch")
	if w.Peers {
		require(a != nil && a.Shape == PerRow && a.Where == "" && !a.Bounds && !a.Marks, "a frame gives each row its aggregates, and does no more")
		require((w.Measure == ByTime || w.Measure == Unbounded) && !w.Batch && w.SortBy == "" && !w.ExcludeNow, "a frame must slide on row time")
	}
	require(a == nil || !a.Prompt || periodic && a.Shape == PerRow && len(a.Calls) == 0 && !a.Marks, "only rows that wait for nothing can be prompt")
}
