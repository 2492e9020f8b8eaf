// Package parquet lets scripts use ParquetSerDe and .parquet files. Import it for that effect alone:
//
//	import _ "github.com/beamcql/beamcql/sdk/formats/parquet"
package parquet

import (
	"github.com/beamcql/beamcql/internal/format"
	"github.com/beamcql/beamcql/internal/format/parquet"
)

func init() { format.Link(format.Parquet, parquet.Container) }
