package pretty

import (
	"slices"
	"strings"
	"unicode"
)

// gap is what lies between two tokens: the comments on each of its lines, joined by spaces.
// Its first line is that of the token before, and its last that of the token after.
type gap struct {
	lines   []string
	lineEnd string // the first; "" if it has one line
}

func readGap(text string) gap {
	g := gap{lines: []string{""}}
	for text != "" {
		length, isComment := 1, true
		switch {
		case strings.HasPrefix(text, "--"):
			length = strings.IndexAny(text, "\r\n")
			if length < 0 {
				length = len(text)
			}
		case strings.HasPrefix(text, "/*"):
			length = strings.Index(text[2:], "*/") + len("/**/")
		case text[0] == '\n' || text[0] == '\r':
			lineEnd := "\n"
			if strings.HasPrefix(text, "\r\n") {
				lineEnd, length = "\r\n", 2
			}
			isComment = false
			g.lines = append(g.lines, "")
			if g.lineEnd == "" {
				g.lineEnd = lineEnd
			}
		default:
			isComment = false
		}
		if last := &g.lines[len(g.lines)-1]; isComment {
			*last = joined(*last, strings.TrimRightFunc(text[:length], unicode.IsSpace))
		}
		text = text[length:]
	}
	return g
}

func joined(a, b string) string {
	if a == "" || b == "" {
		return a + b
	}
	return a + " " + b
}

// inline returns the comments that stand right before the token, on its line.
func (g gap) inline() string { return g.lines[len(g.lines)-1] }

// above returns the lines before the token's.
func (g gap) above() []string { return g.lines[:len(g.lines)-1] }

// breaks reports whether a comment ends a line here.
func (g gap) breaks() bool {
	return slices.ContainsFunc(g.above(), func(comments string) bool { return comments != "" })
}

// hasHint reports whether a comment here may be a hint, which belongs to the token before.
func (g gap) hasHint() bool {
	return slices.ContainsFunc(g.lines, func(comments string) bool { return strings.HasPrefix(comments, "/*+") })
}

// followedBy returns the gap that is left when the token between g and next is taken away.
func (g gap) followedBy(next gap) gap {
	middle := joined(g.inline(), next.lines[0])
	g.lines = g.above()
	if middle != "" || len(next.lines) == 1 {
		g.lines = append(g.lines, middle)
	}
	g.lines = append(g.lines, next.lines[1:]...)
	return g
}
