package files

import (
	"strings"
	"testing"

	"github.com/beamcql/beamcql/internal/connector/sink"
	"github.com/beamcql/beamcql/internal/data/types"
)

func newPrinter(t *testing.T, screen *Screen, every int64, layout sink.Layout, tabled types.Schema) func(records ...string) {
	p, err := NewPrinter(NewDestination(".", Settings{Path: Standard, PrintEvery: every}, "job"), screen, layout, tabled)
	if err != nil {
		t.Fatal(err)
	}
	return func(texts ...string) {
		var records [][]byte
		for _, text := range texts {
			records = append(records, []byte(strings.ReplaceAll(text, "|", cellEnd)))
		}
		if err := p.Write(t.Context(), records); err != nil {
			t.Fatal(err)
		}
	}
}

func TestPrintsEveryNthAfterOneHeader(t *testing.T) {
	var out strings.Builder
	show := newPrinter(t, NewScreen(&out), 2, headed, nil)
	show("1\n", "2\n", "3\n")
	show("4\n", "5\n")
	if out.String() != "n\n2\n4\n" {
		t.Errorf("got %q", &out)
	}
}

func TestLiveTableRepeatsItsHeadOnlyWhenItMust(t *testing.T) {
	var out strings.Builder
	screen := NewScreen(&out)
	show := newPrinter(t, screen, 1, sink.Layout{}, types.Schema{{Name: "shop", Type: types.String.Type()}, {Name: "n", Type: types.Long.Type()}})
	show("a|1|")
	show("日本|22|")
	show("seventh|3|")
	show("eighteen|4|")
	newPrinter(t, screen, 1, sink.Layout{}, nil)("another\n")
	show("b|5|")
	const want = `shop         n
──────  ──────
a            1
日本        22

shop            n
─────────  ──────
seventh         3
eighteen        4
another

shop            n
─────────  ──────
b               5
`
	if out.String() != want {
		t.Errorf("got\n%swant\n%s", &out, want)
	}
}
