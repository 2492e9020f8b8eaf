package function

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func TestNarrowingKeepsTheFirstMatch(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	anyOf := func(most int, pieces ...string) string {
		var s strings.Builder
		for range 1 + random.IntN(most) {
			s.WriteString(pieces[random.IntN(len(pieces))])
		}
		return s.String()
	}
	narrowed := 0
	for range 3000 {
		pattern := anyOf(4, "ab", "b", "é", "(&|^)", `\b`, `\B`, "(?m:^)", "$", ".", "(a|éé)?", "[^&]*", "a{1,3}", "(?i:ab)", "(&a)", "|")
		s, err := compileSearch(pattern)
		if err != nil {
			t.Fatal(err)
		}
		for range 10 {
			text := anyOf(12, "a", "b", "ab", "A", "é", "&", "\n")
			var got []string
			if end, ok := s.narrow(text); ok {
				got = s.re.FindStringSubmatch(end)
				if end != text {
					narrowed++
				}
			}
			if want := s.re.FindStringSubmatch(text); !slices.Equal(got, want) {
				t.Fatalf("%s in %q: got %q, want %q", pattern, text, got, want)
			}
		}
	}
	if narrowed < 1000 {
		t.Errorf("only %d texts were narrowed", narrowed)
	}
}
