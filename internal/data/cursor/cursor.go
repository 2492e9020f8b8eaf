// Package cursor reads the numbers and byte strings of binary formats from data that may be damaged.
package cursor

import (
	"encoding/binary"
	"errors"
)

// ErrShort is the error of a Cursor that has been asked for more than it has.
var ErrShort = errors.New("it ends too soon")

// Cursor takes values from the front of Rest. After its first error it returns only zeros, so a caller can read
// a whole structure and then check Err once.
type Cursor struct {
	Rest []byte
	Err  error
}

// Fail ends the data, and sets Err unless it is set.
func (c *Cursor) Fail(err error) {
	c.Rest = nil
	if c.Err == nil {
		c.Err = err
	}
}

// Take returns the next n bytes without copying them, or nil if there are fewer.
func (c *Cursor) Take(n uint64) []byte {
	if n > uint64(len(c.Rest)) {
		c.Fail(ErrShort)
		return nil
	}
	taken := c.Rest[:n]
	c.Rest = c.Rest[n:]
	return taken
}

// Byte returns the next byte.
func (c *Cursor) Byte() byte { return byte(c.Fixed(1)) }

// Fixed returns a little-endian number of up to 8 bytes.
func (c *Cursor) Fixed(size uint64) (n uint64) {
	if len(c.Rest) >= 8 {
		n = binary.LittleEndian.Uint64(c.Rest) & (1<<(8*size) - 1)
		c.Rest = c.Rest[size:]
		return n
	}
	for i, b := range c.Take(size) {
		n |= uint64(b) << (8 * i)
	}
	return n
}

// Uvarint returns a number in the form of binary.AppendUvarint.
func (c *Cursor) Uvarint() uint64 {
	n, size := binary.Uvarint(c.Rest)
	if size <= 0 {
		c.Fail(ErrShort)
		return 0
	}
	c.Rest = c.Rest[size:]
	return n
}

// Varint returns a number in the zigzag form of binary.AppendVarint.
func (c *Cursor) Varint() int64 {
	n := c.Uvarint()
	return int64(n>>1) ^ -int64(n&1)
}
