// Package diag is the layer that words what users read: the positioned errors and warnings that every compiler phase
// reports, and their hints. Its subpackage secret finds passwords and keeps them out of plans, logs and messages.
//
// It is the lowest layer, and imports no other. It knows a script only as text, and opens no file or connection.
// Package secret reads the environment, to resolve ${env:NAME}.
package diag

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/rivo/uniseg"

	"github.com/beamcql/beamcql/internal/diag/secret"
)

// Span is a half-open range of byte offsets in a script.
type Span struct{ Start, End int }

// Outside is the span of what is not in the script's text, such as a flag or a Go option.
var Outside = Span{-1, -1}

// To returns the span from the start of s to the end of last.
func (s Span) To(last Span) Span { return Span{s.Start, last.End} }

// Diagnostic is one error or warning about a script.
type Diagnostic struct {
	File    string
	Line    int    // from 1; 0 if the fault is outside the script
	Column  int    // from 1, in characters
	Code    string // stable; docs/errors.md lists them
	Warning bool
	Message string
	Hint    string // may be empty

	at      Span
	excerpt string // the script's line and the caret under it
}

// String renders the position and message, then the script's line, a caret and the hint.
func (d Diagnostic) String() string {
	severity := ""
	if d.Warning {
		severity = "warning: "
	}
	position := d.File
	if d.Line > 0 {
		position = fmt.Sprintf("%s:%d:%d", d.File, d.Line, d.Column)
	}
	text := fmt.Sprintf("%s: %s%s [%s]%s", position, severity, d.Message, d.Code, d.excerpt)
	if d.Hint != "" {
		text += "\n  hint: " + d.Hint
	}
	return text
}

// MaxReported is the most errors, and the most warnings, kept for one script.
const MaxReported = 50

// Reporter collects the diagnostics of one script.
type Reporter struct {
	file, src        string
	shown            []byte // src with its passwords masked; made on demand
	parsed           bool
	lineStarts       []int
	origins          []origin // where each Part starts, if Join has made the script
	list             []Diagnostic
	seen             map[report]bool
	errors, warnings int
	wording          *strings.Replacer // nil outside Reworded
}

type report struct {
	at      Span
	message string
}

// NewReporter returns a Reporter for the script src, which diagnostics call file.
func NewReporter(file, src string) *Reporter {
	r := &Reporter{file: file, src: src, lineStarts: []int{0}, seen: map[report]bool{}}
	for i := range len(src) {
		if src[i] == '\n' || src[i] == '\r' && !strings.HasPrefix(src[i:], "\r\n") {
			r.lineStarts = append(r.lineStarts, i+1)
		}
	}
	return r
}

// Report records a diagnostic, whose code decides whether it is a warning. A repeat of one is dropped.
func (r *Reporter) Report(code Code, at Span, hint, format string, args ...any) {
	count := &r.errors
	if code.Warning {
		count = &r.warnings
	}
	if *count >= MaxReported {
		*count++
		return
	}
	message := printable(fmt.Sprintf(format, args...))
	if r.wording != nil {
		message, hint = r.wording.Replace(message), r.wording.Replace(hint)
	}
	if r.seen[report{at, message}] {
		if !code.Warning {
			r.errors++ // repeats count towards MaxReported, at which the analyzer stops
		}
		return
	}
	d := Diagnostic{File: r.file, Code: code.Name, Warning: code.Warning, Message: message, Hint: printable(hint), at: at}
	if at != Outside {
		d.Line, d.Column = r.locate(at.Start)
		d.File, d.Line = r.named(d.Line)
	}
	*count++
	r.list, r.seen[report{at, message}] = append(r.list, d), true
}

// Reworded runs f, and rewrites the messages that f reports: pairs holds old and new words in turn.
func (r *Reporter) Reworded(pairs []string, f func()) {
	defer func(outer *strings.Replacer) { r.wording = outer }(r.wording)
	r.wording = strings.NewReplacer(pairs...)
	f()
}

// Errors returns how many times an error has been reported.
func (r *Reporter) Errors() int { return r.errors }

