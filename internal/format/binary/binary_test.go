package binary

import (
	"strings"
	"testing"

	"github.com/beamcql/beamcql/internal/format"
	"github.com/beamcql/beamcql/internal/format/formattest"
)

func init() { format.Add(&Options{}) }

func TestBinary(t *testing.T) {
	two := format.Config{}.With(&Options{Widths: []int64{2, 3}})
	formattest.RunFileCases(t, Name, []formattest.FileCase{
		{Name: "no mark or line ends", Config: two, Input: "\xff\xfeab\x00\r\n\x00\x00\x00\x00\x00   ", Want: "1: -2|ab\n2: 3338|NULL\n3: 0|   "},
		{Name: "cut short", Config: two, Input: "\x00\x01abc\x00\x02a", Want: "1: 1|abc\nerror: record 2, at byte 5, has only 3 of its 5 bytes*"},
		{Name: "not text", Config: two, Input: "\x00\x01a\xffc", Want: "1: bad: column name: *not valid UTF-8*"},
		{
			Name: "forms", Config: format.Config{}.With(&Options{Widths: []int64{1, 4, 6, 8}}), Columns: "b BOOLEAN, f FLOAT, d DECIMAL, t TIMESTAMP",
			Input: "\xff\x3f\xc0\x00\x00\x00\x00\x00\x02\xfb\x2e\x00\x00\x00\x00\x00\x00\x03\xe8" + "\x00\x7f\xc0\x00\x00" + strings.Repeat("\x00", 14),
			Want:  "1: true|1.5|-12.34|1970-01-01 00:00:01.000 +0000\n2: false|NaN|0|1970-01-01 00:00:00.000 +0000",
		},
		{Name: "width", Config: format.Config{}.With(&Options{Widths: []int64{4}}), Columns: "d DOUBLE", Want: "error: *column d 4 bytes, but DOUBLE takes 8 bytes"},
	})
}

func FuzzBinary(f *testing.F) {
	f.Add(strings.Repeat("\x00", 123)+strings.Repeat("\xff", 130), uint8(4))
	f.Fuzz(func(t *testing.T, input string, splitBytes uint8) {
		shown, _ := formattest.ShowFile(t, format.Config{}.With(&Options{Widths: formattest.ScalarWidths}), formattest.Declare(t, formattest.ScalarColumns), input, int64(splitBytes)+1)
		if want := (len(input) + 122) / 123; len(shown) != want {
			t.Errorf("got %d records and errors, want %d", len(shown), want)
		}
	})
}
