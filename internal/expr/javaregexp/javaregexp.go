// Package javaregexp translates Java's regular expressions to RE2's, which match in time linear in the text.
package javaregexp

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// Translate returns a pattern in RE2's syntax, and whether it has a $ or \Z. It refuses by name what RE2 cannot do.
// It leaves other faults for the compiler of RE2 to find.
func Translate(java string) (re2 string, hasEnd bool, err error) {
	t := translator{rest: java}
	for t.rest != "" && t.absent == "" {
		t.next()
	}
	if t.absent != "" {
		return "", false, fmt.Errorf("the regular expression has %s, which RE2 does not have", t.absent)
	}
	return t.out.String(), t.hasEnd, nil
}

type translator struct {
	rest    string
	out     strings.Builder
	sets    int  // how many square brackets are open
	repeats bool // the last thing was a quantifier
	// The flags s and x. Unlike Java's, they hold to the end of the pattern and not of the group.
	dotAll, comments bool
	hasEnd           bool
	absent           string // the feature that stopped the translation
}

// absentGroups has the openings of the groups that RE2 lacks.
var absentGroups = [][2]string{
	{"(?=", "a look-ahead, (?=...)"}, {"(?!", "a negative look-ahead, (?!...)"},
	{"(?<=", "a look-behind, (?<=...)"}, {"(?<!", "a negative look-behind, (?<!...)"}, {"(?>", "an atomic group, (?>...)"},
}

var flagGroup = regexp.MustCompile(`^\(\?([a-zA-Z]*)(?:-([a-zA-Z]*))?([:)])`)

func (t *translator) take() rune {
	c, size := utf8.DecodeRuneInString(t.rest)
	t.rest = t.rest[size:]
	return c
}

func (t *translator) skip(prefix string) (found bool) {
	t.rest, found = strings.CutPrefix(t.rest, prefix)
	return found
}

