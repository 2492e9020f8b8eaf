// Package parquet lets scripts use ParquetSerDe and .parquet files. Import it for that effect alone:
//
//	import _ "github.com/beamcql/beamcql/sdk/formats/parquet"
package parquet

import (
	"github.com/beamcql/beamcql/internal/format"
	_ "github.com/beamcql/beamcql/internal/format/builtin"
	"github.com/beamcql/beamcql/internal/format/parquet"
	"github.com/beamcql/beamcql/internal/format/parquet/serde"
)

func init() { format.Link(parquet.Name, serde.SerDe{}) }
