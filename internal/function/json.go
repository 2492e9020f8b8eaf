package function

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/beamcql/beamcql/internal/diag"
)

var jsonFunctions = []*Function{{
	Name: "json_value", Usage: "json_value(json, path)", Literals: literalAt(1, compileJSONPath),
	Doc: "The scalar at a path such as `$.a.b[0]` or `$['a b']`, as text. NULL if the JSON is invalid, " +
		"or the value is missing, null, an object or an array.",
	Examples: []Example{
		{`json_value('{"a": {"b": [1.50, "x"]}}', '$.a.b[0]')`, "1.50"},
		{`json_value('{"a b": "x"}', "$['a b']")`, "x"},
		{`json_value('{"a": {}}', '$.a')`, "NULL"},
	},
	Overloads: []Overload{withPattern(compileJSONPath, tString, jsonValue)},
}}

// jsonStep is an array's index, or if that is negative an object's key.
type jsonStep struct {
	key   string
	index int
}

var jsonStepSyntax = regexp.MustCompile(`^(?:\.([^.\["*\s]+)|\."([^"]*)"|\['([^']*)'\]|\["([^"]*)"\]|\[(\d{1,9})\])`)

func compileJSONPath(path string) ([]jsonStep, error) {
	rest, ok := strings.CutPrefix(strings.TrimPrefix(strings.TrimPrefix(path, "lax "), "strict "), "$")
	var steps []jsonStep
	for ok && rest != "" {
		match := jsonStepSyntax.FindStringSubmatch(rest)
		if ok = match != nil; ok {
			step := jsonStep{key: match[1] + match[2] + match[3] + match[4], index: -1}
			if index, err := strconv.Atoi(match[5]); err == nil {
				step.index = index
			}
			steps, rest = append(steps, step), rest[len(match[0]):]
		}
	}
	if !ok {
		return nil, fmt.Errorf("%q is not a JSON path: write $, then steps such as .name, ['name'] and [0]", diag.Shorten(path, 60))
	}
	return steps, nil
}

func jsonValue(path []jsonStep, document string) (string, error) {
	var value json.RawMessage
	err := json.Unmarshal([]byte(document), &value)
	for _, step := range path {
		if err != nil {
			break
		}
		if step.index < 0 {
			var object map[string]json.RawMessage
			err = json.Unmarshal(value, &object)
			value = object[step.key]
		} else {
			var array []json.RawMessage
			if err, value = json.Unmarshal(value, &array), nil; step.index < len(array) {
				value = array[step.index]
			}
		}
	}
	switch {
	case err != nil || len(value) == 0 || strings.IndexByte("{[n", value[0]) >= 0:
		return "", ErrNull
	case value[0] == '"':
		var s string
		err := json.Unmarshal(value, &s)
		return s, err
	}
	return string(value), nil
}
