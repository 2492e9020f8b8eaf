//go:build !unix

package files

import "os"

// tryLock need not lock: a file that another job has open cannot be removed here.
func tryLock(*os.File) bool { return true }

// SyncFolder does nothing, since a folder cannot be synced here.
func SyncFolder(string) {}
