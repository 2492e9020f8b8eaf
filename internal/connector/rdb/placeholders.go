package rdb

import (
	"regexp"
	"slices"
	"strings"
)

// opaqueToken matches, at the start of SQL text, a word, or a quoted text or comment that a pattern can find the end of.
// One that is never closed runs to the end, and is left for the database to refuse.
var opaqueToken = map[Dialect]*regexp.Regexp{
	PostgreSQL: regexp.MustCompile(`(?s)^(?:[eE]'(?:\\.|''|[^'])*'?|'[^']*'?|"[^"]*"?|--[^\r\n]*|[\pL_][\pL\w$]*)`),
	MySQL:      regexp.MustCompile(`(?s)^(?:'(?:\\.|[^'])*'?|"(?:\\.|[^"])*"?|` + "`[^`]*`?" + `|(?:#|--[ \t])[^\n]*|/\*.*?(?:\*/|$))`),
	SQLite:     regexp.MustCompile(`(?s)^(?:'[^']*'?|"[^"]*"?|` + "`[^`]*`?" + `|\[[^\]]*\]?|--[^\n]*|/\*.*?(?:\*/|$))`),
}

var dollarQuote = regexp.MustCompile(`^\$(?:[\pL_][\pL\w]*)?\$`)

// Placeholders returns how many values a query takes, which is not known if it numbers them, as SQLite's ?1 does.
func (d Dialect) Placeholders(query string) (n int, known bool) {
	after := d.Split(query)[1:]
	return len(after), d != SQLite || !slices.ContainsFunc(after, func(text string) bool { return strings.IndexAny(text, "0123456789") == 0 })
}

// Split cuts a query at each ? that stands outside quotes and comments.
// For PostgreSQL, ?? is the operator ? and comes out as that, as in JDBC.
func (d Dialect) Split(query string) []string {
	var parts []string
	var part strings.Builder
	for query != "" {
		n := d.inertLength(query)
		switch {
		case n > 0:
			part.WriteString(query[:n])
		case d == PostgreSQL && strings.HasPrefix(query, "??"):
			part.WriteByte('?')
			n = 2
		case query[0] == '?':
			parts = append(parts, part.String())
			part.Reset()
		default:
			part.WriteByte(query[0])
		}
		query = query[max(n, 1):]
	}
	return append(parts, part.String())
}

func (d Dialect) inertLength(query string) int {
	if d == PostgreSQL && strings.HasPrefix(query, "/*") {
		return nestedCommentLength(query)
	}
	if tag := dollarQuote.FindString(query); d == PostgreSQL && tag != "" {
		_, after, _ := strings.Cut(query[len(tag):], tag)
		return len(query) - len(after)
	}
	return len(opaqueToken[d].FindString(query))
}

func nestedCommentLength(query string) int {
	depth := 0
	for i := 0; i+1 < len(query); i++ {
		switch query[i : i+2] {
		case "/*":
			depth, i = depth+1, i+1
		case "*/":
			depth--
			i++
			if depth == 0 {
				return i + 1
			}
		}
	}
	return len(query)
}
