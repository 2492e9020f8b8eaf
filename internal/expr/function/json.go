package function

import (
	"bytes"
	"encoding/json"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/beamcql/beamcql/internal/data/chrono"
	"github.com/beamcql/beamcql/internal/data/types"
	"github.com/beamcql/beamcql/internal/diag"
)

var jsonFunctions = []*Function{{
	Name: "json_value", Usage: "json_value(json, path)", Literals: literalAt(1, compileJSONPath),
	Doc: "The scalar at a path such as `$.a.b[0]` or `$['a b']`, as text. NULL if the JSON is invalid, " +
		"or the value is missing, null, an object or an array. `RETURNING type` after the path converts it, as CAST does.",
	Examples: []Example{
		{`json_value('{"a": {"b": [1.50, "x"]}}', '$.a.b[0]')`, "1.50"},
		{`json_value('{"a b": "x"}', "$['a b']")`, "x"},
		{`json_value('{"a": {}}', '$.a')`, "NULL"},
	},
	Overloads: []Overload{withPattern(compileJSONPath, tString, jsonValue)},
}, {
	Name: "json_query", Usage: "json_query(json, path)", Literals: literalAt(1, compileJSONPath),
	Doc:      "The object or array at a path, as JSON without spaces. NULL if there is none.",
	Examples: []Example{{`json_query('{"a": {"b": [1, 2]}}', '$.a')`, `{"b":[1,2]}`}, {`json_query('{"a": 1}', '$.a')`, "NULL"}},
	Overloads: []Overload{withPattern(compileJSONPath, tString, func(path []jsonStep, document string) (string, error) {
		var compact bytes.Buffer
		value := jsonAt(path, document)
		if len(value) == 0 || value[0] != '{' && value[0] != '[' {
			return "", ErrNull
		}
		err := json.Compact(&compact, value)
		return compact.String(), err
	})},
}, {
	Name: "json_exists", Usage: "json_exists(json, path)", Literals: literalAt(1, compileJSONPath),
	Doc:      "Whether there is a value other than null at a path.",
	Examples: []Example{{`json_exists('{"a": [1]}', '$.a[0]')`, "true"}, {`json_exists('{"a": 1}', '$.b')`, "false"}},
	Overloads: []Overload{withPattern(compileJSONPath, tBool, func(path []jsonStep, document string) (int64, error) {
		value := jsonAt(path, document)
		return truth(len(value) > 0 && value[0] != 'n'), nil
	})},
}, {
	Name: "json_string", Usage: "json_string(x)", Doc: "A number, a BOOLEAN or the text of any other scalar, as JSON.",
	Examples:  []Example{{`json_string('a"b')`, `"a\"b"`}, {"json_string(1.50BD)", "1.50"}},
	Overloads: append(each(Scalars[:len(Scalars)-1], toJSON), named("float_json_string", toJSON(tFloat.typ()))),
}, {
	Name: "json_object", Usage: "JSON_OBJECT([KEY] 'key' VALUE x, ...)",
	Doc:      "A JSON object, in the order of its keys. A value is a scalar, or a call of JSON_OBJECT or JSON_ARRAY.",
	Examples: []Example{{"JSON_OBJECT('b' VALUE JSON_ARRAY(1), KEY 'a' VALUE NULL)", `{"a":null,"b":[1]}`}},
}, {
	Name: "json_array", Usage: "JSON_ARRAY(x, ...)", Doc: "A JSON array of the values that are not NULL.",
	Examples: []Example{{"JSON_ARRAY(1, NULL, 'a', TRUE)", `[1,"a",true]`}, {"JSON_ARRAY()", "[]"}},
}}

// JSONString returns text as a string of JSON.
func JSONString(text string) string {
	var quoted strings.Builder
	encoder := json.NewEncoder(&quoted)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(text) // a string always can be
	return strings.TrimSuffix(quoted.String(), "\n")
}

func toJSON(from types.Type) Overload {
	if from.Kind.IsNumeric() || from.Kind == types.Boolean {
		return toText(from)
	}
	quoted := total(tString, tString, JSONString)
	if from.Kind == types.String {
		return quoted
	}
	o := toText(from)
	o.NewKernel = func(zone *chrono.Zone) Kernel {
		text, quote := toText(from).NewKernel(zone), quoted.NewKernel(zone)
		return func(n int, args []Result) Result { return quote(n, []Result{text(n, args)}) }
	}
	return o
}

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

// jsonAt returns the value at a path, or nothing.
func jsonAt(path []jsonStep, document string) json.RawMessage {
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
			err = json.Unmarshal(value, &array)
			value = nil
			if step.index < len(array) {
				value = array[step.index]
			}
		}
	}
	if err != nil {
		return nil
	}
	return value
}

func jsonValue(path []jsonStep, document string) (string, error) {
	switch value := jsonAt(path, document); {
	case len(value) == 0 || strings.IndexByte("{[n", value[0]) >= 0:
		return "", ErrNull
	case value[0] == '"':
		var s string
		err := json.Unmarshal(value, &s)
		return s, err
	default:
		return string(value), nil
	}
}
