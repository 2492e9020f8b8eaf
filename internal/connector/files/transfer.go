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

// WithOwnWork returns d with a work folder that no other writer uses.
func (d Destination) WithOwnWork() Destination {
	d.Work += "-" + rand.Text()
	return d
}

// Export sends runs to a worker that cannot see this one's files: it calls send with each run, its bytes in Data, and
// then removes the work folder. d must come from WithOwnWork.
func (d Destination) Export(runs []Run, send func(Run)) error {
	for _, run := range runs {
		file, err := os.Open(filepath.Join(d.Work, run.File))
		if err != nil {
			return d.fault(errors.Join(err, d.Discard()))
		}
		content := make([]byte, run.Size)
		_, err = file.ReadAt(content, run.Offset)
		if err = cmp.Or(err, file.Close()); err != nil {
			return d.fault(errors.Join(err, d.Discard()))
		}
		send(Run{Size: run.Size, Rows: run.Rows, Data: s2.Encode(nil, content)}) //nolint:staticcheck // Its successor is another module, for little gain here.
	}
	return d.Discard()
}

// importedFile names the file in a work folder to which this process appends the runs that it imports.
var importedFile = "landed-" + rand.Text()

// Import is the other end of Export. It writes each run's Data to the work folder, and makes the run point there.
func (d Destination) Import(runs []Run) error {
	for i, run := range runs {
		if run.Data == nil {
			continue
		}
		offset, err := d.appendRun(run.Data)
		if err != nil {
			return d.fault(err)
		}
		runs[i] = Run{File: importedFile, Offset: offset, Size: run.Size, Rows: run.Rows}
	}
	return nil
}

func (d Destination) appendRun(data []byte) (offset int64, err error) {
	content, err := s2.Decode(nil, data)
	if err != nil {
		return 0, err
	}
	if err := d.makeWork(); err != nil {
		return 0, err
	}
	file, err := os.OpenFile(filepath.Join(d.Work, importedFile), os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return 0, err
	}
	if offset, err = file.Seek(0, io.SeekEnd); err == nil {
		_, err = file.Write(content)
	}
	return offset, cmp.Or(err, file.Close())
}
