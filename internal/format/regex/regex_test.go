package regex

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/beamcql/beamcql/internal/format"
	"github.com/beamcql/beamcql/internal/format/formattest"
)

func init() { format.Add(&Options{}) }

const accessPattern = `^(\S+) \S+ \S+ \[([^\]]+)\] "(\S+) ([^ ?]+)\S* [^"]*" (\d{3}) (\d+|-) "[^"]*" "[^"]*"$`

func accessLine(random *rand.Rand) string {
	return fmt.Sprintf(`10.0.%d.%d - - [17/May/2015:10:%02d:03 +0000] "GET /images/%s.png?v=2 HTTP/1.1" 200 %d "http://example.com/talks/" `+
		`"Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/32.0.1700.77 Safari/537.36"`,
		random.IntN(256), random.IntN(256), random.IntN(60), strings.Repeat("x", 5+random.IntN(30)), random.IntN(300_000))
}

func checkMatcher(t *testing.T, m *matcher, s string) {
	t.Helper()
	if got, want := m.match(s), m.re.FindStringSubmatchIndex(s); !slices.Equal(got, want) {
		t.Fatalf("%s in %q gives %v, want %v", m.re, s, got, want)
	}
}

func TestMatcherAgreesWithRegexp(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	join := func(most int, parts ...string) (s string) {
		for range random.IntN(most) {
			s += parts[random.IntN(len(parts))]
		}
		return s
	}
	for range 20_000 {
		re, err := regexp.Compile(join(10, "a", "b", "é", ".", "[^a]", `\s`, "(", "(", ")", ")", "(a)", "(.*)", "|", "*", "+", "?", "{2}", "^", "$", `\b`, "(?i)"))
		if err != nil {
			continue
		}
		m := newMatcher(re)
		for range 10 {
			checkMatcher(t, m, join(7, "a", "a", "b", "A", " ", "é", "\xff", "\n"))
		}
	}
	if m := newMatcher(regexp.MustCompile(accessPattern)); m.program == nil || !m.follow(accessLine(random)) {
		t.Error("an access log is left to package regexp")
	}
}

func FuzzRegex(f *testing.F) {
	f.Add(`^(\d+|-) (.*?)"?$`, `12 a"b"`)
	f.Fuzz(func(t *testing.T, pattern, input string) {
		if re, err := regexp.Compile(pattern); err == nil {
			checkMatcher(t, newMatcher(re), input)
			formattest.ShowFile(t, format.Config{}.With(&Options{Pattern: pattern}), formattest.Declare(t, "id INT, name STRING"), input, 64)
		}
	})
}

func BenchmarkRegex(b *testing.B) {
	formattest.BenchmarkFile(b, format.Config{Shared: format.Shared{TimestampFormat: "dd/MMM/yyyy:HH:mm:ss Z"}}.With(&Options{Pattern: accessPattern}),
		"client STRING, at TIMESTAMP, method STRING, path STRING, status INT, bytes LONG", []int{0, 1, 2, 3, 4, 5}, accessLine)
}

func TestRegex(t *testing.T) {
	formattest.RunFileCases(t, Name, []formattest.FileCase{
		{Name: "by position", Config: format.Config{Shared: format.Shared{Nulls: []string{"-"}}}.With(&Options{Pattern: `^(\S+)(?: (\w+))?$`}), Input: "1 a\n- b\n3\n4 d e\nx y", Want: "1: 1|a\n2: NULL|b\n3: 3|NULL\n4: bad: *does not match the pattern\n5: bad: column id: *"},
		{Name: "by name", Config: format.Config{}.With(&Options{Pattern: `(?P<NAME>\pL+)(=|:)(?P<id>\d+)`}), Input: "... é=1 ...", Want: "1: 1|é"},
		{Name: "a dash", Config: format.Config{}.With(&Options{Pattern: `(\S+) (.*)`}), Input: "- -", Want: "1: NULL|-"},
		{Name: "too few groups", Config: format.Config{}.With(&Options{Pattern: `(.*)`}), Want: "error: the pattern has 1 group for 2 columns*"},
		{Name: "column without a group", Config: format.Config{}.With(&Options{Pattern: `(?P<id>.)(.)`}), Want: "error: *none for column name"},
		{Name: "group without a column", Config: format.Config{}.With(&Options{Pattern: `(?P<di>.)(?P<name>.)`}), Want: "error: *group di is no column*"},
	})
}
