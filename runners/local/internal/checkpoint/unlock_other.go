//go:build !unix

package checkpoint

import "os"

// unlock does nothing where closing a file releases its locks.
func unlock(*os.File) {}
