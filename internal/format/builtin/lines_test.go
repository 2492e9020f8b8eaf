package builtin

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/beamcql/beamcql/internal/format"
	"github.com/beamcql/beamcql/internal/format/csv"
	"github.com/beamcql/beamcql/internal/format/formattest"
	"github.com/beamcql/beamcql/internal/format/json"
)

// describe lists the good records of a reader, the bad ones, and what ended them. A batch of one row is always decoded
// record by record.
func describe(r formattest.Reader, maxRows int, end int64) []string {
	var good, bad []string
	for {
		rows, err := r.Read(maxRows, end)
		if err != nil {
			return slices.Concat(good, bad, []string{err.Error()})
		}
		for row, line := range rows.Lines {
			var keys []byte
			for _, v := range rows.Columns {
				keys = v.AppendKey(keys, row)
			}
			good = append(good, fmt.Sprint(line, string(keys)))
		}
		for _, record := range rows.Bad {
			bad = append(bad, fmt.Sprint(record))
		}
	}
}

// Whatever stands among regular lines, they must give the rows, lines and faults that they give one by one.
func TestRegularLinesDecodeAsRecordsDo(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	const columns = "a LONG, b STRING, c INT, d DOUBLE"
	for _, c := range []struct {
		config      format.Config
		form        string
		plain, rare []string
	}{
		{
			format.Config{Name: csv.Name}, "?,?,?,?", []string{"1", "-20", "1234567890", ""},
			[]string{"x", "12345678901234", `"7"`, `"`, " 3", ",", "\n", "\r", "1\n2,3,4,5", "\xe9", "é", "total", "1.5", "NA", strings.Repeat("9", 70)},
		},
		{
			format.Config{Name: json.Name}, `{"a":?, "b" :?,"a rather long key":?,"C":?,"d":?}`, []string{"1", "-20", "1234567890", `"8"`, "null"},
			[]string{
				`"x"`, "12345678901234567", "01", "1.5", "2e1", "1e", `""`, `"a\nb"`, `"a\`, "\"\xe9\"", `"é"`, "[1,\n2]", `{"a":[]}`, "true", "",
				`1,"a":2`, `1,"c":5`, "\n", "\r", " 4", "1}", "7\xfa",
			},
		},
	} {
		for range 300 {
			var input strings.Builder
			lineEnd, rarity := []string{"\n", "\r\n"}[random.IntN(2)], 2<<random.IntN(9)
			for range random.IntN(150) {
				for _, char := range c.form + lineEnd {
					switch {
					case random.IntN(20*rarity) == 0:
					case char != '?':
						input.WriteRune(char)
					case random.IntN(rarity) == 0:
						input.WriteString(c.rare[random.IntN(len(c.rare))])
					default:
						input.WriteString(c.plain[random.IntN(len(c.plain))])
					}
				}
			}
			used, end := random.Perm(4)[:1+random.IntN(4)], []int64{math.MaxInt64, random.Int64N(2000)}[random.IntN(2)]
			schema := formattest.SchemaOf(columns)
			single, err := formattest.NewReader(c.config, schema, used, strings.NewReader(input.String()))
			if err != nil {
				continue
			}
			regular, err := formattest.NewReader(c.config, schema, used, formattest.ShortReads{Src: strings.NewReader(input.String()), Random: random})
			if err != nil {
				t.Fatal(err)
			}
			most := 1 + random.IntN(100)
			if got, want := describe(regular, most, end), describe(single, 1, end); !slices.Equal(got, want) || regular.Position() != single.Position() {
				t.Fatalf("%q up to %d gives\n%q, want\n%q", input.String(), end, got, want)
			}
		}
	}
}
