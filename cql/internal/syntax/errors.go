package syntax

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/beamcql/beamcql/internal/diag"
)

// bailout is the panic that unwinds to the nearest try once an error has been reported.
type bailout struct{}

// try runs a production and reports whether it finished. If not, the parser stands where the error was found.
func (p *parser) try(production func()) (finished bool) {
	nesting := p.nesting
	defer func() {
		if cause := recover(); cause != nil && cause != (bailout{}) {
			panic(cause)
		}
		p.nesting = nesting
	}()
	production()
	return true
}

// failAs reports an error and abandons the production by panicking with a bailout. The methods that call it do not
// return either.
func (p *parser) failAs(code diag.Code, at diag.Span, hint, format string, args ...any) {
	p.r.Report(code, at, hint, format, args...)
	p.errors++
	p.stopped = p.stopped || p.errors >= diag.MaxReported
	panic(bailout{})
}

func (p *parser) fail(at diag.Span, hint, format string, args ...any) {
	p.failAs(diag.Syntax, at, hint, format, args...)
}

func (p *parser) tooLarge(at diag.Span, hint, format string, args ...any) {
	p.stopped = true
	p.failAs(diag.TooLarge, at, hint, format, args...)
}

// notYet rejects a form that Flink SQL has and beamcql does not support yet.
func (p *parser) notYet(at diag.Span, form, hint string) {
	p.failAs(diag.NotYet, at, hint, "%s is not supported yet", form)
}

// lacks rejects a form of standard SQL that is no part of CQL.
func (p *parser) lacks(at diag.Span, form, instead string) {
	p.fail(at, instead, "CQL has no %s", form)
}

// expected rejects the current token. A likelier cause, such as a misspelt keyword, takes the place of the hint.
func (p *parser) expected(what, hint string) {
	found, at := p.tok, p.tok.span
	switch {
	case p.misspelling(p.tok) != "":
		hint = p.misspelling(p.tok)
	case p.guessed && p.misspelling(p.prev) != "":
		found, at, hint = p.prev, p.prev.span, p.misspelling(p.prev)
	case p.tok.kind == badToken && p.r.Conceals(at): // its flaw may quote it
		hint = "check its quotes"
	case p.tok.kind == badToken:
		p.fail(at, p.tok.flaw.hint, "%s", p.tok.flaw.message)
	case p.prev.key == "," && (p.atEnd() || p.atClause() || p.atAny(")", "]", ">")):
		at, hint = p.prev.span, "remove the trailing comma"
	case p.prev.kind == stringToken && p.tok.kind == wordToken && p.prev.span.End == at.Start:
		hint = "the string before it ends too soon: a quote is missing, or one inside it needs doubling"
	case p.tok.kind == eofToken:
		at = p.afterPrev()
	case p.reservedAsName() && !p.r.Conceals(at):
		hint = cmp.Or(hint, reservedHint(p.tok))
	}
	if found.kind == eofToken {
		p.expectedAtEnd = what
	}
	p.fail(at, hint, "expected %s, found %s", what, p.describe(found))
}

// expectedCloser rejects the current token, where the match of the bracket at opened or one of the others should be.
func (p *parser) expectedCloser(opened int, hint string, others ...string) {
	bracket := p.tokens[opened]
	switch {
	case !p.isClosed(opened):
		hint = fmt.Sprintf("the %q at %s is never closed", bracket.key, p.r.Position(bracket.span))
	case hint == "" && slices.Contains(others, ",") && p.atOperand():
		hint = p.missingComma(p.tok)
	}
	p.expected(oneOf(append(others, closers[bracket.key])), hint)
}

// isClosed reports whether the bracket at opened has a match in its statement.
func (p *parser) isClosed(opened int) bool {
	bracket, depth := p.tokens[opened].key, 0
	for n := opened - p.pos; ; n++ {
		switch t := p.peek(n); {
		case t.key == bracket:
			depth++
		case t.key == closers[bracket]:
			depth--
			if depth == 0 {
				return true
			}
		case t.key == ";" || t.kind == eofToken:
			return false
		}
	}
}

// misspelling returns a hint if t is near a keyword that the parser looked for.
func (p *parser) misspelling(t token) string {
	const shortest = 3 // a shorter word is near too many keywords
	if t.kind != wordToken || len(t.text) < shortest || reserved[t.key] || slices.Contains(p.tried, t.key) || p.r.Conceals(t.span) {
		return ""
	}
	return diag.DidYouMean(t.text, p.tried)
}

func (p *parser) missingComma(before token) string {
	return fmt.Sprintf("is a comma missing before %s?", p.describe(before))
}

func reservedHint(t token) string {
	return fmt.Sprintf("%s is a reserved word; to use it as a name, put it in back quotes: `%s`", t.key, t.text)
}

// afterPrev returns the empty span that follows the last token consumed.
func (p *parser) afterPrev() diag.Span {
	return diag.Span{Start: p.prev.span.End, End: p.prev.span.End}
}

// longestQuote is the most characters of a token that a message repeats.
const longestQuote = 40

func quote(text string) string { return strconv.Quote(diag.Shorten(text, longestQuote)) }

func (p *parser) describe(t token) string {
	if p.r.Conceals(t.span) {
		return "text that may hold a password"
	}
	switch t.kind {
	case eofToken:
		return p.eofName
	case stringToken:
		return "the string " + diag.Shorten(p.r.Text(t.span), longestQuote)
	case quotedToken:
		return diag.Shorten(p.r.Text(t.span), longestQuote)
	}
	return quote(t.text)
}

// oneOf lists alternatives, with symbols in quotes.
func oneOf(choices []string) string {
	var b strings.Builder
	for i, choice := range choices {
		switch {
		case i > 0 && i == len(choices)-1:
			b.WriteString(" or ")
		case i > 0:
			b.WriteString(", ")
		}
		if slices.Contains(symbols, choice) {
			choice = quote(choice)
		}
		b.WriteString(choice)
	}
	return b.String()
}
