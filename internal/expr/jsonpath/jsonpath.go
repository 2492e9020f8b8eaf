// Package jsonpath finds values in JSON text by paths such as $.items[*].sku, without building a tree.
//
// A value here is its well-formed text, with no space around it. The empty string stands for no value.
package jsonpath

import (
	"iter"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/beamcql/beamcql/internal/data/decimal"
	"github.com/beamcql/beamcql/internal/data/jsonscan"
	"github.com/beamcql/beamcql/internal/data/text"
)

// Valid returns the value that is the whole of a document, or "" if that is not JSON.
func Valid(document string) string {
	start := jsonscan.SkipSpace(document, 0)
	end, fault := jsonscan.SkipValue(document, start, 0)
	if fault != 0 || jsonscan.SkipSpace(document, end) < len(document) {
		return ""
	}
	return document[start:end]
}

// IsNested reports whether a value is an object or an array.
func IsNested(value string) bool { return value != "" && (value[0] == '{' || value[0] == '[') }

// Members yields the keys and values of an object, or the elements of an array. A scalar has none.
func Members(value string) iter.Seq2[string, string] {
	return func(yield func(key, value string) bool) {
		if !IsNested(value) {
			return
		}
		members := jsonscan.Members{Text: value}
		for {
			key, member, ok := members.Next()
			if !ok || !yield(Text(key), member) {
				return
			}
		}
	}
}

// Text returns what a string says, and any other value as it is written.
func Text(value string) string {
	switch {
	case value == "" || value[0] != '"':
		return value
	case strings.IndexByte(value, '\\') < 0:
		return value[1 : len(value)-1]
	}
	var own []byte
	return jsonscan.Unescape(value, &own)
}

// Find returns the value at the path. A path that can select several values gives an array of them.
func (p *Path) Find(document string) string {
	root := Valid(document)
	return p.from(root, root)
}

func (p *Path) from(value, root string) string {
	steps := p.steps
	for ; len(steps) > 0 && steps[0].isDefinite(); steps = steps[1:] {
		value = steps[0].one(value)
	}
	if len(steps) > 0 && value != "" {
		value = findAll(steps, value, root)
	}
	if p.function != "" && IsNested(value) {
		return apply(p.function, value)
	}
	if p.function != "" {
		return ""
	}
	return value
}

// maxFound bounds the bytes that one step selects, since each .. can multiply them.
const maxFound = 64 << 20

func findAll(steps []step, value, root string) string {
	values := []string{value}
	for i := range steps {
		var found []string
		size := 0
		for _, value := range values {
			before := len(found)
			found = steps[i].appendAll(found, value, root)
			for _, added := range found[before:] {
				size += len(added)
			}
			if size > maxFound {
				return ""
			}
		}
		values = found
	}
	return "[" + strings.Join(values, ",") + "]"
}

// one applies a definite step. Of the members with one key, the last counts.
func (s *step) one(value string) (found string) {
	switch {
	case value == "":
	case len(s.keys) > 1 && value[0] == '{':
		var members []string
		for _, key := range s.keys {
			if member := memberOf(value, key); member != "" {
				members = append(members, string(jsonscan.AppendString(nil, key))+":"+member)
			}
		}
		return "{" + strings.Join(members, ",") + "}"
	case s.keys != nil && value[0] == '{':
		return memberOf(value, s.keys[0])
	case s.indexes != nil && value[0] == '[':
		return elementOf(value, s.indexes[0])
	}
	return ""
}

func memberOf(object, key string) (found string) {
	for name, member := range Members(object) {
		if name == key {
			found = member
		}
	}
	return found
}

func elementOf(array string, index int) string {
	if index < 0 {
		index += count(array)
	}
	for _, element := range Members(array) {
		if index == 0 {
			return element
		}
		index--
	}
	return ""
}

func count(value string) (n int) {
	for range Members(value) {
		n++
	}
	return n
}

// appendAll appends the values that a step selects.
func (s *step) appendAll(found []string, value, root string) []string {
	add := func(selected string) {
		if selected != "" {
			found = append(found, selected)
		}
	}
	switch isArray := value[0] == '['; {
	case s.keys != nil:
		add(s.one(value))
	case s.filter != nil && value[0] == '{' && !s.descends:
		if s.filter(value, root) {
			add(value)
		}
	case s.indexes != nil && isArray:
		for _, index := range s.indexes {
			add(elementOf(value, index))
		}
	case isArray || s.indexes == nil && s.slice == nil:
		found = s.appendMembers(found, value, root)
	}
	if s.descends {
		for _, member := range Members(value) {
			found = s.appendAll(found, member, root)
		}
	}
	return found
}

// appendMembers appends the members that are within a step's slice, and pass its filter.
func (s *step) appendMembers(found []string, value, root string) []string {
	bounds := [2]int{0, math.MaxInt}
	if s.slice != nil {
		bounds = *s.slice
	}
	for i, bound := range bounds {
		if bound < 0 {
			bounds[i] += count(value)
		}
	}
	position := 0
	for _, member := range Members(value) {
		if bounds[0] <= position && position < bounds[1] && (s.filter == nil || s.filter(member, root)) {
			found = append(found, member)
		}
		position++
	}
	return found
}

// apply returns a function of the members of an array or object.
func apply(function, value string) string {
	if function == "length" || function == "size" {
		return strconv.Itoa(count(value))
	}
	var numbers []float64
	var result float64
	for _, member := range Members(value) {
		if f, ok := text.ParseFloat(member, 64); ok {
			numbers = append(numbers, f)
			result += f
		}
	}
	switch {
	case len(numbers) == 0 || math.IsInf(result, 0):
		return ""
	case function == "min":
		result = slices.Min(numbers)
	case function == "max":
		result = slices.Max(numbers)
	case function == "avg":
		result /= float64(len(numbers))
	}
	return string(text.AppendJavaFloat(nil, result, 64))
}

// The parts of a filter. current is the value that @ stands for, and root the one for $.
type (
	condition func(current, root string) bool
	operand   func(current, root string) string
)

// holds compares two values: numbers by size, and strings by their text. Others are only equal or not.
func holds(a, operator, b string) bool {
	x, xIsNumber := decimal.Parse(a)
	y, yIsNumber := decimal.Parse(b)
	var order int
	switch {
	case xIsNumber && yIsNumber:
		order = x.Cmp(y)
	case strings.HasPrefix(a, `"`) && strings.HasPrefix(b, `"`):
		order = strings.Compare(Text(a), Text(b))
	case operator == "==":
		return a == b && a != ""
	default:
		return operator == "!=" && a != b
	}
	switch operator {
	case "==":
		return order == 0
	case "!=":
		return order != 0
	}
	return order == 0 && len(operator) == 2 || order < 0 && operator[0] == '<' || order > 0 && operator[0] == '>'
}
