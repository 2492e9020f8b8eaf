package parquet

import (
	"bytes"
	"errors"
	"fmt"
	"hash/crc32"
	"math/bits"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/gzip"
	meta "github.com/parquet-go/parquet-go/format"
	"github.com/pierrec/lz4/v4"

	"github.com/beamcql/beamcql/internal/format/stored"
)

const (
	// batch is the most entries that a column decodes at a time.
	batch = 1024
	// maxDictionary limits the values of a dictionary, which are all held.
	maxDictionary = 8 << 20
)

// column reads the entries of a leaf in one row group after another, and holds one page. Its first fault ends it.
type column struct {
	*leaf
	file *file
	err  error

	codec           meta.CompressionCodec
	page, next, end int64 // offsets
	inChunk, inPage int64 // the entries that have not been decoded
	dictionary      []stored.Value
	repRuns         hybrid
	defRuns         hybrid
	decode          valueDecoder

	// The entries that have been decoded and not taken. Only those at maxDef have a value.
	reps, defs []uint32
	values     []stored.Value
	room       *batchRoom
}

type batchRoom struct {
	reps, defs [batch]uint32
	values     [batch]stored.Value
}

// extent returns where a chunk starts and ends.
func extent(chunk *meta.ColumnMetaData) (start, end int64) {
	start = chunk.DataPageOffset
	if chunk.DictionaryPageOffset > 0 && (chunk.DictionaryPageOffset < start || start == 0) {
		start = chunk.DictionaryPageOffset
	}
	return start, start + chunk.TotalCompressedSize
}

func (c *column) start(group *meta.RowGroup) {
	chunk := &group.Columns[c.index].MetaData
	*c = column{leaf: c.leaf, file: c.file, room: c.room, codec: chunk.Codec, inChunk: chunk.NumValues}
	c.next, c.end = extent(chunk)
	c.page = c.next
	if c.room == nil {
		c.room = new(batchRoom)
	}
}

func (c *column) fail(cause error) {
	c.defs = nil
	if c.err == nil {
		c.err = damaged(c.page, fmt.Errorf("a page of column %.60q: %v", c.path, cause)) //nolint:errorlint // io.EOF must not pass for the end of the rows
	}
}

// more reports whether the row group has another entry, which is then the first of reps and defs.
func (c *column) more() bool { return len(c.defs) > 0 || c.fill() }

func (c *column) fill() bool {
	for c.inPage == 0 && c.inChunk > 0 && c.err == nil {
		if err := c.readPage(); err != nil {
			c.fail(err)
		}
	}
	if c.inChunk == 0 || c.err != nil {
		return false
	}
	n := min(c.inPage, batch)
	c.inPage -= n
	c.inChunk -= n
	c.reps = c.room.reps[:n]
	c.defs = c.room.defs[:n]
	var err error
	if c.maxRep > 0 {
		err = c.repRuns.read(c.reps, c.maxRep)
	}
	if c.maxDef > 0 && err == nil {
		err = c.defRuns.read(c.defs, c.maxDef)
	}
	present := 0
	for _, def := range c.defs {
		if def == c.maxDef {
			present++
		}
	}
	c.values = c.room.values[:present]
	if present > 0 && err == nil {
		err = c.decode(c.values)
	}
	if err != nil {
		c.fail(err)
	}
	return err == nil
}

func (c *column) readHeader(header *meta.PageHeader) error {
	c.page = c.next
	for guess := int64(512); ; guess *= 16 { // statistics can make it long
		data, err := c.file.read(c.page, min(guess, c.end-c.page))
		if err != nil {
			return errors.Unwrap(err)
		}
		size, err := unmarshal(data, header)
		if !errors.Is(err, errShort) || int64(len(data)) < guess || guess > 16<<20 {
			c.next += int64(size)
			return err
		}
	}
}

func (c *column) readPage() error {
	var header meta.PageHeader
	if err := c.readHeader(&header); err != nil {
		return fmt.Errorf("its header: %w", err)
	}
	size, expanded := int64(header.CompressedPageSize), int(header.UncompressedPageSize)
	if size < 0 || expanded < 0 || size > c.end-c.next {
		return fmt.Errorf("it claims %d bytes, and %d once expanded, where %d are left", size, expanded, c.end-c.next)
	}
	if max(size, int64(expanded)) > stored.MaxBytes {
		return stored.ErrTooLarge
	}
	data, err := c.file.read(c.next, size)
	c.next += size
	if err != nil {
		return errors.Unwrap(err)
	}
	if header.CRC != 0 && uint32(header.CRC) != crc32.ChecksumIEEE(data) {
		return errors.New("its checksum is wrong")
	}
	switch {
	case header.Type == meta.IndexPage:
		return nil
	case header.Type == meta.DataPageV2 && header.DataPageHeaderV2.Valid:
		return c.startPageV2(&header.DataPageHeaderV2.V, data, expanded)
	}
	if data, err = expand(c.codec, data, expanded); err != nil {
		return err
	}
	switch {
	case header.Type == meta.DictionaryPage && header.DictionaryPageHeader.Valid:
		return c.readDictionary(int(header.DictionaryPageHeader.V.NumValues), data)
	case header.Type == meta.DataPage && header.DataPageHeader.Valid:
		return c.startPageV1(&header.DataPageHeader.V, data)
	}
	return errors.New("it is of an unknown kind")
}

