package checkpoint

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"runtime/debug"

	"go.etcd.io/bbolt"
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// guarded calls into bbolt, which meets a damaged page with a panic or a fault in the memory that maps the file.
func guarded(call func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		cause := recover()
		if cause != nil {
			err = fmt.Errorf("%w: %v", ErrDamaged, cause)
		}
	}()
	return call()
}

func (s *Store) view(read func(*bbolt.Tx) error) error {
	return guarded(func() error { return s.db.View(read) })
}

// seal returns the value to store under a key: the parts, and a checksum of those and the key.
func seal(key, head, body []byte) []byte {
	value := append(append(make([]byte, 0, len(head)+len(body)+crc32.Size), head...), body...)
	return binary.BigEndian.AppendUint32(value, checksum(key, value))
}

func unseal(key, value []byte) (data []byte, intact bool) {
	if len(value) < crc32.Size {
		return nil, false
	}
	data = value[:len(value)-crc32.Size]
	return data, binary.BigEndian.Uint32(value[len(data):]) == checksum(key, data)
}

func checksum(key, data []byte) uint32 {
	return crc32.Update(crc32.Checksum(key, castagnoli), castagnoli, data)
}

// checkPages finds the damage that only a later write would show, such as a page that is both free and in use.
func checkPages(tx *bbolt.Tx) (err error) {
	// A page says how many further pages it takes up, and bbolt would loop over billions if it said so.
	pages := int(tx.Size()) / tx.DB().Info().PageSize
	for id := 0; id < pages; id++ {
		page, err := tx.Page(id)
		if err != nil {
			return err
		}
		if page.Type != "free" {
			id += page.OverflowCount
		}
		if id >= pages {
			return fmt.Errorf("%w: a page runs past the end of the file", ErrDamaged)
		}
	}
	for fault := range tx.Check() {
		if err == nil {
			err = fmt.Errorf("%w: %w", ErrDamaged, fault)
		}
	}
	return err
}
