//go:build unix

package files

import (
	"io/fs"
	"syscall"
)

// inodeOf returns a number that is equal for the same file, and mostly differs for others.
func inodeOf(info fs.FileInfo) uint64 {
	if stat, ok := info.Sys().(*syscall.Stat_t); ok {
		return stat.Ino
	}
	return 0
}
