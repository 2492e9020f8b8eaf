package files

import (
	"bufio"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"os"
)

// A spool holds the records of a rolled file until that is complete, and outlives a job that is killed.
//
// It is spoolMagic and then frames. A frame is its payload's length and CRC-32, in four bytes each, and the payload, which is
// records after their lengths. The first frame's two records are the file's header and the Layout.
const (
	spoolMagic  = "beamcql spool 1\n"
	spoolSuffix = ".spool"
	frameHead   = 8
)

var errSpool = errors.New("it is damaged, or was written by a newer release")

func appendFrame(dst []byte, records [][]byte) []byte {
	start := len(dst)
	dst = append(dst, make([]byte, frameHead)...)
	for _, record := range records {
		dst = append(binary.AppendUvarint(dst, uint64(len(record))), record...)
	}
	payload := dst[start+frameHead:]
	binary.LittleEndian.PutUint32(dst[start:], uint32(len(payload)))
	binary.LittleEndian.PutUint32(dst[start+4:], crc32.ChecksumIEEE(payload))
	return dst
}

type spoolReader struct {
	src     *bufio.Reader
	left    int64
	payload []byte
	records [][]byte
}

func readSpool(file *os.File) (*spoolReader, error) {
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	r := &spoolReader{src: bufio.NewReader(io.NewSectionReader(file, 0, info.Size())), left: info.Size()}
	magic := make([]byte, min(r.left, int64(len(spoolMagic))))
	if _, err := io.ReadFull(r.src, magic); err != nil {
		return nil, err
	}
	r.left -= int64(len(magic))
	if string(magic) != spoolMagic[:len(magic)] {
		return nil, errSpool
	}
	return r, nil
}

// next returns the records of a frame, which are valid until the next call, or io.EOF.
// A last frame that is cut short or garbled was never reported as written, and counts as the end.
func (r *spoolReader) next() ([][]byte, error) {
	var head [frameHead]byte
	r.left -= frameHead
	if r.left < 0 {
		return nil, io.EOF
	}
	if _, err := io.ReadFull(r.src, head[:]); err != nil {
		return nil, err
	}
	size := int(binary.LittleEndian.Uint32(head[:]))
	r.left -= int64(size)
	if r.left < 0 {
		return nil, io.EOF
	}
	if size > cap(r.payload) {
		r.payload = make([]byte, size)
	}
	rest := r.payload[:size]
	if _, err := io.ReadFull(r.src, rest); err != nil {
		return nil, err
	}
	if crc32.ChecksumIEEE(rest) != binary.LittleEndian.Uint32(head[4:]) {
		if r.left == 0 {
			return nil, io.EOF
		}
		return nil, errSpool
	}
	for r.records = r.records[:0]; len(rest) > 0; {
		length, n := binary.Uvarint(rest)
		if n <= 0 || length > uint64(len(rest)-n) {
			return nil, errSpool
		}
		r.records, rest = append(r.records, rest[n:n+int(length)]), rest[n+int(length):]
	}
	return r.records, nil
}
