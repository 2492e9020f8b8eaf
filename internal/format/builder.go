package format

import (
	"errors"
	"io"

	"github.com/beamcql/beamcql/internal/data/block"
	"github.com/beamcql/beamcql/internal/data/types"
	"github.com/beamcql/beamcql/internal/extension"
)

// builder is a format, built in or a user's. It knows single records: lines, charsets and batches are the same for all.
type builder interface {
	check(c Config) error
	// newDecoder decodes the declared columns whose indexes are in used.
	newDecoder(c Config, d *dialect, declared types.Schema, used []int) (recordDecoder, error)
	newEncoder(c Config, d *dialect, schema types.Schema) (recordEncoder, error)
}

// recordDecoder gathers records into one batch of vectors after another.
type recordDecoder interface {
	// begin passes whatever stands before the records of a file. It is not called for records that stand alone.
	begin(s *scanner) (layout, error)
	// reserve starts a batch if there is none, and makes it this many rows long.
	reserve(rows int)
	// decode fills a row from a record, or says why it cannot and leaves the row free for the next.
	decode(rec record, line int64, row int) (reason string)
	// finish ends the batch at this many rows and hands over its vectors.
	finish(rows int) []*block.Vector
}

// regularDecoder is a recordDecoder that can take many lines at once where none needs a closer look.
type regularDecoder interface {
	// decodeRegular fills rows from this one on with up to most lines that start before offset end, and moves the scanner past them.
	decodeRegular(s *scanner, row, most int, end int64) (lines int)
}

// keyedDecoder is a recordDecoder whose records name their fields, each for itself.
type keyedDecoder interface {
	// missing returns the used columns that no record has had so far.
	missing() []string
}

// doubter is a recordDecoder that may have warnings about the records so far.
type doubter interface{ doubts() []string }

// columnChecker is a builder whose properties must agree with the columns.
type columnChecker interface {
	checkColumns(c Config, columns types.Schema, writing bool) error
}

// CheckColumns says why the properties of a built-in format do not suit the columns that it is to read or write.
func (c Config) CheckColumns(columns types.Schema, writing bool) error {
	if writing && c.Root != "" {
		return errors.New("root is only for reading; the output has one object on each line")
	}
	b, _ := builders.OnWorker(c.Name) // Check reports an unknown name
	if checker, ok := b.(columnChecker); ok {
		return checker.checkColumns(c, columns, writing)
	}
	return nil
}

// recordEncoder writes records in UTF-8.
type recordEncoder interface {
	// appendHeader appends the lines that stand before the records of a file.
	appendHeader(dst []byte) []byte
	// appendRecord appends a row without a line end. After an error, what it has appended is of no use.
	appendRecord(dst []byte, columns []*block.Vector, row int) ([]byte, error)
}

// fileBuilder is a builder whose files are not lines, so that it reads them itself.
type fileBuilder interface {
	openFile(c Config, d *dialect, declared types.Schema, used []int, r io.Reader) (FileReader, error)
}

// fileEncoder is a recordEncoder whose files are not lines. Its records get no line end and no charset, and newFile is their Packer.
type fileEncoder interface {
	newFile(to io.Writer) (io.WriteCloser, error)
}

var builders = extension.NewRegistry("format", map[string]builder{
	CSV: delimitedFormat{}, Simple: delimitedFormat{}, Avro: containerFormat{}, Parquet: containerFormat{},
	JSON: jsonFormat{}, KeyValue: keyValueFormat{}, Binary: binaryFormat{}, Regex: regexFormat{},
})

func (c Config) newDecoder(declared types.Schema, used []int) (*dialect, recordDecoder, error) {
	b, d, err := c.compile()
	if err != nil {
		return nil, nil, err
	}
	records, err := b.newDecoder(c, d, declared, used)
	return d, records, err
}
