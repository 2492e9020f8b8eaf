package files

import (
	"os"
	"path/filepath"
	"testing"
	"time"
)

func TestWorkFoldersOfDeadJobsAreRemoved(t *testing.T) {
	dir := t.TempDir()
	start := func(id string, singleProcess bool) Destination {
		d := NewDestination(dir, Settings{Path: "out.csv", Shards: 1}, id+"-1")
		d.SingleProcess = singleProcess
		if err := d.makeWork(); err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = d.Discard() })
		return d
	}
	running, killed := start("aaaaaaaaaaaa", true), start("bbbbbbbbbbbb", true)
	onCluster, oldOnCluster := start("cccccccccccc", false), start("dddddddddddd", false)
	users := filepath.Join(dir, ".beamcql-notes")
	if err := os.Mkdir(users, 0o777); err != nil {
		t.Fatal(err)
	}
	workLocks.files[killed.Work].Close() // as the death of its process would
	longAgo := time.Now().Add(-abandonedAfter - time.Hour)
	for _, folder := range []string{running.Work, oldOnCluster.Work, users} {
		if err := os.Chtimes(folder, longAgo, longAgo); err != nil {
			t.Fatal(err)
		}
	}
	if err := NewDestination(dir, Settings{Path: "other.csv", Shards: 1}, "eeeeeeeeeeee-1").Check(); err != nil {
		t.Fatal(err)
	}
	for folder, want := range map[string]bool{running.Work: true, killed.Work: false, onCluster.Work: true, oldOnCluster.Work: false, users: true} {
		if _, err := os.Stat(folder); (err == nil) != want {
			t.Errorf("%s: got %v, want it kept: %v", folder, err, want)
		}
	}
}