func (t *translator) next() {
	afterQuantifier := t.repeats
	t.repeats = false
	switch {
	case t.skip(`\`):
		t.escape()
	case t.sets > 0:
		t.inSet()
	case strings.HasPrefix(t.rest, "(?"):
		t.group()
	case t.skip("["):
		t.sets++
		t.out.WriteByte('[')
		if t.skip("^") {
			t.out.WriteByte('^')
		}
		if t.skip("]") {
			t.out.WriteString(`\]`)
		}
	default:
		t.plain(t.take(), afterQuantifier)
	}
}

func (t *translator) plain(c rune, afterQuantifier bool) {
	switch {
	case c == '+' && afterQuantifier:
		t.absent = "a possessive quantifier, such as *+"
	case c == '.' && !t.dotAll:
		t.out.WriteString(`[^\n\r\x{85}\x{2028}\x{2029}]`)
	case c == '#' && t.comments:
		_, t.rest, _ = strings.Cut(t.rest, "\n")
	case t.comments && strings.ContainsRune(" \t\r\n", c):
	default:
		t.out.WriteRune(c)
		t.hasEnd = t.hasEnd || c == '$'
		t.repeats = strings.ContainsRune("*+?}", c) && !afterQuantifier
	}
}

// inSet translates what stands in square brackets. A set within a set adds its members.
func (t *translator) inSet() {
	switch {
	case t.skip("&&"), t.skip("[^"):
		t.absent = "an intersection or a negated set within a set, such as [a-z&&[^e]]"
	case t.skip("["):
		t.sets++
	case t.skip("]"):
		t.sets--
		if t.sets == 0 {
			t.out.WriteByte(']')
		}
	default:
		t.out.WriteRune(t.take())
	}
}

func (t *translator) group() {
	for _, group := range absentGroups {
		if t.skip(group[0]) {
			t.absent = group[1]
			return
		}
	}
	flags := flagGroup.FindStringSubmatch(t.rest)
	if flags == nil { // a named group
		t.skip("(?")
		t.out.WriteString("(?")
		return
	}
	t.skip(flags[0])
	on, off, end := flags[1], flags[2], flags[3]
	isSet := func(flag string, before bool) bool {
		return strings.Contains(on, flag) || before && !strings.Contains(off, flag)
	}
	t.dotAll, t.comments = isSet("s", t.dotAll), isSet("x", t.comments)
	javaOnly := strings.NewReplacer("x", "", "u", "", "U", "", "d", "")
	kept := strings.TrimSuffix(javaOnly.Replace(on)+"-"+javaOnly.Replace(off), "-")
	if kept != "" || end == ":" {
		t.out.WriteString("(?" + kept + end)
	}
}

// escapedSets has the members of each set that an escape names in Java, where RE2 lacks it or has others.
var escapedSets = map[rune]string{
	's': `[:space:]`, 'S': `[:^space:]`, 'h': `\t\p{Zs}\x{180e}`, 'v': `\n-\r\x{85}\x{2028}\x{2029}`,
}

var codeEscape = regexp.MustCompile(`^(?:u([[:xdigit:]]{4})(?:\\u([dD][c-fC-F][[:xdigit:]]{2}))?|0([0-3]?[0-7]{1,2})|c(.)|e)`)

func (t *translator) escape() {
	if code := codeEscape.FindStringSubmatch(t.rest); code != nil {
		t.skip(code[0])
		fmt.Fprintf(&t.out, `\x{%x}`, codePoint(code))
		return
	}
	if t.rest == "" {
		t.out.WriteByte('\\')
		return
	}
	switch c := t.take(); {
	case '1' <= c && c <= '9', c == 'k':
		t.absent = `a back reference, such as \1`
	case c == 'G':
		t.absent = `\G, the end of the previous match`
	case c == 'Q':
		var quoted string
		quoted, t.rest, _ = strings.Cut(t.rest, `\E`)
		t.out.WriteString(regexp.QuoteMeta(quoted))
	case c == 'Z':
		t.hasEnd = true
		t.out.WriteString(`\z`)
	case c == 'R':
		t.out.WriteString(`(?:\r\n|[` + escapedSets['v'] + `])`)
	case escapedSets[c] != "":
		t.set(escapedSets[c])
	case (c == 'p' || c == 'P') && t.skip("{"):
		t.property(c)
	case c >= utf8.RuneSelf || c == ' ':
		fmt.Fprintf(&t.out, `\x{%x}`, c)
	case c == 'x' && strings.HasPrefix(t.rest, "{"):
		var digits string
		digits, t.rest, _ = strings.Cut(t.rest, "}")
		t.out.WriteString(`\x` + digits + "}")
	default:
		t.out.WriteString(`\` + string(c))
	}
}

// codePoint returns the character of a match of codeEscape, whose digits are valid.
func codePoint(code []string) rune {
	number := func(digits string, base int) rune {
		n, _ := strconv.ParseInt(digits, base, 32)
		return rune(n)
	}
	switch {
	case code[2] != "":
		return utf16.DecodeRune(number(code[1], 16), number(code[2], 16))
	case code[1] != "":
		return number(code[1], 16)
	case code[3] != "":
		return number(code[3], 8)
	case code[4] != "":
		return rune(code[4][0] ^ 64)
	}
	return '\x1b'
}

// set writes the members of a set, with brackets unless they stand in one.
func (t *translator) set(members string) {
	if t.sets == 0 {
		members = "[" + members + "]"
	}
	t.out.WriteString(members)
}

var (
	posixNames = regexp.MustCompile(`^(Lower|Upper|ASCII|Alpha|Digit|Alnum|Punct|Graph|Print|Blank|Cntrl|XDigit|Space)$`)
	prefixes   = regexp.MustCompile(`^(Is|script=|sc=|general_category=|gc=)`)
	categories = map[string]string{
		"Alphabetic": "L", "Letter": "L", "javaLetter": "L", "Lowercase": "Ll", "javaLowerCase": "Ll",
		"Uppercase": "Lu", "javaUpperCase": "Lu", "Digit": "Nd", "javaDigit": "Nd", "Punctuation": "P",
	}
)

// property translates the rest of \p{name} or \P{name}.
func (t *translator) property(letter rune) {
	var name string
	name, t.rest, _ = strings.Cut(t.rest, "}")
	if posixNames.MatchString(name) {
		if letter == 'P' {
			name = "^" + name
		}
		t.set("[:" + strings.ToLower(name) + ":]")
		return
	}
	name = prefixes.ReplaceAllString(name, "")
	if category, ok := categories[name]; ok {
		name = category
	}
	fmt.Fprintf(&t.out, `\%c{%s}`, letter, name)
}
