//go:build unix

package checkpoint

import (
	"os"

	"golang.org/x/sys/unix"
)

// unlock releases bbolt's lock on a file. Closing the file does not, while some of it is still mapped.
func unlock(file *os.File) { _ = unix.Flock(int(file.Fd()), unix.LOCK_UN) }
