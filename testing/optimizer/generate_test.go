package optimizer

import (
	"fmt"
	"strings"

	"github.com/beamcql/beamcql/testing/internal/random"
)

const input = "create input stream s (ts long, a long, b long, p boolean) source FileInput properties (path = 'in.csv', event.time = 'ts');\n"

// huge is a LONG that cannot be doubled.
const huge = "4611686018427387904"

// generator writes scripts whose streams all have the columns a and b, which are LONG, and p, which is BOOLEAN.
type generator struct {
	random.Source
	skips   bool
	streams []string
	queries []string // so far, to be repeated
}

func newGenerator(seed uint64) *generator {
	g := &generator{Source: random.New(seed, 1), streams: []string{"s"}}
	g.skips = !g.OneIn(5)
	return g
}

// sometimes returns text one time in n.
func (g *generator) sometimes(n int, text string) string {
	if g.OneIn(n) {
		return text
	}
	return ""
}

// rows returns the input's text. It has fewer bad rows if the script fails at the first one.
func (g *generator) rows() string {
	rarity := 150
	if g.skips {
		rarity = 6
	}
	field := func(usual string, faulty ...string) string {
		if g.OneIn(rarity) {
			return random.Pick(g, faulty...)
		}
		return usual
	}
	number := func() string { return field(field(random.Pick(g, "0", "1", "2", "3"), huge), huge, "", "x") }
	var text strings.Builder
	text.WriteString("0,1,1,true\n") // a job fails if all its rows are bad
	for time := 0; time < 20; time += g.IntN(3) {
		fmt.Fprintf(&text, "%d,%s,%s,%s\n", time, number(), number(), field(random.Pick(g, "true", "true", "false", ""), "x"))
	}
	return text.String()
}

// expand replaces each N in a pattern with a number, and each C with a condition, over the columns of some sources.
func (g *generator) expand(pattern string, depth int, sources ...string) string {
	var text strings.Builder
	for _, c := range pattern {
		switch c {
		case 'N':
			text.WriteString(g.number(depth-g.IntN(2), sources))
		case 'C':
			text.WriteString(g.condition(depth-g.IntN(2), sources))
		default:
			text.WriteRune(c)
		}
	}
	return text.String()
}

func (g *generator) number(depth int, sources []string) string {
	if depth > 0 {
		return g.expand(random.Pick(g, "(N * 2)", "(N * 2)", "(N * 2)", "(N + N)", "(N % 2)", "sign(N)", "if(C, N, N)", "coalesce(N, N)", "nullif(N, 1)"), depth-1, sources...)
	}
	if g.OneIn(6) {
		return random.Pick(g, "1L", "2L", huge)
	}
	return random.Pick(g, sources...) + random.Pick(g, "a", "b")
}

func (g *generator) condition(depth int, sources []string) string {
	if depth > 0 {
		return g.expand(random.Pick(g, "(N > 0)", "(N * 2 > 0)", "(N * 2 < 5)", "(N <> N)", "(N in (1, 2))", "(C and C)", "(C and C)", "(C or C)", "(not C)", "(N is not null)"), depth-1, sources...)
	}
	if g.OneIn(5) {
		return random.Pick(g, "true", "true", "false", "(1 / 0 = 1)")
	}
	return random.Pick(g, sources...) + "p"
}

func (g *generator) source() string {
	from := random.Pick(g, g.streams...)
	switch g.IntN(6) {
	case 0:
		from = "(" + g.query() + ")"
	case 1, 2:
		from = g.expand("(select N as a, N as b, C as p from ", 1, "") + from + ")"
	}
	return from + g.sometimes(3, g.expand("(C)", 1, ""))
}

func (g *generator) window() string {
	return "[" + random.Pick(g,
		"range 3 milliseconds", "range 3 milliseconds", "range 4 milliseconds batch", "range unbounded", "range unbounded batch", "rows 2", "rows 3 batch",
		"rows 2 partition by a", g.expand("rows 1 partition by N", 1, ""), "range 2 milliseconds trigger by b", "session 2 milliseconds", "rows 2 sort by a",
	) + "]"
}

// selection returns a select list, and what follows WHERE.
func (g *generator) selection(sources ...string) (items, rest string) {
	key := g.expand("(N % 3)", 1, sources...)
	switch g.IntN(8) {
	case 0:
		return g.expand("count(*) as a, max(N) as b, max(C) as p", 1, sources...), g.sometimes(3, " having a > 1")
	case 1:
		return key + g.expand(" as a, sum(N) as b, true as p", 1, sources...), " group by " + key + g.sometimes(3, " order by 2 desc limit 2")
	case 2:
		return g.expand("N as a, count(*) as b, C as p", 0, sources...), g.sometimes(2, " group by "+key)
	}
	return g.expand("N as a, N as b, C as p", g.IntN(3), sources...), ""
}

func (g *generator) where(sources ...string) string {
	return random.Pick(g, "", g.expand(" where C", g.IntN(3), sources...), g.expand(" where C and C", 1, sources...))
}

func (g *generator) query() string {
	if len(g.queries) > 0 && g.OneIn(4) {
		return random.Pick(g, g.queries...)
	}
	from, sources := g.source()+g.sometimes(3, g.window()), []string{""}
	if g.OneIn(4) {
		window := g.window()
		join := random.Pick(g, "join", "join", "left join", "right join", "full join")
		sources = []string{"x.", "y."}
		from = fmt.Sprintf("%s%s x %s %s%s y on x.a = y.a%s", g.source(), window, join, g.source(), random.Pick(g, window, window, g.window()),
			g.sometimes(4, g.expand(" and C", 2, sources...)))
		if g.OneIn(4) {
			from = from + " join " + g.source() + window + " z on y.b = z.b"
			sources = append(sources, "z.")
		}
	}
	items, rest := g.selection(sources...)
	g.queries = append(g.queries, "select "+items+" from "+from+g.where(sources...)+rest)
	return g.queries[len(g.queries)-1]
}

func (g *generator) script() string {
	var text strings.Builder
	if g.skips {
		text.WriteString("set on.error = 'skip';\n")
	}
	text.WriteString(g.sometimes(3, "set emit.on = 'update';\n") + g.sometimes(3, "set end.flush = 'false';\n"))
	text.WriteString(input)
	for i := range 1 + g.IntN(3) {
		name := fmt.Sprint("t", i)
		if g.OneIn(6) {
			text.WriteString("from " + g.source())
			for range 2 {
				items, rest := g.selection("")
				fmt.Fprintf(&text, " insert into %s select %s%s%s", name, items, g.where(""), rest)
			}
			text.WriteString(";\n")
		} else {
			for range max(1, g.IntN(5)-1) {
				fmt.Fprintf(&text, "insert into %s %s;\n", name, g.query())
			}
		}
		g.streams = append(g.streams, name)
	}
	fmt.Fprintf(&text, "select %s from %s;\n", random.Pick(g, "*", "*", "a", "p, b, rowtime()"), g.streams[len(g.streams)-1])
	for range 1 + g.IntN(4) {
		text.WriteString(g.query() + ";\n")
	}
	return text.String()
}
