package infer

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
)

// maxDepth bounds the recursion over a JSON value.
const maxDepth = 1000

// shape sums up the JSON values that have stood at one path. A value that the end of the sample cuts is not counted.
type shape struct {
	strings, numbers          values
	booleans, arrays, objects int

	elem   *shape // of the arrays; set as soon as one starts
	keys   []string
	fields map[string]*shape // of the objects; likewise
}

// count returns the number of values that are not null.
func (s *shape) count() int {
	return len(s.strings) + len(s.numbers) + s.booleans + s.arrays + s.objects
}

var stringOrNonFinite = regexp.MustCompile(`"(?:[^"\\\n]|\\.)*"|NaN|-?Infinity`)

// readJSON returns the shape of a sample's outermost values. It passes over NaN and Infinity, and over bad lines among
// records of one line each. At any other fault it returns the shape so far, and an error.
func readJSON(s sample) (*shape, error) {
	top, err := readValues(s)
	if err == nil || !bytes.ContainsRune(s.data, '{') {
		return top, err
	}
	s.data = stringOrNonFinite.ReplaceAllFunc(s.data, func(found []byte) []byte {
		if found[0] == '"' {
			return found
		}
		return []byte("null")
	})
	if top, err = readValues(s); err == nil {
		return top, nil
	}
	var objects []byte
	lead := 0 // of the good lines over the bad
	for line := range bytes.Lines(s.data) {
		line = bytes.TrimSpace(line)
		if bytes.HasPrefix(line, []byte("{")) && json.Valid(line) {
			objects, lead = append(objects, line...), lead+1
		} else if len(line) > 0 {
			lead--
		}
	}
	if objects == nil || lead < 0 {
		return top, err
	}
	return readValues(sample{data: objects, whole: true})
}

func readValues(s sample) (*shape, error) {
	in, top := json.NewDecoder(s.open()), &shape{}
	in.UseNumber()
	for {
		token, err := in.Token()
		if errors.Is(err, io.EOF) {
			return top, nil
		}
		if err == nil {
			err = top.add(in, token, 0)
		}
		switch {
		case errors.Is(err, errCut):
			return top, nil
		case errors.Is(err, io.EOF):
			return top, errors.New("the JSON ends within a value")
		case err != nil:
			return top, fmt.Errorf("near line %d of the JSON: %w",
				1+bytes.Count(s.data[:in.InputOffset()], []byte("\n")), err)
		}
	}
}

// add reads the value that starts with a token.
func (s *shape) add(in *json.Decoder, token json.Token, depth int) error {
	switch token := token.(type) {
	case string:
		s.strings = append(s.strings, token)
	case json.Number:
		s.numbers = append(s.numbers, string(token))
	case bool:
		s.booleans++
	case json.Delim:
		if depth == maxDepth {
			return errors.New("values are nested more than " + strconv.Itoa(maxDepth) + " deep")
		}
		if token == '[' {
			return s.addArray(in, depth+1)
		}
		return s.addObject(in, depth+1)
	}
	return nil
}

func (s *shape) addArray(in *json.Decoder, depth int) error {
	if s.elem == nil {
		s.elem = &shape{}
	}
	for {
		token, err := in.Token()
		if err != nil {
			return err
		}
		if token == json.Delim(']') {
			s.arrays++
			return nil
		}
		if err := s.elem.add(in, token, depth); err != nil {
			return err
		}
	}
}

func (s *shape) addObject(in *json.Decoder, depth int) error {
	if s.fields == nil {
		s.fields = map[string]*shape{}
	}
	for {
		token, err := in.Token()
		if err != nil {
			return err
		}
		key, ok := token.(string)
		if !ok {
			s.objects++
			return nil
		}
		if token, err = in.Token(); err != nil {
			return err
		}
		if s.fields[key] == nil {
			s.keys, s.fields[key] = append(s.keys, key), &shape{}
		}
		if err := s.fields[key].add(in, token, depth); err != nil {
			return err
		}
	}
}

// merge takes in the values of another shape.
func (s *shape) merge(other *shape) {
	s.strings = append(s.strings, other.strings...)
	s.numbers = append(s.numbers, other.numbers...)
	s.booleans += other.booleans
	s.arrays += other.arrays
	s.objects += other.objects
	if other.elem != nil {
		if s.elem == nil {
			s.elem = &shape{}
		}
		s.elem.merge(other.elem)
	}
	if other.fields != nil && s.fields == nil {
		s.fields = map[string]*shape{}
	}
	for _, key := range other.keys {
		if s.fields[key] == nil {
			s.keys, s.fields[key] = append(s.keys, key), &shape{}
		}
		s.fields[key].merge(other.fields[key])
	}
}

// texts appends the strings of every place, at any depth.
func (s *shape) texts(columns []values) []values {
	if s.elem != nil {
		columns = s.elem.texts(columns)
	}
	for _, key := range s.keys {
		columns = s.fields[key].texts(columns)
	}
	return append(columns, s.strings)
}
