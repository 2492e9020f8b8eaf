package chrono

import (
	"errors"
	"fmt"
	"strings"
)

// Pattern is a compiled Java date pattern, such as dd/MMM/yyyy:HH:mm:ss Z. Names are English. It is immutable.
type Pattern struct {
	items []item
}

// item is a run of one pattern letter, or literal text.
type item struct {
	letter      byte // 0 for text
	count       int
	text        string
	least, most int // how many digits are read; 0 unless the item is numeric
}

// longestRun says which letters exist, and how often each may be repeated.
var longestRun = map[byte]int{
	'y': 4, 'u': 4, 'M': 4, 'd': 2, 'D': 3, 'E': 4, 'H': 2, 'h': 2, 'k': 2, 'K': 2, 'm': 2, 's': 2, 'S': maxFraction,
	'a': 2, 'X': 5, 'x': 5, 'Z': 5, 'z': 3,
}

var letterHints = map[byte]string{
	'Y': "it is the week-based year, which differs from the calendar year around New Year; use y",
	'T': "write 'T', in single quotes, for the letter itself",
	'A': "use a for AM and PM",
	'L': "use M for the month",
	'e': "use E for the day of the week",
	'c': "use E for the day of the week",
	'f': "use S for the fraction of a second",
	'n': "use S for the fraction of a second",
	'i': "use m for minutes",
	'O': "use XXX for an offset",
	'V': "use XXX for an offset, or z for a zone's abbreviation",
}

var (
	monthNames = []string{
		"January", "February", "March", "April", "May", "June",
		"July", "August", "September", "October", "November", "December",
	}
	dayNames  = []string{"Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"}
	halfNames = []string{"AM", "PM"}
)

// shortName is the length of an abbreviated month or day.
const shortName = 3

// CompilePattern compiles the letters y u M d D E H h k K m s S a X x Z z, and text, whose letters stand in single
// quotes. As in java.time, S is a fraction of a second and u a year.
func CompilePattern(java string) (*Pattern, error) {
	items, err := patternItems(java)
	if err == nil {
		err = checkCase(items)
	}
	if err != nil {
		return nil, fmt.Errorf("date pattern %q: %w", java, err)
	}
	// Where numbers abut, only their widths tell them apart.
	numeric := func(i int) bool { return 0 <= i && i < len(items) && items[i].most > 0 }
	for i := range items {
		if it := &items[i]; numeric(i) && (numeric(i-1) || numeric(i+1)) {
			it.least = max(it.least, it.count)
			if it.letter == 'S' && numeric(i+1) {
				it.most = it.count
			}
		}
	}
	return &Pattern{items: items}, nil
}

// checkCase refuses the slips of case that Java would follow to a wrong date: mm for MM, MM for mm, and DD for dd.
func checkCase(items []item) error {
	var shape string // the letters, and the colons between them
	for _, it := range items {
		if it.letter != 0 {
			shape += string(it.letter)
		} else if it.text == ":" {
			shape += ":"
		}
	}
	has := func(letters string) bool { return strings.ContainsAny(shape, letters) }
	switch {
	case strings.Contains(shape, "H:M") || strings.Contains(shape, "h:M"):
		return errors.New("letter M is the month; minutes are mm")
	case has("m") && !has("M") && (has("y") && has("d") || has("ydD") && !has("HhkK")):
		return errors.New("letter m is the minute; the month is MM")
	case has("D") && has("M") && !has("d"):
		return errors.New("letter D is the day of the year; the day of the month is dd")
	}
	return nil
}

func patternItems(java string) ([]item, error) {
	if java == "" {
		return nil, errors.New("it is empty; write one such as yyyy-MM-dd HH:mm:ss")
	}
	var items []item
	quoted := false
	for rest := java; rest != ""; {
		n := 1
		switch c := rest[0]; {
		case strings.HasPrefix(rest, "''"):
			items, n = appendText(items, "'"), 2
		case c == '\'':
			quoted = !quoted
		case !quoted && c == '%' && len(rest) > 1 && isLetter(rest[1]):
			return nil, fmt.Errorf("%s is strftime's notation; use Java's letters, as in yyyy-MM-dd HH:mm:ss", rest[:2])
		case !quoted && isLetter(c):
			n = len(rest) - len(strings.TrimLeft(rest, rest[:1]))
			it, err := letterItem(c, n)
			if err != nil {
				return nil, err
			}
			items = append(items, it)
		default:
			items = appendText(items, rest[:1])
		}
		rest = rest[n:]
	}
	if quoted {
		return nil, errors.New("a quote is not closed; write '' for the quote itself")
	}
	return items, nil
}

func appendText(items []item, text string) []item {
	if last := len(items) - 1; last >= 0 && items[last].letter == 0 {
		items[last].text += text
		return items
	}
	return append(items, item{text: text})
}

func letterItem(letter byte, count int) (item, error) {
	longest, known := longestRun[letter]
	if !known {
		hint, ok := letterHints[letter]
		if !ok {
			hint = "put literal text in single quotes; the letters are y u M d D E H h k K m s S a X x Z z"
		}
		return item{}, fmt.Errorf("letter %c is not supported: %s", letter, hint)
	}
	if count > longest {
		return item{}, fmt.Errorf("letter %c is repeated too often; use %s", letter, strings.Repeat(string(letter), longest))
	}
	it := item{letter: letter, count: count}
	switch letter {
	case 'y', 'u':
		it.letter = 'y'
		it.least = count
		it.most = 4
		if count == 2 {
			it.most = 2
		}
	case 'M':
		if count < shortName {
			it.least, it.most = 1, 2
		}
	case 'd', 'D', 'H', 'h', 'k', 'K', 'm', 's', 'S':
		it.least, it.most = 1, longest
	}
	return it, nil
}
