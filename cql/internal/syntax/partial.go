package syntax

import (
	"slices"
	"strings"

	"github.com/beamcql/beamcql/internal/data/dialect"
	"github.com/beamcql/beamcql/internal/diag"
)

// Cut returns the length of the first statement in src with its semicolon, or 0 if more text may still belong to it.
// The statement need not be valid.
func Cut(d dialect.Dialect, src string) int {
	l, inSet := &lexer{src: src, dialect: d}, false
	for before, t := l.last, l.next(); t.kind != eofToken; before, t = t, l.next() {
		switch rest := src[t.span.Start:]; {
		case t.kind == badToken && (rest[0] == '\'' || rest[0] == '"'):
			if _, _, closed := unquote(rest, d == dialect.CQL, true); !closed {
				return 0
			}
		case before.key == "STATEMENT" && t.key == "SET":
			inSet = true
		case t.key == "END" && (before.key == ";" || before.key == "BEGIN"):
			inSet = false
		case t.key == ";" && !inSet:
			return t.span.End
		}
	}
	return 0
}

// Expectation is what could follow the start of a statement.
type Expectation struct {
	Keywords []string
	// What is the parser's phrase for what must come, such as "an expression". It is empty if the statement could end.
	What string
}

// Expect parses the start of one statement. It expects nothing inside a comment or a string.
func Expect(src string) (e Expectation) {
	if tokens := Scan(src + " x"); len(tokens) == 0 || tokens[len(tokens)-1].At.Start != len(src)+1 {
		return e
	}
	r := diag.NewReporter("", src)
	run(DialectOf(src), src, r, "the end", func(p *parser) {
		p.try(func() { p.statement() })
		p.seek(p.pos)
		e.What = p.expectedAtEnd
		e.Keywords = slices.DeleteFunc(p.triedAtEnd, func(key string) bool { return !isNameChar(rune(key[0])) })
	})
	return e
}

// LastWord returns the part of a bare name or keyword that ends src.
func LastWord(src string) string { return src[len(strings.TrimRightFunc(src, isNameChar)):] }
