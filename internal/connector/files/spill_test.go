package files

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestSpillGivesBackWhatItWasGiven(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("TMPDIR", dir)
	s, kept := NewSpill(10), map[Extent]string{}
	for _, text := range []string{"in memory", "past the room", "x", "more for the file"} {
		at, err := s.Put([]byte(text))
		if err != nil {
			t.Fatal(err)
		}
		kept[at] = text
	}
	for at, want := range kept {
		if got, err := s.Get([]byte(">"), at); err != nil || string(got) != ">"+want || at.Offset < 0 != (len(want) < 10) {
			t.Errorf("%v gives %q, %v; want %q", at, got, err, want)
		}
	}
	if err := s.Close(); err != nil {
		t.Fatal(err)
	}
	for at := range kept {
		if _, err := s.Get(nil, at); err == nil {
			t.Errorf("%v can be read after Close", at)
		}
	}
	if left, _ := os.ReadDir(dir); len(left) > 0 {
		t.Errorf("%v is left", left)
	}
}

func TestSpillWithoutAFolder(t *testing.T) {
	t.Setenv("TMPDIR", filepath.Join(t.TempDir(), "absent"))
	s := NewSpill(1)
	if _, err := s.Put([]byte("a")); err != nil {
		t.Errorf("what fits in memory needs no folder: %v", err)
	}
	if _, err := s.Put([]byte("b")); err == nil || !strings.Contains(err.Error(), "absent") || !strings.Contains(err.Error(), "set TMPDIR") {
		t.Errorf("got %v", err)
	}
}
