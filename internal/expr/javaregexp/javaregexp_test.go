package javaregexp

import (
	"regexp"
	"strings"
	"testing"
)

func TestTranslate(t *testing.T) {
	for _, c := range []struct{ java, matches, misses string }{
		{`^\p{Alpha}+\p{Digit}`, "ab1", "é1"},
		{`[\u0400-\u04FF]`, "Мир", "world"},
		{`\uD83D\uDE00`, "😀", "x"},
		{`\Qa.b\E`, "a.b", "axb"},
		{`a.b`, "a b", "a\rb"},
		{`(?<year>\d{4})`, "2024", "24"},
	} {
		re2, _, err := Translate(c.java)
		if err != nil {
			t.Fatal(err)
		}
		if re := regexp.MustCompile(re2); !re.MatchString(c.matches) || re.MatchString(c.misses) {
			t.Errorf("%s became %s, which should match %q and not %q", c.java, re2, c.matches, c.misses)
		}
	}
}

func TestAbsentFeaturesAreNamed(t *testing.T) {
	for java, name := range map[string]string{
		`a(?=b)`: "look-ahead", `(?<!a)b`: "negative look-behind", `(a)\1`: "back reference", `a*+`: "possessive", `(?>a)`: "atomic",
	} {
		if _, _, err := Translate(java); err == nil || !strings.Contains(err.Error(), name) {
			t.Errorf("%s: got %v, want an error that names %s", java, err, name)
		}
	}
}

func FuzzTranslate(f *testing.F) {
	for _, java := range []string{`\u12`, `\p{`, `[a&&[^b]]`, `(?x) a #`, `\Q`, `\0`, `\c`, `\`} {
		f.Add(java)
	}
	f.Fuzz(func(t *testing.T, java string) {
		if re2, _, err := Translate(java); err != nil && re2 != "" {
			t.Errorf("%q gives both %q and %v", java, re2, err)
		}
	})
}
