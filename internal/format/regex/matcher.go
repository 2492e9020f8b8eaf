package regex

import (
	"regexp"
	resyntax "regexp/syntax"
	"unicode/utf8"
)

// matcher finds what package regexp finds, and many times faster for the usual patterns of logs.
//
// It follows a single path through the pattern, from the text's first byte. At each choice it takes the preferred
// branch, unless the next byte rules that out. If this path matches, it is the one that regexp would choose. If it does
// not, regexp decides.
type matcher struct {
	re      *regexp.Regexp
	program *resyntax.Prog // nil if the pattern is left to regexp
	choices []*choice      // by instruction
	bounds  []int
}

type choice struct {
	starts [256]bool // the bytes that do not rule out the preferred branch
	atEnd  bool      // whether the end of the text does not rule it out either
	run    [256]bool // the bytes on which that branch comes straight back to the choice
}

func newMatcher(re *regexp.Regexp) *matcher {
	const mostInstructions = 2000 // building the tables takes time in the square of this
	m := &matcher{re: re, bounds: make([]int, 2*(re.NumSubexp()+1))}
	tree, err := resyntax.Parse(re.String(), resyntax.Perl)
	if err != nil {
		return m
	}
	program, err := resyntax.Compile(tree.Simplify())
	if err != nil || len(program.Inst) > mostInstructions {
		return m
	}
	m.choices = make([]*choice, len(program.Inst))
	for pc, inst := range program.Inst {
		if inst.Op != resyntax.InstAlt {
			continue
		}
		c, reached := &choice{}, make([]bool, len(program.Inst))
		c.add(program, inst.Out, reached)
		again := make([]bool, len(program.Inst))
		new(choice).add(program, inst.Arg, again)
		if reached[pc] || again[pc] {
			return m // a loop that may take no text, for which regexp has rules of its own
		}
		if first := &program.Inst[inst.Out]; takesRune(first.Op) && int(first.Out) == pc {
			copy(c.run[:utf8.RuneSelf], c.starts[:])
		}
		m.choices[pc] = c
	}
	m.program = program
	return m
}

func takesRune(op resyntax.InstOp) bool {
	return op == resyntax.InstRune || op == resyntax.InstRune1 || op == resyntax.InstRuneAny ||
		op == resyntax.InstRuneAnyNotNL
}

// add records the bytes that may come next at an instruction. It may record too many, which only costs time.
func (c *choice) add(program *resyntax.Prog, pc uint32, reached []bool) {
	if reached[pc] {
		return
	}
	reached[pc] = true
	switch inst := &program.Inst[pc]; {
	case inst.Op == resyntax.InstMatch, takesRune(inst.Op):
		ends := inst.Op == resyntax.InstMatch
		c.atEnd = c.atEnd || ends
		for b := range c.starts {
			c.starts[b] = c.starts[b] || ends || b >= utf8.RuneSelf || inst.MatchRune(rune(b))
		}
	case inst.Op == resyntax.InstAlt:
		c.add(program, inst.Out, reached)
		c.add(program, inst.Arg, reached)
	case inst.Op != resyntax.InstFail:
		c.add(program, inst.Out, reached)
	}
}

// match returns the bounds of the groups, as FindStringSubmatchIndex does. They last until the next call.
func (m *matcher) match(s string) []int {
	if m.program != nil && m.follow(s) {
		return m.bounds
	}
	return m.re.FindStringSubmatchIndex(s)
}

func (m *matcher) follow(s string) bool {
	for i := range m.bounds {
		m.bounds[i] = -1
	}
	for pc, i := uint32(m.program.Start), 0; ; {
		inst := &m.program.Inst[pc]
		switch next := inst.Out; inst.Op {
		case resyntax.InstAlt:
			c := m.choices[pc]
			for i < len(s) && c.run[s[i]] {
				i++
			}
			pc = inst.Arg
			if i < len(s) && c.starts[s[i]] || i == len(s) && c.atEnd {
				pc = next
			}
			continue
		case resyntax.InstMatch:
			m.bounds[0], m.bounds[1] = 0, i
			return true
		case resyntax.InstCapture:
			m.bounds[inst.Arg] = i
		case resyntax.InstEmptyWidth:
			if !holdsAt(inst, s, i) {
				return false
			}
		case resyntax.InstNop:
		default:
			r, size := utf8.DecodeRuneInString(s[i:])
			if size == 0 || !takesRune(inst.Op) || !inst.MatchRune(r) {
				return false
			}
			i += size
		}
		pc = inst.Out
	}
}

// holdsAt checks an anchor such as ^ or \b. Anchors only test for ASCII, so one byte can stand for the rune on each
// side.
func holdsAt(anchor *resyntax.Inst, s string, i int) bool {
	before, after := rune(-1), rune(-1)
	if i > 0 {
		before = rune(s[i-1])
	}
	if i < len(s) {
		after = rune(s[i])
	}
	return resyntax.EmptyOp(anchor.Arg)&^resyntax.EmptyOpContext(before, after) == 0
}
