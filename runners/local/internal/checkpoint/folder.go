package checkpoint

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"
)

// Open opens a folder, which it makes if there is none. With fresh, it discards the folder's checkpoint. Otherwise that
// must have been written with the same fingerprint.
func Open(dir, fingerprint string, fresh bool) (*Store, error) {
	s := &Store{dir: dir, fingerprint: fingerprint}
	err := s.open()
	if fresh && (err == nil || errors.Is(err, ErrDamaged) || errors.Is(err, ErrNewer)) {
		err = s.startOver()
	}
	if err == nil && s.latest.Number > 0 && s.latest.Fingerprint != fingerprint {
		err = fmt.Errorf("%w: it has another fingerprint", ErrForeign)
	}
	if err != nil {
		return nil, errors.Join(s.Refuse(err), s.Close())
	}
	return s, nil
}

// Inspect returns the manifest of a folder's checkpoint, and the size of its file. The manifest's Number is 0 if there
// is no checkpoint, or no folder.
func Inspect(dir string) (m Manifest, fileBytes int64, err error) {
	s := &Store{dir: dir}
	info, err := os.Stat(s.path())
	if errors.Is(err, fs.ErrNotExist) {
		return Manifest{}, 0, nil
	}
	if err == nil {
		err = s.open()
	}
	if err != nil {
		return Manifest{}, 0, errors.Join(s.Refuse(err), s.Close())
	}
	return s.latest, info.Size(), s.Close()
}

// Refuse returns an error that names the folder, and says what to do about a cause.
func (s *Store) Refuse(cause error) error {
	hint := ""
	switch {
	case errors.Is(cause, ErrLocked):
		hint = "\n  hint: stop that job, or give this one another folder"
	case errors.Is(cause, ErrNewer):
		hint = "\n  hint: run the job with that release, or start over and lose the state"
	case errors.Is(cause, ErrDamaged):
		hint = "\n  hint: restore the folder from a backup, or start over and lose the state"
	case errors.Is(cause, ErrForeign):
		hint = "\n  hint: give this job another folder, or start over and lose the state"
	}
	return fmt.Errorf("cannot use the state folder %s: %w%s", s.dir, cause, hint)
}

func (s *Store) path() string { return filepath.Join(s.dir, fileName) }

func (s *Store) open() error {
	info, err := os.Stat(s.path())
	switch {
	case errors.Is(err, fs.ErrNotExist):
		err = s.create()
	case err == nil && info.Size() == 0: // bbolt would take it for a new file
		err = fmt.Errorf("%w: %s is empty", ErrDamaged, fileName)
	}
	if err != nil {
		return err
	}
	s.db, err = openDatabase(s.path())
	var systemErr syscall.Errno
	switch {
	case errors.Is(err, bolterrors.ErrTimeout):
		return ErrLocked
	case errors.As(err, &systemErr) || errors.Is(err, ErrDamaged):
		return err
	case err != nil:
		return fmt.Errorf("%w: %w", ErrDamaged, err)
	}
	return s.view(s.readManifest)
}

// openDatabase opens and locks a database, and leaves it unlocked even if bbolt panics at it.
func openDatabase(path string) (db *bbolt.DB, err error) {
	var file *os.File
	options := &bbolt.Options{Timeout: time.Millisecond, FreelistType: bbolt.FreelistMapType}
	options.OpenFile = func(name string, flags int, mode os.FileMode) (_ *os.File, err error) {
		file, err = os.OpenFile(name, flags, mode)
		return file, err
	}
	err = guarded(func() (err error) {
		db, err = bbolt.Open(path, 0o600, options)
		return err
	})
	if errors.Is(err, ErrDamaged) {
		unlock(file)
		_ = file.Close() // nothing was written
	}
	return db, err
}

// create makes an empty database under another name first, so that a crash or a full disk never leaves half of one.
func (s *Store) create() error {
	err := os.MkdirAll(s.dir, 0o700)
	if err != nil {
		return err
	}
	draft, err := os.CreateTemp(s.dir, fileName+".new-")
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	err = draft.Close()
	if err != nil {
		return err
	}
	db, err := bbolt.Open(draft.Name(), 0o600, nil)
	if err != nil {
		return err
	}
	err = db.Close()
	if err != nil {
		return err
	}
	// Unlike a rename, a link cannot replace the file of a job that has started meanwhile.
	err = os.Link(draft.Name(), s.path())
	switch {
	case errors.Is(err, fs.ErrExist):
		return nil
	case err != nil: // the file system has no links
		err = os.Rename(draft.Name(), s.path())
	}
	syncFolder(s.dir)
	syncFolder(filepath.Dir(s.dir))
	return err
}

// prefetch reads the file from start to end, which brings it into the system's cache. bbolt turns read-ahead off for
// the memory that maps it, and would fetch each page from the disk by itself.
func (s *Store) prefetch() {
	file, err := os.Open(s.path())
	if err == nil {
		_, _ = io.Copy(io.Discard, file) // a fault will show when the records are read
		_ = file.Close()
	}
}

// syncFolder makes the names in a folder durable, on the systems that need and allow that.
func syncFolder(dir string) {
	folder, err := os.Open(dir)
	if err == nil {
		_, _ = folder.Sync(), folder.Close()
	}
}

// startOver replaces the database with an empty one.
func (s *Store) startOver() error {
	// Removing the file while it is still locked keeps another job from starting on it. Windows does not allow that.
	removeErr := os.Remove(s.path())
	err := s.Close()
	if err == nil && removeErr != nil {
		err = os.Remove(s.path())
	}
	if err != nil {
		return err
	}
	s.db, s.latest = nil, Manifest{}
	return s.open()
}
