package pretty

import (
	"strings"

	"github.com/rivo/uniseg"
)

// printer writes runs of tokens. A run is given as from, the position of its first token, and to, the position after
// its last.
//
// A run stays on one line if it fits and no token in it forces a break. Nothing else depends on where the author broke
// lines, so formatting twice gives the same text.
type printer struct {
	tokens  []token
	lineEnd string
	widths  []int // of the tokens before each position, on one line
	breaks  []int // how many of the tokens before each position break

	out            strings.Builder
	indent, column int // of the current line
	leader         int // the token that starts that line
}

func newPrinter(tokens []token, lineEnd string) *printer {
	p := &printer{tokens: tokens, lineEnd: lineEnd, widths: make([]int, len(tokens)+1), breaks: make([]int, len(tokens)+1)}
	for i, t := range tokens {
		p.widths[i+1], p.breaks[i+1] = p.widths[i]+uniseg.StringWidth(t.text)+count(t.spaced), p.breaks[i]+count(t.breaks)
	}
	return p
}

func count(b bool) int {
	if b {
		return 1
	}
	return 0
}

func (p *printer) script() string {
	end, indent := len(p.tokens)-1, 0
	for from, to := 0, 1; from < end; from, to = to, to+1 {
		for to < end && !p.tokens[to].first {
			to++
		}
		inner := indent
		if p.tokens[from].key == "END" {
			inner, indent = step, 0
		}
		p.newLine(from, inner, indent)
		p.run(from, to, indent+step)
		if p.tokens[from].key == "BEGIN" || p.tokens[to-1].key == "BEGIN" {
			indent = step
		}
	}
	p.newLine(end, 0, 0)
	return p.out.String()
}

// newLine starts a line for a token, after the comments above it. A blank line stays between statements and beside a comment.
func (p *printer) newLine(i, commentIndent, indent int) {
	t, blank := p.tokens[i], false
	start := func(indent int) {
		if p.out.Len() > 0 {
			p.out.WriteString(strings.Repeat(p.lineEnd, 1+count(blank)))
		}
		p.out.WriteString(strings.Repeat(" ", indent))
		blank = false
	}
	for n, comments := range t.gap.above() {
		switch {
		case comments == "":
			blank = n > 0 && (t.first || t.gap.breaks())
		case n == 0:
			p.out.WriteString(" " + comments)
		default:
			start(commentIndent)
			p.out.WriteString(comments)
		}
	}
	blank = blank && i < len(p.tokens)-1
	start(indent)
	p.indent, p.column, p.leader = indent, indent, i
}

// breakBefore starts a line for a token, if it can stand there.
func (p *printer) breakBefore(i, indent int) {
	if !p.tokens[i].sticky || p.tokens[i].gap.breaks() {
		p.newLine(i, indent, indent)
	}
}

// write adds a token to the line, or to a new one with the indentation hang if a comment ends this.
func (p *printer) write(i, hang int) {
	t := p.tokens[i]
	if p.leader != i && t.gap.breaks() {
		p.newLine(i, hang, hang)
	}
	p.column += p.width(i, i+1)
	if p.leader != i && t.spaced {
		p.out.WriteByte(' ')
	}
	p.out.WriteString(t.text)
}

func (p *printer) width(from, to int) int {
	return p.widths[to] - p.widths[from] - count(from == p.leader && p.tokens[from].spaced)
}

func (p *printer) fits(from, to int) bool { return p.column+p.width(from, to) <= width }

func (p *printer) unbroken(from, to int) bool { return p.breaks[to] == p.breaks[from+1] }

// after returns the position after a token or, if it opens a bracket or a CASE, after the matching end.
func (p *printer) after(i int) int { return max(i, p.tokens[i].closer) + 1 }

// cuts finds the best places to break a run, outside its brackets. It returns their kind, and the ends of the parts
// between them.
func (p *printer) cuts(from, to int) (lowest cut, ends []int) {
	for i := p.after(from); i < to; i = p.after(i) {
		switch c := p.tokens[i].cut; {
		case c == noCut:
		case c == lowest:
			ends = append(ends, i)
		case c < lowest || lowest == noCut:
			lowest, ends = c, append(ends[:0], i)
		}
	}
	return lowest, append(ends, to)
}

