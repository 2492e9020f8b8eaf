package connector

import (
	"encoding/json"
	"errors"

	"github.com/beamcql/beamcql/internal/format"
)

var avroSpec = &Spec[format.Config]{
	Name: format.Avro, Class: "serde.AvroSerDe",
	Doc: "Avro container files and, for other sources and sinks, records without any header. See [Avro and Parquet](#avro-and-parquet).",
	Properties: append([]Property[format.Config]{
		compression("`none`, `snappy`, `deflate` or `zstd`", "none", "snappy", "deflate", "zstd"),
		{
			Name: "schema",
			Doc:  "An Avro record schema, in JSON. By default it is derived from the columns. A file is always read by its own.",
			Set: func(c *format.Config, value string) error {
				c.Schema = value
				if !json.Valid([]byte(value)) {
					return errors.New("must be an Avro schema in JSON")
				}
				return nil
			},
		},
	}, timeProperties...),
}

var parquetSpec = &Spec[format.Config]{
	Name: format.Parquet, Class: "serde.ParquetSerDe",
	Doc: "Parquet files, of which only the columns in use are read. See [Avro and Parquet](#avro-and-parquet).",
	Properties: append([]Property[format.Config]{
		compression("`none`, `snappy`, `gzip`, `zstd`, `lz4` or `brotli`", "none", "snappy", "gzip", "zstd", "lz4", "brotli"),
	}, timeProperties...),
}

func compression(doc string, choices ...string) Property[format.Config] {
	return Property[format.Config]{
		Name: "compression", Default: "snappy", Doc: "Of the files that are written: " + doc + ".",
		Set: func(c *format.Config, value string) error { return setChoice(&c.Compression, value, choices...) },
	}
}