// Diagnostics returns what has been reported, in script order.
func (r *Reporter) Diagnostics() []Diagnostic {
	slices.SortStableFunc(r.list, func(a, b Diagnostic) int { return cmp.Compare(a.at.Start, b.at.Start) })
	for i, d := range r.list {
		if d.at != Outside {
			r.list[i].excerpt = r.excerpt(r.line(d.at.Start), d.at)
		}
	}
	return r.list
}

// Position returns "file:line" for the start of a span, and the file alone for Outside.
func (r *Reporter) Position(at Span) string {
	if at == Outside {
		return r.file
	}
	file, line := r.named(r.line(at.Start))
	return fmt.Sprintf("%s:%d", file, line)
}

// Text returns the script's text in a span, on one line and cut to a length that suits a message.
func (r *Reporter) Text(at Span) string {
	if at == Outside {
		return ""
	}
	const most = 80
	text := r.src[at.Start:min(at.End, at.Start+8*most)]
	return Shorten(strings.Join(strings.Fields(text), " "), most)
}

// Source returns the script's text in a span as it is written, except that concealed text is masked.
func (r *Reporter) Source(at Span) string { return string(r.concealed()[at.Start:at.End]) }

// Parsed tells the Reporter that the script has no syntax error, so that passwords can be masked exactly and not to the
// end of their lines. It must be called before Conceal.
func (r *Reporter) Parsed() { r.parsed, r.shown = true, nil }

// Conceals reports whether any of the text in a span is hidden, so that no message may quote it.
func (r *Reporter) Conceals(at Span) bool {
	return string(r.concealed()[at.Start:at.End]) != r.src[at.Start:at.End]
}

// Conceal masks the text in a span, except its quotes, in the lines that diagnostics show. What looks like a password
// is masked without this.
func (r *Reporter) Conceal(at Span) {
	shown := r.concealed()
	for i := at.Start; i < at.End; i++ {
		if quote := shown[i] == '\'' || shown[i] == '"'; !quote || at.Start < i && i < at.End-1 {
			shown[i] = '*'
		}
	}
}

func (r *Reporter) concealed() []byte {
	if r.shown == nil {
		r.shown = []byte(r.src)
		for _, span := range secret.InScript(r.src, r.parsed) {
			copy(r.shown[span[0]:], strings.Repeat("*", span[1]-span[0]))
		}
	}
	return r.shown
}

// Plural writes a count with its noun, such as "1 row" or "2 rows".
func Plural(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}

// Shorten cuts text to at most so many characters, and adds an ellipsis if it has cut any.
func Shorten(text string, most int) string {
	for i := range text {
		if most == 0 {
			return text[:i] + "…"
		}
		most--
	}
	return text
}

func (r *Reporter) line(offset int) int {
	line, _ := slices.BinarySearch(r.lineStarts, offset+1)
	return line
}

func (r *Reporter) locate(offset int) (line, column int) {
	line = r.line(offset)
	return line, utf8.RuneCountInString(r.src[r.lineStarts[line-1]:offset]) + 1
}

// excerpt draws the part of a line around a span, with a caret under the span.
func (r *Reporter) excerpt(line int, at Span) string {
	const context = 100 // characters shown on each side of the caret
	src := r.concealed()
	rest := string(src[at.Start:min(len(src), at.Start+utf8.UTFMax*(context+1))])
	if end := strings.IndexAny(rest, "\r\n"); end >= 0 {
		rest = rest[:end]
	}
	rest = Shorten(rest, context)
	before := []rune(string(src[max(r.lineStarts[line-1], at.Start-utf8.UTFMax*(context+1)):at.Start]))
	if len(before) > context {
		before = append([]rune{'…'}, before[len(before)-context:]...)
	}
	marked := displayWidth(rest[:min(len(rest), at.End-at.Start)])
	return fmt.Sprintf("\n  %s\n  %s^%s", printable(string(before)+rest),
		strings.Repeat(" ", displayWidth(string(before))), strings.Repeat("~", max(marked-1, 0)))
}

func displayWidth(text string) int { return uniseg.StringWidth(printable(text)) }

// printable blanks control characters, so that a script cannot drive the terminal.
func printable(text string) string {
	return strings.Map(func(c rune) rune {
		if unicode.IsControl(c) {
			return ' '
		}
		return c
	}, text)
}
