package tcpio

import (
	"fmt"
	"reflect"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/register"

	"github.com/beamcql/beamcql/internal/connector"
	"github.com/beamcql/beamcql/internal/connector/tcp"
	"github.com/beamcql/beamcql/sdk/internal/receiving"
)

func init() {
	beam.RegisterType(reflect.TypeFor[row]())
	register.Function1x1(recordOf)
}

// Read returns what a server sends as a PCollection of []byte that never ends. Each record has the time of its arrival as its
// timestamp, and the watermark is the clock. Blank lines are left out.
//
// It connects again whenever the connection ends. What the server sends meanwhile, or to a job that dies, is lost.
func Read(s beam.Scope, config Config) (beam.PCollection, error) {
	settings, err := config.settings()
	if err != nil {
		return beam.PCollection{}, fmt.Errorf("tcpio.Read: %w", err)
	}
	s = s.Scope("tcpio.Read")
	rows, err := receiving.Apply[row](s, "tcpio.Read", connector.Source{
		Name: tcp.Input.Name, Config: &tcp.Source{Settings: settings}, Envelope: connector.Envelope{Value: "value"},
	})
	if err != nil {
		return rows, fmt.Errorf("tcpio.Read: %w", err)
	}
	return beam.ParDo(s, recordOf, rows), nil
}

type row struct{ Value []byte }

func recordOf(r row) []byte { return r.Value }
