package files

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/beamcql/beamcql/internal/connector"
)

// Destination is where an output's rows end up.
type Destination struct {
	Sink connector.Sink
	// Path is the file, with links followed, or Standard.
	Path string
	// Stream is set for standard output, servers, devices and pipes, which are written in place.
	Stream bool
	// Work is the folder that holds the rows until they are published. It is beside a local file, so that a rename can move them.
	Work string
}

// NewDestination returns the destination of a sink. id is unique to the job and the sink.
func NewDestination(dir string, sink connector.Sink, id string) Destination {
	d := Destination{Sink: sink, Path: Standard, Stream: true, Work: filepath.Join(os.TempDir(), "beamcql-"+id)}
	if sink.Path == Standard || sink.Path == "" {
		return d
	}
	if IsRemote(sink.Path) {
		d.Path, d.Stream = sink.Path, false
		return d
	}
	d.Path = resolve(dir, sink.Path)
	if info, err := os.Stat(d.Path); err == nil && !info.Mode().IsRegular() && !info.IsDir() {
		return d
	}
	d.Path = RealPath(d.Path)
	d.Stream, d.Work = false, filepath.Join(filepath.Dir(d.Path), ".beamcql-"+id)
	return d
}

// RealPath follows the links in a path, as far as it exists.
func RealPath(path string) string {
	if IsRemote(path) {
		return path
	}
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	}
	if folder, err := filepath.EvalSymlinks(filepath.Dir(path)); err == nil {
		return filepath.Join(folder, filepath.Base(path))
	}
	return path
}

// Check says why the destination cannot be written, and leaves nothing behind.
func (d Destination) Check() error {
	if IsRemote(d.Path) {
		if err := checkRemote(d.Path); err != nil {
			return d.fault(err)
		}
	}
	if info, err := os.Stat(d.Path); !d.Stream && (err == nil && info.IsDir() || os.IsPathSeparator(d.Sink.Path[len(d.Sink.Path)-1])) {
		return fmt.Errorf("cannot write %s: it is a folder, and path must name a file", d.Sink.Path)
	}
	return d.checkWork()
}

func (d Destination) checkWork() error {
	err := os.Mkdir(d.Work, 0o700)
	switch {
	case err == nil:
		return os.Remove(d.Work)
	case d.Stream || IsRemote(d.Path):
		return fmt.Errorf("cannot keep rows in the temporary folder %s: %w", os.TempDir(), cause(err))
	case errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("cannot write %s: the folder %s does not exist or takes no files", d.Sink.Path, filepath.Dir(d.Path))
	}
	return d.fault(err)
}

func (d Destination) fault(err error) error {
	if d.Sink.Path == "" {
		return fmt.Errorf("cannot keep rows in the temporary folder %s: %w", os.TempDir(), cause(err))
	}
	name := d.Sink.Path
	if name == Standard {
		name = "standard output"
	}
	return fmt.Errorf("cannot write %s: %w", name, cause(err))
}

// Discard removes whatever has not been published.
func (d Destination) Discard() error { return os.RemoveAll(d.Work) }

// create makes a new file in the work folder.
func (d Destination) create(name string) (*os.File, error) {
	if err := os.Mkdir(d.Work, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return nil, err
	}
	return os.OpenFile(filepath.Join(d.Work, name), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o666)
}
