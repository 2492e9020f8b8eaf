package csv

import "strings"

// A guard keeps a spreadsheet from running a cell as a formula, by an apostrophe in front that marks it as text.
// A value that only differs from a formula by leading apostrophes gets one too. So a reader can take one apostrophe from
// each such cell, and every value comes back as it was.
type guard uint8

const (
	noGuard guard = iota
	// guardFormulas covers a leading =, and a leading +, - or @ before a call or a pipe. -5 and +31 (20) 123 stay as they are.
	guardFormulas
	// guardSigns also covers any leading +, -, @, tab or CR.
	guardSigns
)

func (c CellOptions) guard() guard {
	switch {
	case c.GuardSigns:
		return guardSigns
	case c.GuardFormulas:
		return guardFormulas
	}
	return noGuard
}

// mayBeGuarded holds the bytes with which a value that some guard covers can start.
var mayBeGuarded = [256]bool{'=': true, '+': true, '-': true, '@': true, '\'': true, ' ': true, '\t': true, '\r': true,
	'\n': true}

// covers reports whether a value is written after an apostrophe.
func (g guard) covers(value string) bool {
	if g == noGuard || value == "" || !mayBeGuarded[value[0]] {
		return false
	}
	value = strings.TrimLeft(value, "'")
	if g == guardSigns && value != "" && strings.IndexByte("+-@\t\r", value[0]) >= 0 {
		return true
	}
	value = strings.TrimLeft(value, " \t\r\n") // a spreadsheet may trim the cell
	if value == "" {
		return false
	}
	signed := value[0] == '+' || value[0] == '-' || value[0] == '@'
	return value[0] == '=' || signed && (strings.Contains(value, "|") || hasCall(value))
}

// undo returns the value that a cell stands for.
func (g guard) undo(cell string) string {
	if cell != "" && cell[0] == '\'' && g.covers(cell) {
		return cell[1:]
	}
	return cell
}

// hasCall reports whether some opening parenthesis follows a name, such as SUM or LOG10. A name may be in any language.
func hasCall(text string) bool {
	for {
		before, after, found := strings.Cut(text, "(")
		if !found {
			return false
		}
		name := strings.TrimRight(strings.TrimRight(before, " \t\r\n"), "0123456789._")
		if name != "" && (name[len(name)-1] >= 0x80 || (name[len(name)-1]|0x20)-'a' < 26) {
			return true
		}
		text = after
	}
}
