package optimize

import (
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/tools/txtar"

	"github.com/beamcql/beamcql/internal/data/types"
	"github.com/beamcql/beamcql/internal/plan"
)

func inUTC() *algebra {
	a := newAlgebra()
	a.setZone("UTC")
	return a
}

// TestConformanceScripts holds the optimizer to its checks over the scripts of the conformance cases.
func TestConformanceScripts(t *testing.T) {
	paths, _ := filepath.Glob("../../../testing/conformance/testdata/*.txtar")
	compiled := 0
	for _, path := range paths {
		archive, err := txtar.ParseFile(path)
		if err != nil {
			t.Fatal(err)
		}
		for _, file := range archive.Files {
			if file.Name != "query.cql" {
				continue
			}
			plans, _ := analyzed(string(file.Data))
			for _, p := range plans {
				compiled++
				t.Run(filepath.Base(path), func(t *testing.T) {
					checkReading(t, p)
					optimizeChecked(t, p)
				})
			}
		}
	}
	if compiled < len(paths)/2 || compiled == 0 {
		t.Errorf("only %d of %d cases compile", compiled, len(paths))
	}
}

// checkReading requires each expression that the analyzer has written to be understood, and to be written back the same.
func checkReading(t *testing.T, p *plan.Plan) {
	for _, n := range newGraph(p, nil).nodes {
		g := &graph{algebra: inUTC()}
		g.rewriteExprs(n, func(e plan.Expr, read *term) (plan.Expr, bool) {
			if read.String() != e.CEL || read.form == unread || read.opaque && !strings.Contains(e.CEL, "cel(") {
				t.Errorf("%s is read as %s, with %+v", e.CEL, read, read.traits)
			}
			return e, false
		})
	}
}

var readSchema = types.Schema{{Name: "n", Type: types.Long.Type()}, {Name: "s", Type: types.String.Type()}, {Name: "b", Type: types.Boolean.Type()}}

var readCases = []struct {
	cel    string
	traits traits
}{
	{`!(n > -1 || b) && (n == 2) == b`, traits{}},
	{`s in ["a]", "\"b"] && tostring(n) < "x"`, traits{}},
	{`n - (n - 1) * -(-n)`, traits{fails: true}},
	{`todecimal("1.5") * todecimal("2") > todecimal(n)`, traits{}},
	{`9223372036854775807 + 1 > n`, traits{fails: true}},
	{`finite(1e+300 * 1e+300) > 0.5`, traits{fails: true}},
	{`like(s, "a%")`, traits{costly: true}},
	{`like(s, "[" + "a")`, traits{costly: true, fails: true}},
	{`like(s, s)`, traits{costly: true, fails: true}},
	{`currenttimemillis() > tolong(_time)`, traits{volatile: true}},
	{`b && cel([1].exists(x, x == n) && s != ")")`, unknown},
	{`b ? 1 : 2`, unknown},
	{`s.size()`, unknown},
	{`missing > 1`, unknown},
	{`upper(n)`, unknown},
	{`upper(s`, unknown},
}

func TestRead(t *testing.T) {
	for _, c := range readCases {
		got := inUTC().scope(readSchema).read(plan.Expr{CEL: c.cel, Columns: readSchema.Names()})
		if got.String() != c.cel || got.traits != c.traits {
			t.Errorf("%s is read as %s with %+v; want %+v", c.cel, got, got.traits, c.traits)
		}
	}
}

// FuzzRead requires what is written back to be read as the same again.
func FuzzRead(f *testing.F) {
	for _, c := range readCases {
		f.Add(c.cel)
	}
	f.Fuzz(func(t *testing.T, cel string) {
		s := inUTC().scope(readSchema)
		once := s.fold(s.read(plan.Expr{CEL: cel})).String()
		if twice := s.read(plan.Expr{CEL: once}).String(); twice != once {
			t.Errorf("%s is written as %s, and then as %s", cel, once, twice)
		}
	})
}

// chain returns statements that each fill stream p# from p@, the one before, and a query over the last.
func chain(n int, statement string) string {
	script := prelude + "INSERT INTO p0 SELECT name, ok FROM s;"
	for i := range n {
		script += strings.NewReplacer("#", strconv.Itoa(i+1), "@", strconv.Itoa(i)).Replace(statement)
	}
	return script + "SELECT * FROM p" + strconv.Itoa(n)
}

var chains = map[string]string{
	"doubling": chain(900, "INSERT INTO p# SELECT coalesce(name, name) AS name, ok FROM p@;"),
	"nesting":  chain(900, "INSERT INTO p# SELECT upper(name) AS name, ok FROM p@;"),
	"filters":  chain(600, "INSERT INTO p# SELECT name, NOT ok AS ok FROM p@ WHERE name <> 'a#';"),
	"windows":  chain(300, "INSERT INTO p# SELECT name, ok FROM p@[RANGE 1 SECOND] WHERE upper(name) <> 'a#';"),
}

func TestLongChainsDoNotGrow(t *testing.T) {
	length := func(p *plan.Plan) (total int) {
		for _, op := range p.Operators {
			total += len(describe(op))
		}
		return total
	}
	for name, script := range chains {
		plans, faults := analyzed(script)
		if len(plans) != 1 {
			t.Fatal(name, faults)
		}
		before, a := length(plans[0]), newAlgebra()
		optimize(plans[0], a, func(rule) {})
		if after := length(plans[0]); after > before || a.budget < scriptBudget/2 {
			t.Errorf("%s: the plan goes from %d to %d bytes, and %d of the budget is left", name, before, after, a.budget)
		}
	}
}

func TestSpentBudgetLeavesExpressionsAlone(t *testing.T) {
	plans, _ := analyzed(prelude + "SELECT name, sum(id + (1 + 1)) FROM s[RANGE 1 HOUR] WHERE id > 0 GROUP BY name")
	optimize(plans[0], &algebra{}, func(rule) {})
	got := outline(plans[0])
	if err := plans[0].Validate(); err != nil || !strings.Contains(got, "1 + 1") || !strings.Contains(got, " by name") {
		t.Errorf("want a valid plan, sharded and not folded: %v\n%s", err, got)
	}
}

func TestConstantsFollowEachPlansZone(t *testing.T) {
	const query = "SELECT tolong(DATE '1970-01-01') AS n FROM s;"
	plans, _ := analyzed(prelude + query + "SUBMIT APPLICATION a; SET timezone = 'GMT+01:00';" + prelude + query)
	Optimize(plans...)
	for i, want := range []string{"n = 0\n", "n = -3600000\n"} {
		if got := outline(plans[i]); !strings.Contains(got, want) {
			t.Errorf("want %q in\n%s", want, got)
		}
	}
}

func BenchmarkLongChains(b *testing.B) {
	for name, script := range chains {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				b.StopTimer()
				plans, _ := analyzed(script)
				b.StartTimer()
				Optimize(plans...)
			}
		})
	}
}
