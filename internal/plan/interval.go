package plan

import (
	"github.com/beamcql/beamcql/internal/data/chrono"
	"github.com/beamcql/beamcql/internal/data/enum"
)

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

// Dating says which time the results of an interval join get.
type Dating uint8

// The datings. With ByLeft or ByRight, the results trail the watermark by as long as that side's rows are kept.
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

// horizon returns the replay horizon of an interval join. A row that is padded at the end of its interval must have met
// all the rows since its start.
func (i Interval) horizon(sides []Side) int64 {
	after, before := max(i.Upper, 0), max(-i.Lower, 0)
	if sides[0].Outer || sides[1].Outer {
		return after + before
	}
	return max(after, before)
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
