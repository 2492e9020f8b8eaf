package jsonpath

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/beamcql/beamcql/internal/data/jsonscan"
	"github.com/beamcql/beamcql/internal/diag"
)

// Path is a compiled path. It is immutable.
type Path struct {
	steps    []step
	function string // such as "length", applied to what the steps find; or ""
}

// step selects members of a value. At most one of its selectors is set, and with none it selects every member.
type step struct {
	descends bool // it applies to the value and to everything within it, as after ..
	keys     []string
	indexes  []int // from the end if negative
	slice    *[2]int
	filter   condition
}

// isDefinite reports whether a step selects at most one value. Several keys select one object that has them.
func (s *step) isDefinite() bool { return !s.descends && (s.keys != nil || len(s.indexes) == 1) }

// maxNesting bounds the filters and parentheses of a path.
const maxNesting = 50

// Compile reads a path in the notation of JSONPath, after an optional lax or strict. If functions is set, it may end
// in .length(), .size(), .min(), .max(), .sum() or .avg(); if not, those are keys.
func Compile(text string, functions bool) (*Path, error) {
	p := parser{rest: mode.ReplaceAllString(text, ""), functions: functions}
	if !p.skip("$") {
		p.rest = "." + p.rest
		p.failed = !functions
	}
	path := p.path(plainKey)
	if p.failed || p.rest != "" {
		return nil, fmt.Errorf("%q is not a JSON path: write $, then steps such as .name, ['name'], [0] and [*]",
			diag.Shorten(text, 60))
	}
	return path, nil
}

var (
	mode         = regexp.MustCompile(`^(?i)\s*(lax|strict)\s+`)
	plainKey     = regexp.MustCompile(`^[^.\["*\s]+`)
	keyInFilter  = regexp.MustCompile(`^[^.\[\]"*\s()=!<>&|]+`)
	functionCall = regexp.MustCompile(`^\.(length|size|min|max|sum|avg)\(\)`)
	quoted       = regexp.MustCompile(`^(?:'([^']*)'|"([^"]*)")`)
	integer      = regexp.MustCompile(`^-?\d{1,9}`)
	slice        = regexp.MustCompile(`^(-?\d{1,9})?\s*:\s*(-?\d{1,9})?`)
	constant     = regexp.MustCompile(`^(?:-?\d+(?:\.\d+)?(?:[eE][-+]?\d+)?|true|false|null)`)
	comparator   = regexp.MustCompile(`^(?:==|!=|<=|>=|<|>|in\b|nin\b)`)
)

// parser reads a path. A failure sticks, so Compile checks once.
type parser struct {
	rest      string
	functions bool
	nesting   int
	failed    bool
}

func (p *parser) skip(prefix string) (found bool) {
	p.rest, found = strings.CutPrefix(p.rest, prefix)
	return found
}

// symbol is skip after any spaces.
func (p *parser) symbol(prefix string) bool {
	p.rest = strings.TrimLeft(p.rest, " ")
	return p.skip(prefix)
}

func (p *parser) want(symbol string) { p.failed = !p.symbol(symbol) || p.failed }

// match takes a pattern from the front and returns its groups, or nil.
func (p *parser) match(pattern *regexp.Regexp) []string {
	groups := pattern.FindStringSubmatch(p.rest)
	if groups != nil {
		p.skip(groups[0])
	}
	return groups
}

// path := {(. | ..) (key | * | brackets) | brackets} [. function ( )]
func (p *parser) path(key *regexp.Regexp) *Path {
	path := &Path{}
	for !p.failed {
		if p.functions && functionCall.MatchString(p.rest) {
			path.function = p.match(functionCall)[1]
			break
		}
		s := step{descends: p.skip("..")}
		dotted := s.descends || p.skip(".")
		switch {
		case p.skip("["):
			p.brackets(&s)
		case !dotted:
			return path
		case p.skip("*"):
		case strings.HasPrefix(p.rest, `"`) && quoted.MatchString(p.rest):
			s.keys = []string{p.match(quoted)[2]}
		default:
			s.keys = p.match(key)
			p.failed = s.keys == nil
		}
		path.steps = append(path.steps, s)
	}
	return path
}

