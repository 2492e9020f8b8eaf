package serde

import (
	"bytes"
	"compress/bzip2"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/zstd"
	"github.com/ulikunitz/xz"

	"github.com/beamcql/beamcql/internal/data/cursor"
	"github.com/beamcql/beamcql/internal/format/stored"
)

// blockBytes is the size of records at which a block ends.
const blockBytes = 256 << 10

// codec compresses blocks. compress is nil for one that is only read.
type codec struct {
	expand   func(src []byte) ([]byte, error)
	compress func(src []byte) ([]byte, error)
}

// codecs are by the names that files have, and codecNames gives those for the compression property.
var (
	codecs = map[string]codec{
		"null": {unchanged, unchanged},
		"deflate": {func(src []byte) ([]byte, error) { return stored.ReadAll(flate.NewReader(bytes.NewReader(src))) },
			deflate},
		"snappy":    {fromSnappy, toSnappy},
		"zstandard": {stored.Unzstd, func(src []byte) ([]byte, error) { return zstd.EncodeTo(nil, src), nil }},
		"xz":        {fromXZ, nil},
		"bzip2":     {func(src []byte) ([]byte, error) { return stored.ReadAll(bzip2.NewReader(bytes.NewReader(src))) }, nil},
	}
	codecNames = map[string]string{"none": "null", "deflate": "deflate", "snappy": "snappy", "zstd": "zstandard"}
)

func unchanged(src []byte) ([]byte, error) { return src, nil }

func deflate(src []byte) ([]byte, error) {
	var out bytes.Buffer
	w, err := flate.NewWriter(&out, flate.DefaultCompression)
	if err != nil {
		return nil, err
	}
	_, err = w.Write(src)
	err = errors.Join(err, w.Close())
	return out.Bytes(), err
}

func fromXZ(src []byte) (data []byte, err error) {
	err = stored.Guard(func() error {
		r, err := xz.NewReader(bytes.NewReader(src))
		if err == nil {
			data, err = stored.ReadAll(r)
		}
		return err
	})
	return data, err
}

func toSnappy(src []byte) ([]byte, error) {
	return binary.BigEndian.AppendUint32(snappy.Encode(nil, src), crc32.ChecksumIEEE(src)), nil
}

func fromSnappy(src []byte) ([]byte, error) {
	end := len(src) - crc32.Size
	if end < 0 {
		return nil, cursor.ErrShort
	}
	data, err := stored.Unsnappy(src[:end])
	if err == nil && binary.BigEndian.Uint32(src[end:]) != crc32.ChecksumIEEE(data) {
		err = errors.New("its checksum is wrong")
	}
	return data, err
}

func appendString(dst []byte, s string) []byte {
	return append(binary.AppendVarint(dst, int64(len(s))), s...)
}

func (e *encoder) NewFile(to io.Writer) (io.WriteCloser, error) {
	head := binary.AppendVarint([]byte(magic), 2)
	for _, s := range []string{schemaKey, e.schema, codecKey, e.codec} {
		head = appendString(head, s)
	}
	hash := sha256.Sum256(head) // a marker that is not random lets equal rows make equal files
	w := &fileWriter{out: to, codec: codecs[e.codec], sync: hash[:syncSize]}
	_, err := to.Write(append(append(head, 0), w.sync...))
	return w, err
}

type fileWriter struct {
	out     io.Writer
	codec   codec
	sync    []byte
	records []byte
	count   int64
}

func (w *fileWriter) Write(record []byte) (int, error) {
	w.records = append(w.records, record...)
	w.count++
	if len(w.records) < blockBytes {
		return len(record), nil
	}
	return len(record), w.endBlock()
}

func (w *fileWriter) Close() error {
	if w.count == 0 {
		return nil
	}
	return w.endBlock()
}

func (w *fileWriter) endBlock() error {
	data, err := w.codec.compress(w.records)
	if err == nil {
		head := binary.AppendVarint(binary.AppendVarint(nil, w.count), int64(len(data)))
		_, err = w.out.Write(append(append(head, data...), w.sync...))
	}
	w.records, w.count = w.records[:0], 0
	return err
}
