package infer

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"
)

// maxDepth bounds the recursion over a JSON value.
const maxDepth = 1000

// shape is all the JSON values that have stood in one place. A value that the end of the sample cuts is not counted.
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

// readJSON returns the shape of the outermost values of a text.
func readJSON(r io.Reader) (*shape, error) {
	in, top := json.NewDecoder(r), &shape{}
	in.UseNumber()
	for {
		token, err := in.Token()
		if errors.Is(err, io.EOF) {
			return top, nil
		} else if err == nil {
			err = top.add(in, token, 0)
		}
		switch {
		case errors.Is(err, errCut):
			return top, nil
		case errors.Is(err, io.EOF):
			return nil, errors.New("the JSON ends within a value")
		case err != nil:
			return nil, fmt.Errorf("near byte %d of the JSON: %w", in.InputOffset(), err)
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
		} else if token == '[' {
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
		} else if token == json.Delim(']') {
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
	s.strings, s.numbers = append(s.strings, other.strings...), append(s.numbers, other.numbers...)
	s.booleans, s.arrays, s.objects = s.booleans+other.booleans, s.arrays+other.arrays, s.objects+other.objects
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
