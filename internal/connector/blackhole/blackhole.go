// Package blackhole is the sink that drops its rows.
package blackhole

import (
	"github.com/beamcql/beamcql/internal/connector"
	"github.com/beamcql/beamcql/internal/data/types"
	"github.com/beamcql/beamcql/internal/extension"
	"github.com/beamcql/beamcql/internal/format"
)

// Output declares BlackholeOutput.
var Output = connector.NewSink(extension.Spec[Sink]{
	Name: "BlackholeOutput",
	Doc:  "Counts its rows and drops them, which shows what a job costs without its output. It takes no SERDE and no properties.",
})

// Table declares Flink's blackhole.
var Table = &connector.Table{Name: "blackhole", Sink: Output.Name, KeepsNothing: true}

// Sink is the configuration of Output. It needs no writer.
type Sink struct{ connector.Defaults }

// Endpoint is for connector.Config.
func (*Sink) Endpoint() connector.Endpoint { return connector.Endpoint{} }

// Traits is for connector.SinkConfig.
func (*Sink) Traits() connector.SinkTraits { return connector.SinkTraits{Records: connector.Nothing} }

// Check is for connector.SinkConfig.
func (*Sink) Check(types.Schema, *format.Config) error { return nil }