func (c *column) readDictionary(count int, data []byte) error {
	if count < 0 || count > maxDictionary || count > 8*len(data) {
		return fmt.Errorf("a dictionary of %d bytes claims %d values; at most %d are read", len(data), count, maxDictionary)
	}
	decode, err := c.decoder(meta.Plain, data)
	for c.dictionary = nil; len(c.dictionary) < count && err == nil; {
		values := c.room.values[:min(batch, count-len(c.dictionary))]
		err = decode(values)
		c.dictionary = append(c.dictionary, values...)
	}
	return err
}

func (c *column) startPageV1(header *meta.DataPageHeader, data []byte) error {
	page := cursor{rest: data}
	levels := func(most uint32, encoding meta.Encoding) []byte {
		if most == 0 {
			return nil
		}
		if encoding != meta.RLE {
			page.fail(fmt.Errorf("the encoding %s is not supported for levels", encoding))
		}
		return page.take(page.fixed(4))
	}
	reps, defs := levels(c.maxRep, header.RepetitionLevelEncoding), levels(c.maxDef, header.DefinitionLevelEncoding)
	if page.err != nil {
		return page.err
	}
	return c.startPage(header.NumValues, header.Encoding, reps, defs, page.rest)
}

func (c *column) startPageV2(header *meta.DataPageHeaderV2, data []byte, expanded int) (err error) {
	page := cursor{rest: data}
	reps, defs := page.take(uint64(header.RepetitionLevelsByteLength)), page.take(uint64(header.DefinitionLevelsByteLength))
	values, err := page.rest, page.err
	if err == nil && len(values) > 0 && (header.IsCompressed.V || !header.IsCompressed.Valid) {
		values, err = expand(c.codec, values, expanded-len(reps)-len(defs))
	}
	if err != nil {
		return err
	}
	return c.startPage(header.NumValues, header.Encoding, reps, defs, values)
}

func (c *column) startPage(entries int32, encoding meta.Encoding, reps, defs, values []byte) (err error) {
	c.inPage = int64(entries)
	if c.inPage < 0 || c.inPage > c.inChunk {
		return fmt.Errorf("it claims %d values, where %d are left", c.inPage, c.inChunk)
	}
	c.repRuns = hybrid{cursor: cursor{rest: reps}, width: uint(bits.Len32(c.maxRep))}
	c.defRuns = hybrid{cursor: cursor{rest: defs}, width: uint(bits.Len32(c.maxDef))}
	if encoding == meta.RLEDictionary || encoding == meta.PlainDictionary { //nolint:staticcheck // writers still use it
		c.decode = fromDictionary(c.dictionary, values)
	} else {
		c.decode, err = c.decoder(encoding, values)
	}
	return err
}

// expand decompresses a page, which must then have the size that its header claims.
func expand(codec meta.CompressionCodec, src []byte, size int) (data []byte, err error) {
	const bestLZ4Ratio = 256
	switch codec {
	case meta.Uncompressed:
		data = src
	case meta.Snappy:
		data, err = stored.Unsnappy(src)
	case meta.Zstd:
		data, err = stored.Unzstd(src)
	case meta.Brotli:
		err = stored.Guard(func() (err error) {
			data, err = stored.ReadAll(brotli.NewReader(bytes.NewReader(src)))
			return err
		})
	case meta.Gzip:
		var r *gzip.Reader
		if r, err = gzip.NewReader(bytes.NewReader(src)); err == nil {
			data, err = stored.ReadAll(r)
		}
	case meta.Lz4Raw:
		var n int
		data = make([]byte, max(min(size, bestLZ4Ratio*len(src)), 0))
		n, err = lz4.UncompressBlock(src, data)
		data = data[:n]
	default:
		return nil, fmt.Errorf("the compression %s is not supported", codec)
	}
	if err == nil && len(data) != size {
		err = fmt.Errorf("it has %d bytes, and claims %d", len(data), size)
	}
	return data, err
}
