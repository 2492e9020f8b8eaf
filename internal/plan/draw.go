package plan

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
)

// pictureWidth is where a picture's lines are broken, in characters.
const pictureWidth = 64

// lines returns the text of an operator's box.
func (d description) lines() []string {
	lines := wrap(d.title)
	for i, e := range d.edges {
		if e.reason != "" && !slices.ContainsFunc(d.edges[:i], func(other edge) bool { return other.reason == e.reason }) {
			lines = append(lines, wrap("on one shard: "+e.reason)...)
		}
	}
	for _, f := range d.facts {
		lines = append(lines, wrap(f.label+": "+f.text)...)
	}
	return lines
}

func (e edge) lines() (lines []string) {
	if e.side != "" {
		lines = []string{e.side}
	}
	for _, note := range e.notes {
		lines = append(lines, wrap(note)...)
	}
	return lines
}

// wrap breaks text after a space where it can, and spells out the characters that have no glyph.
func wrap(text string) (lines []string) {
	var rest []rune
	for _, c := range text {
		if unicode.IsPrint(c) {
			rest = append(rest, c)
		} else {
			rest = append(rest, []rune(strings.Trim(fmt.Sprintf("%+q", c), "'"))...)
		}
	}
	for len(rest) > pictureWidth {
		cut := pictureWidth
		for i, c := range slices.Backward(rest[:pictureWidth]) {
			if c == ' ' && i >= pictureWidth/2 {
				cut = i + 1
				break
			}
		}
		lines, rest = append(lines, string(rest[:cut])), rest[cut:]
	}
	return append(lines, string(rest))
}

// DOT draws plans as one Graphviz graph, with a cluster for each.
func DOT(plans []*Plan) string {
	var text strings.Builder
	text.WriteString("digraph {\n  fontname=monospace\n  node [shape=box, fontname=monospace, fontsize=10]\n  edge [fontname=monospace, fontsize=10]\n")
	for n, p := range plans {
		fmt.Fprintf(&text, "  subgraph cluster_a%d {\n    label=%s\n", n, dotLabel(wrap("application "+p.Name)))
		for id, d := range p.describe() {
			fmt.Fprintf(&text, "    a%d_%d [label=%s]\n", n, id, dotLabel(d.lines()))
			for _, e := range d.edges {
				fmt.Fprintf(&text, "    a%d_%d -> a%[1]d_%[3]d", n, e.from, id)
				if lines := e.lines(); lines != nil {
					fmt.Fprintf(&text, " [label=%s]", dotLabel(lines))
				}
				text.WriteByte('\n')
			}
		}
		text.WriteString("  }\n")
	}
	return text.String() + "}\n"
}

// Graphviz reads entities such as &lt; in any label.
var dotEscaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "&", "&amp;")

// dotLabel joins a string for each line, since Graphviz bounds the length of one string.
func dotLabel(lines []string) string {
	quoted := make([]string, len(lines))
	for i, line := range lines {
		quoted[i] = `"` + dotEscaper.Replace(line) + `\l"`
	}
	return strings.Join(quoted, " + ")
}

// Mermaid draws plans as one Mermaid flowchart, with a subgraph for each.
func Mermaid(plans []*Plan) string {
	var text strings.Builder
	text.WriteString("---\nconfig: {flowchart: {wrappingWidth: 640}}\n---\nflowchart TB\n") // room for pictureWidth
	for n, p := range plans {
		fmt.Fprintf(&text, "  subgraph a%d [%s]\n    direction TB\n", n, mermaidLabel(wrap("application "+p.Name)))
		for id, d := range p.describe() {
			fmt.Fprintf(&text, "    a%d_%d[%s]\n", n, id, mermaidLabel(d.lines()))
			for _, e := range d.edges {
				label := ""
				if lines := e.lines(); lines != nil {
					label = "|" + mermaidLabel(lines) + "|"
				}
				fmt.Fprintf(&text, "    a%d_%d -->%s a%[1]d_%[4]d\n", n, e.from, label, id)
			}
		}
		text.WriteString("  end\n")
	}
	return text.String()
}

// mermaidLabel writes as numbered entities all the ASCII that Mermaid, or the Markdown, HTML and KaTeX in its labels,
// could read as markup. Some of Mermaid's rules look at the whole source, without regard for quotes.
func mermaidLabel(lines []string) string {
	var label strings.Builder
	for n, line := range lines {
		if n > 0 {
			label.WriteString("<br>")
		}
		for i, c := range line {
			if before, after := line[:i], line[i+len(string(c)):]; isMermaidText(before, c, after) {
				label.WriteRune(c)
			} else {
				fmt.Fprintf(&label, "#%d;", c)
			}
		}
	}
	return `"` + label.String() + `"`
}

func isMermaidText(before string, c rune, after string) bool {
	switch c {
	case '_': // inside a word, it is no emphasis
		return before != "" && after != "" && isAlphanumeric(rune(before[len(before)-1])) && isAlphanumeric(rune(after[0]))
	case ':': // fa:fa-user is an icon, and Mermaid takes "style x:#1;" for a colour
		return strings.HasPrefix(after, " ") || after != "" && strings.Trim(after, "0123456789)") == ""
	case ' ':
		return !strings.HasSuffix(before, "direction") // that and TB make a statement, anywhere in a line
	}
	return isAlphanumeric(c) || strings.ContainsRune("(),.=+-/'?!", c) || c > unicode.MaxASCII
}

func isAlphanumeric(c rune) bool {
	return c <= unicode.MaxASCII && (unicode.IsLetter(c) || unicode.IsDigit(c))
}
