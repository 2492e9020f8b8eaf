//go:build !unix

package files

import "io/fs"

// inodeOf has no number to give on this system, so os.SameFile alone tells files apart.
func inodeOf(fs.FileInfo) uint64 { return 0 }
