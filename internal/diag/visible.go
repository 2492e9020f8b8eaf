package diag

import (
	"strings"
	"unicode"
)

// Visible returns text with a picture, such as ␛, for each control character, so that it stays on one line and cannot
// drive a terminal.
func Visible(text string) string { return strings.Map(visible, text) }

// VisibleLines is Visible for text that may have lines and tabs of its own.
func VisibleLines(text string) string {
	return strings.Map(func(c rune) rune {
		if c == '\n' || c == '\t' {
			return c
		}
		return visible(c)
	}, strings.ReplaceAll(text, "\r\n", "\n"))
}

func visible(c rune) rune {
	const controlPictures = '␀'
	switch {
	case c < ' ':
		return controlPictures + c
	case unicode.IsControl(c):
		return unicode.ReplacementChar
	}
	return c
}
