package files

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/beamcql/beamcql/internal/diag"
)

// spoolPatience is how long after its last write a spool is waited for. It is longer than the default roll.interval.
// The spool's lock would tell a dead writer sooner, but a job that starts would take a follower's probe for that writer.
const spoolPatience = 2 * time.Minute

// Expected implements live.Expecting.
func (f *follower) Expected() []string { return f.expected }

// findExpected names the files that jobs are still rolling beside those of a listing, and that must be waited for.
func (f *follower) findExpected(list []File) (expected []string) {
	if len(list) == 1 && list[0].Path == resolve(f.Dir, f.Source.Path()) {
		return nil
	}
	listed, folders := make(map[string]bool, len(list)), map[string]bool{}
	for _, file := range list {
		listed[file.Path], folders[filepath.Dir(file.Path)] = true, true
	}
	for folder := range folders {
		entries, _ := os.ReadDir(folder) // the listing reports a folder that cannot be read
		for _, entry := range entries {
			// An entry may be a spool, or the file that one has become since the listing.
			name := strings.TrimSuffix(strings.TrimPrefix(entry.Name(), "."), spoolSuffix)
			path := filepath.Join(folder, name)
			if !strings.HasPrefix(name, partPrefix) || listed[path] {
				continue
			}
			info, err := entry.Info()
			if err == nil && (info.IsDir() || time.Since(info.ModTime()) > spoolPatience) {
				continue
			}
			label := "the unfinished file " + diag.Visible(name)
			if slices.Contains(f.expected, label) || f.overlapsAnother(name) && Covers(f.Dir, f.Source.Path(), RealPath(path)) {
				expected = append(expected, label)
			}
		}
	}
	return expected
}

// overlapsAnother reports whether another writer has written a file since the part with this name was begun. The rows
// of a writer's own files come before those of its next one, so a single writer is never waited for.
func (f *follower) overlapsAnother(name string) bool {
	begun, writer, ok := parsePartName(name)
	return ok && slices.ContainsFunc(f.files, func(file *followed) bool {
		if !file.info.ModTime().After(begun) {
			return false
		}
		_, other, _ := parsePartName(filepath.Base(file.Path))
		return other != writer
	})
}
