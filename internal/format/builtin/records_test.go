package builtin

import (
	"strings"
	"testing"

	"github.com/beamcql/beamcql/internal/data/block"
	"github.com/beamcql/beamcql/internal/data/decimal"
	"github.com/beamcql/beamcql/internal/format"
	"github.com/beamcql/beamcql/internal/format/binary"
	"github.com/beamcql/beamcql/internal/format/formattest"
	"github.com/beamcql/beamcql/internal/format/keyvalue"
)

func TestValuesThatCannotBeWritten(t *testing.T) {
	huge, _ := decimal.Parse("604462909807314587353088") // 2 to the 79
	for _, c := range []struct {
		config  format.Config
		columns string
		value   *block.Vector
		want    string
	}{
		{format.Config{}.With(&binary.Options{Widths: []int64{1}}), "a INT", block.Of[int64](128), "does not fit in 1 byte"},
		{format.Config{}.With(&binary.Options{Widths: []int64{3}}), "a STRING", block.Of("éé"), "does not fit in 3 bytes"},
		{format.Config{}.With(&binary.Options{Widths: []int64{3}}), "a STRING", block.Of("a\x00"), "zero byte"},
		{format.Config{}.With(&binary.Options{Widths: []int64{14}}), "a DECIMAL", block.Of(huge), "does not fit in 14 bytes"},
		{format.Config{Name: keyvalue.Name}, "a STRING", block.Of("x,b=1"), "cannot quote it"},
		{format.Config{Name: keyvalue.Name}, "a STRING", block.Of("x\ny"), "cannot quote it"},
	} {
		w, err := format.NewWriter(c.config, formattest.Declare(t, c.columns))
		if err != nil {
			t.Fatal(err)
		}
		if got, err := w.AppendRow(nil, []*block.Vector{c.value}, 0); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s gives %q, %v; want %s", c.columns, got, err, c.want)
		}
	}
}
