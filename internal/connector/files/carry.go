package files

import (
	"cmp"
	"crypto/rand"
	"errors"
	"io"
	"os"
	"path/filepath"

	"github.com/klauspost/compress/s2"
)

// Temporary reports whether the work folder is among this machine's temporary files, and not beside the destination.
func (d Destination) Temporary() bool { return d.Stream || IsRemote(d.Path) }

// Private returns d with a work folder that no other writer has.
func (d Destination) Private() Destination {
	d.Work += "-" + rand.Text()
	return d
}

// Carry hands each run to send with its Data, and then discards the work folder, which must be Private.
func (d Destination) Carry(runs []Run, send func(Run)) error {
	for _, run := range runs {
		file, err := os.Open(filepath.Join(d.Work, run.File))
		if err != nil {
			return d.fault(errors.Join(err, d.Discard()))
		}
		stretch := make([]byte, run.Size)
		_, err = file.ReadAt(stretch, run.Offset)
		if err = cmp.Or(err, file.Close()); err != nil {
			return d.fault(errors.Join(err, d.Discard()))
		}
		send(Run{Size: run.Size, Rows: run.Rows, Data: s2.Encode(nil, stretch)}) //nolint:staticcheck // Its successor is another module, for little gain here.
	}
	return d.Discard()
}

// landed is the file, in a work folder, of the runs that this process has been brought.
var landed = "landed-" + rand.Text()

// Land moves the Data of runs that have been carried into the work folder, and makes the runs point there.
func (d Destination) Land(runs []Run) error {
	for i, run := range runs {
		if run.Data == nil {
			continue
		}
		offset, err := d.land(run.Data)
		if err != nil {
			return d.fault(err)
		}
		runs[i] = Run{File: landed, Offset: offset, Size: run.Size, Rows: run.Rows}
	}
	return nil
}

func (d Destination) land(data []byte) (offset int64, err error) {
	stretch, err := s2.Decode(nil, data)
	if err != nil {
		return 0, err
	}
	if err := d.makeWork(); err != nil {
		return 0, err
	}
	file, err := os.OpenFile(filepath.Join(d.Work, landed), os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return 0, err
	}
	if offset, err = file.Seek(0, io.SeekEnd); err == nil {
		_, err = file.Write(stretch)
	}
	return offset, cmp.Or(err, file.Close())
}
