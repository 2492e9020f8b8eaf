package elementio

import (
	"crypto/rand"
	"fmt"
	"reflect"
	"sync"

	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/runtime"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/runtime/graphx"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/util/reflectx"

	"github.com/beamcql/beamcql/internal/data/gotype"
)

// goType identifies a Go type in a form that can be sent to a worker. A worker in another process can resolve a named
// type only if that is registered with Beam.
type goType struct {
	Name    string
	Token   string // finds the type in this process
	Encoded string // empty if another process could not find it
}

var tokens, typesByToken sync.Map

func nameType(t reflect.Type) goType {
	token, _ := tokens.LoadOrStore(t, rand.Text())
	typesByToken.Store(token, t)
	named := goType{Name: t.String(), Token: fmt.Sprint(token)}
	key, hasName := runtime.TypeKey(reflectx.SkipPtr(t))
	if _, registered := runtime.LookupType(key); registered || !hasName {
		named.Encoded, _ = graphx.EncodeType(t) // if this fails, record reports it on the worker that needs the type
	}
	return named
}

func (g goType) record() (*gotype.Record, error) {
	local, _ := typesByToken.Load(g.Token)
	t, ok := local.(reflect.Type)
	if !ok {
		var err error
		t, err = graphx.DecodeType(g.Encoded)
		if g.Encoded == "" || err != nil {
			return nil, fmt.Errorf("this worker does not know the type %s; call beam.RegisterType(reflect.TypeFor[%[1]s]()) in an init function", g.Name)
		}
	}
	return gotype.RecordOf(t)
}
