// Package avro lets scripts use AvroSerDe and .avro files. Import it for that effect alone:
//
//	import _ "github.com/beamcql/beamcql/sdk/formats/avro"
package avro

import (
	"github.com/beamcql/beamcql/internal/format"
	"github.com/beamcql/beamcql/internal/format/avro"
)

func init() { format.Link(format.Avro, avro.Container) }
