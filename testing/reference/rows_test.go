package reference

import (
	"math/big"
	"math/rand/v2"
	"slices"
	"testing"
	"time"
	_ "time/tzdata" // the zones must not depend on the machine

	"github.com/beamcql/beamcql/testing/internal/random"
)

// generator makes the rows and queries of one round.
type generator struct {
	random.Source
	seed uint64
	settings
	// Times start at origin. They and the windows' lengths are near multiples of unit, so that rows fall on the boundaries.
	origin, unit int64
	// The round also runs on prism: as live input, or else bounded.
	live, bounded  bool
	inserts        int // so far
	inputs, tables []*stream
}

// usePrism makes one round in n live, and as many bounded.
func (g *generator) usePrism(n int) { g.live, g.bounded = g.OneIn(n) || *allLive, g.OneIn(n) }

// changes are days shortly before a zone's clocks change. Sao Paulo skips midnight, and Havana has it twice.
var changes = [][2]string{
	{"America/New_York", "2024-03-08"}, {"America/New_York", "2023-11-03"}, {"America/New_York", "1969-10-24"},
	{"America/Sao_Paulo", "2018-11-02"}, {"America/Sao_Paulo", "2018-02-16"}, {"America/Havana", "2023-11-03"},
	{"Australia/Lord_Howe", "2023-09-29"}, {"Asia/Shanghai", "1969-12-29"},
}

func newGenerator(t *testing.T, seed uint64) *generator {
	g := &generator{Source: random.New(seed, 0), seed: seed}
	g.settings = settings{zone: time.UTC, onUpdate: g.OneIn(2), flush: !g.OneIn(4)}
	if !g.OneIn(3) {
		g.unit = random.Pick[int64](g, 1, 1, 500, 1000)
		g.origin = g.unit * random.Pick[int64](g, 0, -20, -1000, 1_700_000_000)
		return g
	}
	change := random.Pick(g, changes...)
	var err error
	if g.zone, err = time.LoadLocation(change[0]); err != nil {
		t.Fatal(err)
	}
	origin, err := time.ParseInLocation(time.DateOnly, change[1], g.zone)
	if err != nil {
		t.Fatal(err)
	}
	g.origin, g.unit = origin.UnixMilli(), random.Pick(g, 3*hour, 6*hour)
	return g
}

const inputColumns = "ts LONG, clock LONG, k STRING, g INT, n LONG, d DOUBLE, m DECIMAL, s STRING"

func inputSchema() []expr {
	return numbered([]expr{
		{cql: "ts", clock: true}, {cql: "clock", clock: true}, {cql: "k", kind: text, few: true}, {cql: "g", few: true},
		{cql: "n"}, {cql: "d", kind: double}, {cql: "m", kind: exact, few: true}, {cql: "s", kind: text},
	})
}

// numbered makes each column read the value at its position.
func numbered(columns []expr) []expr {
	for i := range columns {
		columns[i].eval = func(s scope) value { return s.values[i] }
	}
	return columns
}

// stream returns a stream of inputSchema with n rows. Streams must be made in the order of their declarations.
func (g *generator) stream(name string, n int) *stream {
	nulls := random.Pick(g, 3, 8, 8, 1000)
	orNull := func(v value) value {
		if g.OneIn(nulls) {
			return nil
		}
		return v
	}
	rows := make([]row, n)
	now := g.origin
	for i := range rows {
		now += g.unit * random.Pick[int64](g, 0, 0, 0, 1, 1, 1, 1, 2, 3, g.Int64N(16))
		ts := now + random.Pick[int64](g, 0, 0, 0, 0, -1, 1, g.unit/3, -g.unit/6)
		rows[i] = row{ts, []int{arrival, len(g.inputs), i}, []value{
			ts,
			now + g.unit*random.Pick[int64](g, 0, 0, 0, 1, -1, -2, g.Int64N(17)-8),
			orNull(random.Pick(g, "hot", "hot", "hot", "hot", "warm", "warm", "h", random.Pick(g, "é", "quiet", "Z"))),
			orNull(g.Int64N(4) - 1),
			orNull(random.Pick(g, g.Int64N(7)-2, g.Int64N(7)-2, g.Int64N(200)-100, random.Pick[int64](g, 0, 1, 1<<32+1))),
			orNull(random.Pick(g, 0.1, 0.25, 3, -7.5, 1e18, -1e18, 1e-9, 1e40, g.NormFloat64())),
			orNull(g.decimal()),
			orNull(random.Pick(g, "a", "b", "ab", "B", "ü")),
		}}
	}
	slices.SortFunc(rows, inStreamOrder)
	return &stream{name: name, columns: inputSchema(), rows: rows}
}

func (g *generator) decimal() decimal {
	r, _ := new(big.Rat).SetString(random.Pick(g, "0", "1", "1", "2.5", "-2.5", "10", "0.125", "-92233720368547758080.5"))
	places, _ := r.FloatPrec()
	return decimal{r, places + random.Pick(g, 0, 0, 1, 2)}
}

// scatter returns a stream's rows in another order that means the same: rows of equal time keep theirs.
func scatter(random *rand.Rand, rows []row) []row {
	byTime := map[int64][]row{}
	for _, r := range rows {
		byTime[r.time] = append(byTime[r.time], r)
	}
	return each(random.Perm(len(rows)), func(i int) row {
		tied := byTime[rows[i].time]
		byTime[rows[i].time] = tied[1:]
		return tied[0]
	})
}
