package files

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"sync"
	"time"
)

// A work folder holds a job's rows until they are published. A job that is killed cannot remove its own, so a later one does.
const (
	// lockName is a file in a work folder that the job keeps locked. It gets its one byte once the lock is held.
	lockName = "lock"
	// abandonedAfter is how long a work folder without a lock is kept after its last change.
	// A job on a cluster takes no lock, since it outlives its workers.
	abandonedAfter = 7 * 24 * time.Hour
)

var workName = regexp.MustCompile(`^\.?beamcql-[a-z2-7]{12}-\d+(-[A-Z2-7]+)?$`)

// workLocks has the open lock file of each work folder of this process.
var workLocks = struct {
	sync.Mutex
	files map[string]*os.File
}{files: map[string]*os.File{}}

// makeWork makes the work folder, unless it exists.
func (d Destination) makeWork() error {
	if d.Folder && !IsRemote(d.Path) {
		if err := os.Mkdir(d.Path, 0o777); err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
	workLocks.Lock()
	defer workLocks.Unlock()
	err := os.Mkdir(d.Work, 0o700)
	if errors.Is(err, fs.ErrExist) {
		return nil
	}
	if err != nil || !d.SingleProcess {
		return err
	}
	lock, err := os.Create(filepath.Join(d.Work, lockName))
	if err != nil {
		return err
	}
	workLocks.files[d.Work] = lock
	if tryLock(lock) {
		_, err = lock.WriteString("\n")
	}
	return err
}

// create makes a new file in the work folder.
func (d Destination) create(name string) (*os.File, error) {
	if err := d.makeWork(); err != nil {
		return nil, err
	}
	return os.Create(filepath.Join(d.Work, name))
}

// Discard removes whatever has not been published.
func (d Destination) Discard() error {
	workLocks.Lock()
	lock := workLocks.files[d.Work]
	delete(workLocks.files, d.Work)
	workLocks.Unlock()
	var err error
	if lock != nil {
		err = lock.Close()
	}
	return cmp.Or(os.RemoveAll(d.Work), err)
}

// removeAbandoned removes the work folders in a folder whose jobs have died. Those that it may not remove are left.
func removeAbandoned(folder string) {
	entries, _ := os.ReadDir(folder)
	for _, entry := range entries {
		work := filepath.Join(folder, entry.Name())
		if entry.IsDir() && workName.MatchString(entry.Name()) && isAbandoned(work) {
			_ = os.RemoveAll(work)
		}
	}
}

func isAbandoned(work string) bool {
	path := filepath.Join(work, lockName)
	if info, err := os.Stat(path); err != nil || info.Size() == 0 {
		folder, err := os.Stat(work)
		return err == nil && time.Since(folder.ModTime()) > abandonedAfter
	}
	lock, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return false
	}
	free := tryLock(lock)
	lock.Close()
	return free && os.Remove(path) == nil // Windows has no lock, but removes no file that is open
}