// run writes some tokens. hang is the indentation of the lines that continue an expression.
func (p *printer) run(from, to, hang int) {
	if p.fits(from, to) && p.unbroken(from, to) {
		for i := from; i < to; i++ {
			p.write(i, hang)
		}
		return
	}
	kind, ends := p.cuts(from, to)
	if p.tokens[from].key == "SELECT" && (kind == noCut || kind > commaCut) {
		kind, ends = commaCut, []int{to} // a list of one item
	}
	switch kind {
	case noCut, operatorCut:
		p.fill(from, ends, hang)
	case branchCut, clauseCut:
		p.clauses(from, ends)
	case commaCut:
		p.list(from, ends)
	default:
		p.run(from, ends[0], hang+step*count(kind == orCut))
		p.lines(ends[0], ends[1:], hang)
	}
}

// lines gives each part a line of its own.
func (p *printer) lines(from int, ends []int, indent int) {
	for _, end := range ends {
		p.breakBefore(from, indent)
		p.run(from, end, indent+step)
		from = end
	}
}

func (p *printer) clauses(from int, ends []int) {
	indent := p.indent
	p.run(from, ends[0], indent+step)
	extra := 0
	for n, start := range ends[:len(ends)-1] {
		if connectorClauses[p.tokens[start].key] {
			extra = step
		}
		p.lines(start, ends[n+1:n+2], indent+extra)
	}
}

// list puts the items of a clause under its keywords. Literals fill their lines.
func (p *printer) list(from int, ends []int) {
	indent := p.indent
	if key := p.tokens[from].key; queryClauses[key] || key == "WITH" {
		p.write(from, indent)
		from++
		if p.tokens[from].key == "BY" || p.tokens[from].key == "DISTINCT" {
			p.write(from, indent+step)
			from++
		}
		indent += step
		p.breakBefore(from, indent)
	}
	if p.allLiterals(from, ends[len(ends)-1]) {
		p.fill(from, ends, indent)
		return
	}
	p.run(from, ends[0], indent+step)
	p.lines(ends[0], ends[1:], indent)
}

func (p *printer) allLiterals(from, to int) bool {
	for _, t := range p.tokens[from:to] {
		if t.key != "," && t.key != "-" && t.key != "NULL" && !t.literal {
			return false
		}
	}
	return true
}

// fill writes parts one after another. It starts a new line only for a part that would fit there and does not fit on
// the current one.
func (p *printer) fill(from int, ends []int, hang int) {
	for n, end := range ends {
		if n > 0 && !p.fits(from, end) && (hang+p.width(from, end) <= width+1 || !p.fits(from, p.opener(from, end))) {
			p.breakBefore(from, hang)
		}
		for ; from < end; from = p.after(from) {
			if closer := p.tokens[from].closer; closer > 0 {
				p.bracket(from, closer, p.opener(closer+1, end), hang)
			} else {
				p.write(from, hang)
			}
		}
	}
}

// opener returns the position after the first opening bracket of a run, or else its end: a line can break no sooner.
func (p *printer) opener(from, to int) int {
	for i := from; i < to; i++ {
		if p.tokens[i].closer > 0 {
			return i + 1
		}
	}
	return to
}

// bracket writes a bracket or a CASE with its contents. The tokens up to rest must fit after it.
func (p *printer) bracket(opener, closer, rest, hang int) {
	const short = 12 // too little to be worth three lines
	p.write(opener, hang)
	indent, from := p.indent, opener+1
	if p.unbroken(opener, closer+1) && (p.fits(from, rest) || p.width(from, closer) <= short) {
		for i := from; i <= closer; i++ {
			p.write(i, hang)
		}
		return
	}
	switch {
	case p.tokens[opener].key == "CASE":
		_, ends := p.cuts(opener+1, closer)
		if p.tokens[from].key != "WHEN" {
			p.run(from, ends[0], indent+2*step)
			from, ends = ends[0], ends[1:]
		}
		p.lines(from, ends, indent+step)
	case from < closer:
		p.breakBefore(from, indent+step)
		p.run(from, closer, indent+step+step*count(p.tokens[from].cut == clauseCut))
	}
	p.newLine(closer, indent+step, indent)
	p.write(closer, hang)
}
