package stored

import (
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/zstd"
)

// MaxBytes limits what is held at once: a page of Parquet or a block of Avro, compressed or not.
const MaxBytes = 256 << 20

// ErrTooLarge is the fault of data past MaxBytes.
var ErrTooLarge = fmt.Errorf("it is larger than %d MiB", MaxBytes>>20)

// ReadAll reads to the end. Its memory grows with what r really yields, whatever a header has claimed.
func ReadAll(r io.Reader) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(r, MaxBytes+1))
	if len(data) > MaxBytes {
		return nil, ErrTooLarge
	}
	return data, err
}

// Unsnappy expands a block of Snappy.
func Unsnappy(src []byte) ([]byte, error) {
	const bestRatio = 22 // 3 bytes copy at most 64
	if size, err := snappy.DecodedLen(src); err != nil || size > bestRatio*len(src) {
		return nil, errors.New("its Snappy data claim an impossible size")
	} else if size > MaxBytes {
		return nil, ErrTooLarge
	}
	return snappy.Decode(nil, src)
}

var zstdDecoder = sync.OnceValues(func() (*zstd.Decoder, error) {
	return zstd.NewReader(nil, zstd.WithDecoderMaxMemory(MaxBytes), zstd.WithDecoderConcurrency(0))
})

// Unzstd expands frames of Zstandard.
func Unzstd(src []byte) ([]byte, error) {
	decoder, err := zstdDecoder()
	if err != nil {
		return nil, err
	}
	return decoder.DecodeAll(src, nil)
}

// Guard runs a library's code on data from a file, and returns a panic as an error.
func Guard(code func() error) (err error) {
	defer func() {
		if fault := recover(); fault != nil {
			err = fmt.Errorf("it cannot be decoded: %v", fault)
		}
	}()
	return code()
}