// brackets := [ (* | ? condition | [n] : [n] | n {, n} | 'key' {, 'key'}) ]
func (p *parser) brackets(s *step) {
	defer p.want("]")
	switch {
	case p.symbol("*"):
		return
	case p.symbol("?"):
		s.filter = p.condition()
		return
	case slice.MatchString(p.rest):
		bounds := p.match(slice)
		s.slice = &[2]int{number(bounds[1], 0), number(bounds[2], math.MaxInt32)}
		return
	}
	for more := true; more; more = p.symbol(",") {
		p.symbol("")
		if key := p.match(quoted); key != nil {
			s.keys = append(s.keys, key[1]+key[2])
		} else if index := p.match(integer); index != nil {
			s.indexes = append(s.indexes, number(index[0], 0))
		} else {
			p.failed = true
		}
	}
	p.failed = p.failed || s.keys != nil && s.indexes != nil
}

// number reads digits that a pattern has matched, or returns a default if there are none.
func number(digits string, otherwise int) int {
	n, err := strconv.Atoi(digits)
	if err != nil {
		return otherwise
	}
	return n
}

// condition := all {|| all}, where all := test {&& test}
func (p *parser) condition() condition {
	var alternatives [][]condition
	for more := true; more && !p.failed; more = p.symbol("||") {
		var tests []condition
		for more := true; more && !p.failed; more = p.symbol("&&") {
			tests = append(tests, p.test())
		}
		alternatives = append(alternatives, tests)
	}
	return func(current, root string) bool {
		fails := func(test condition) bool { return !test(current, root) }
		return slices.ContainsFunc(alternatives, func(tests []condition) bool { return !slices.ContainsFunc(tests, fails) })
	}
}

// test := ! test | ( condition ) | operand [comparator operand | (in | nin) [ operand {, operand} ]]
func (p *parser) test() condition {
	p.nesting++
	defer func() { p.nesting-- }()
	switch {
	case p.nesting > maxNesting:
		p.failed = true
		return nil
	case p.symbol("!"):
		negated := p.test()
		return func(current, root string) bool { return !negated(current, root) }
	case p.symbol("("):
		defer p.want(")")
		return p.condition()
	}
	left := p.operand()
	p.symbol("")
	operator := p.match(comparator)
	switch {
	case operator == nil:
		return func(current, root string) bool { return left(current, root) != "" }
	case strings.HasSuffix(operator[0], "in"):
		return p.membership(left, operator[0] == "in")
	}
	right := p.operand()
	return func(current, root string) bool { return holds(left(current, root), operator[0], right(current, root)) }
}

func (p *parser) membership(left operand, wanted bool) condition {
	var list []operand
	p.want("[")
	for more := true; more && !p.failed; more = p.symbol(",") {
		list = append(list, p.operand())
	}
	p.want("]")
	return func(current, root string) bool {
		value := left(current, root)
		return slices.ContainsFunc(list, func(item operand) bool { return holds(value, "==", item(current, root)) }) == wanted
	}
}

// operand := (@ | $) path | number | string | true | false | null
func (p *parser) operand() operand {
	if p.symbol("@") {
		path := p.path(keyInFilter)
		return func(current, root string) string { return path.from(current, root) }
	}
	if p.symbol("$") {
		path := p.path(keyInFilter)
		return func(_, root string) string { return path.from(root, root) }
	}
	var value string
	if text := p.match(quoted); text != nil {
		value = string(jsonscan.AppendString(nil, text[1]+text[2]))
	} else if word := p.match(constant); word != nil {
		value = word[0]
	} else {
		p.failed = true
	}
	return func(_, _ string) string { return value }
}
