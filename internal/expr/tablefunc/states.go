package tablefunc

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/beamcql/beamcql/internal/data/block"
	"github.com/beamcql/beamcql/internal/extension"
)

// states holds the State of each key of an operator, unless it is zero.
type states[State any] struct {
	guard
	codec extension.StateCodec[State]
	byKey map[string]*keyed[State]
	spare *keyed[State] // zero, and not in byKey
}

type keyed[State any] struct {
	state State
	// lost is why the State could not be saved or restored. Every later row of the key is then bad, since its results
	// would be wrong.
	lost error
}

func newStates[State any](g guard, codec extension.StateCodec[State]) *states[State] {
	return &states[State]{guard: g, codec: codec, byKey: map[string]*keyed[State]{}, spare: &keyed[State]{}}
}

// find returns a key's State. The caller stores it again with keep.
func (s *states[State]) find(key []byte) *keyed[State] {
	if held := s.byKey[string(key)]; held != nil {
		return held
	}
	return s.spare
}

func (s *states[State]) keep(key []byte, held *keyed[State]) {
	switch zero := reflect.ValueOf(&held.state).Elem().IsZero(); {
	case zero && held != s.spare:
		delete(s.byKey, string(key))
	case !zero && held == s.spare:
		s.byKey[string(key)], s.spare = held, &keyed[State]{}
	}
}

// Save returns a row for each key: the key, its State, and the reason if the State is lost.
func (s *states[State]) Save() *block.Block {
	keys := slices.Sorted(maps.Keys(s.byKey))
	encoded, reasons := make([]string, len(keys)), make([]string, len(keys))
	for i, key := range keys {
		held := s.byKey[key]
		if held.lost == nil {
			held.lost = s.try("save", func() error {
				data, err := s.codec.Encode(&held.state)
				encoded[i] = string(data)
				return err
			})
		}
		if held.lost != nil {
			reasons[i] = held.lost.Error()
		}
	}
	saved := &block.Block{Columns: []*block.Vector{block.Of(keys...), block.Of(encoded...), block.Of(reasons...)}}
	saved.Resize(len(keys))
	return saved
}

func (s *states[State]) Restore(saved *block.Block) {
	for row := range saved.Len() {
		held := &keyed[State]{}
		if reason := saved.Columns[2].Strings[row]; reason != "" {
			held.lost = errors.New(strings.Clone(reason))
		} else {
			held.lost = s.try("restore", func() error { return s.codec.Decode([]byte(saved.Columns[1].Strings[row]), &held.state) })
		}
		s.byKey[strings.Clone(saved.Columns[0].Strings[row])] = held
	}
}

func (s *states[State]) try(verb string, code func() error) error {
	return s.run(func() error {
		if err := code(); err != nil {
			return fmt.Errorf("cannot %s its state: %w", verb, err)
		}
		return nil
	})
}
