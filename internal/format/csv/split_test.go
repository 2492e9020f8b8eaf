package csv

import (
	"encoding/csv"
	"io"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/beamcql/beamcql/internal/format"
	"github.com/beamcql/beamcql/internal/format/formattest"
)

func anyText(random *rand.Rand, parts []string, most int) string {
	var s strings.Builder
	for range random.IntN(most + 1) {
		s.WriteString(parts[random.IntN(len(parts))])
	}
	return s.String()
}

// checkSplit reads a file in two parts, finding the second both by Skip and by Resume, and compares with reading it whole.
func checkSplit(t *testing.T, c format.Config, columns, input string, cut int64, random *rand.Rand) {
	t.Helper()
	from := func(offset int64) io.Reader {
		return formattest.ShortReads{Src: strings.NewReader(input[offset:]), Random: random}
	}
	schema := formattest.SchemaOf(columns)
	whole, err := formattest.NewReader(c, schema, formattest.AllColumns(schema), strings.NewReader(input))
	if err != nil {
		return
	}
	want := formattest.Transcript(whole, math.MaxInt, math.MaxInt64)

	first, second := formattest.Open(t, c, columns, from(0)), formattest.Open(t, c, columns, from(0))
	head := formattest.Transcript(first, 1+random.IntN(5), cut)
	if err := second.Skip(cut); err != nil {
		if !slices.Equal(head, want) || head[len(head)-1] != "error: "+err.Error() {
			t.Fatalf("%q: Skip(%d) fails with %v, but Read gives %q", input, cut, err, head)
		}
		return
	}
	at := second.Position()
	if at != first.Position() {
		t.Fatalf("%q: at %d, Skip stops at %v and Read at %v", input, cut, at, first.Position())
	}
	if first.Splittable() {
		first.Resume(from(at.Offset), at)
	}
	for _, r := range []formattest.Reader{first, second} {
		if got := slices.Concat(head, formattest.Transcript(r, 7, math.MaxInt64)); !slices.Equal(got, want) {
			t.Fatalf("%q cut at %d gives\n%q, want\n%q", input, cut, got, want)
		}
	}
}

var (
	splitConfigs = []format.Config{{Name: Name}, format.Config{Shared: format.Shared{Separator: "¦"}}.With(&Options{Header: HeaderPresent}), {Name: SimpleName}, {Name: SimpleName, Shared: format.Shared{Separator: ",,"}}}
	splitColumns = []string{"a STRING", "a STRING, b STRING", "a INT, b DOUBLE, c TIMESTAMP"}
)

func TestSplittingKeepsRows(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	parts := []string{"a", "1", ",", ",", "¦", ";", " ", "b", "\xe9", "\n", "\n", "\r\n", "\r", `"`, `""`, "\"x\ny\"", `5" disk`, strings.Repeat("z", 30)}
	for range 4000 {
		input := anyText(random, parts, 40)
		checkSplit(t, splitConfigs[random.IntN(len(splitConfigs))], splitColumns[random.IntN(len(splitColumns))],
			input, random.Int64N(int64(len(input))+2), random)
	}
	for _, end := range []string{"\n", "\r\n", "\r"} {
		input := strings.Repeat(strings.Repeat("a,"+strings.Repeat("b", 97)+end, 1500)+"\"a"+end+"\",b"+end, 3)
		checkSplit(t, format.Config{Name: Name}, "x STRING, y STRING", input, int64(len(input))-random.Int64N(1000), random)
	}
}

func TestAgreesWithEncodingCSV(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	alphabets := [][]string{{"a", "é", " ", "-", "0123456789"}, {"a", ",", "\n", `"`, " ", "0123456789"}}
	for range 2000 {
		width, parts := 2+random.IntN(40), alphabets[random.IntN(2)]
		var input strings.Builder
		w := csv.NewWriter(&input)
		w.UseCRLF = random.IntN(2) == 0
		for range 3 {
			record := make([]string, width)
			for i := range record {
				record[i] = anyText(random, parts, 3)
			}
			if err := w.Write(record); err != nil {
				t.Fatal(err)
			}
		}
		w.Flush()
		used := random.Perm(width)[:1+random.IntN(2)]
		schema := formattest.SchemaOf(strings.Repeat("s STRING, ", width-1) + "s STRING")
		r, err := formattest.NewReader(format.Config{}.With(&Options{Header: HeaderAbsent, Padding: PaddingKept, KeepEmptyRows: true}), schema, used, iotest.HalfReader(strings.NewReader(input.String())))
		if err != nil {
			t.Fatal(err)
		}
		rows, err := r.Read(10, math.MaxInt64)
		if err != nil || len(rows.Lines) != 3 {
			t.Fatalf("%q: %v, %+v", input.String(), err, rows)
		}
		reference := csv.NewReader(strings.NewReader(input.String()))
		for row, line := range rows.Lines {
			record, err := reference.Read()
			if wantLine, _ := reference.FieldPos(0); err != nil || int64(wantLine) != line {
				t.Fatalf("%q: row %d is on line %d, want %d (%v)", input.String(), row, line, wantLine, err)
			}
			for i, field := range used {
				// encoding/csv drops the CR of a line break inside quotes.
				if got := strings.ReplaceAll(rows.Columns[i].Strings[row], "\r\n", "\n"); got != record[field] {
					t.Fatalf("%q: row %d has %q in field %d, want %q", input.String(), row, got, field, record[field])
				}
			}
		}
	}
}

func FuzzReader(f *testing.F) {
	for i, c := range slices.Concat(readCases, recognitionCases) {
		f.Add(c.input, uint8(i), uint16(i))
	}
	f.Fuzz(func(t *testing.T, input string, choice uint8, cut uint16) {
		checkSplit(t, splitConfigs[int(choice)%len(splitConfigs)], splitColumns[int(choice)%len(splitColumns)],
			input, int64(int(cut)%(len(input)+2)), rand.New(rand.NewPCG(uint64(cut), 0)))
	})
}
