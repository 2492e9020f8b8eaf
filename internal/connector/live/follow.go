package live

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"time"

	"github.com/beamcql/beamcql/internal/connector/files"
)

// follower reads the files of a path as they appear and grow. Each is a partition, and keeps its ID when it is renamed.
type follower struct {
	Spec
	files    []*followed
	found    int
	turn     int // the file to read first
	nextList time.Time
	last     *followed // that gave rows
	ended    []Partition
}

func openFollowed(ctx context.Context, s Spec) (Source, error) {
	if files.IsRemote(s.Source.Path) {
		return nil, fmt.Errorf("cannot follow %s: only local files can be", s.Source.Path)
	}
	list, err := files.List(s.Dir, s.Source.Path)
	if err != nil && !errors.Is(err, files.ErrNoFiles) {
		return nil, err
	}
	if len(list) == 1 && list[0].IsPipe() {
		return openPipe(ctx, s, list[0])
	}
	f := &follower{Spec: s}
	return f, f.list()
}

// list matches the files that are there now with those that are known. It spends at most a fiftieth of the time.
func (f *follower) list() error {
	start := time.Now()
	defer func() { f.nextList = time.Now().Add(max(idleRound, 50*time.Since(start))) }()
	list, err := files.List(f.Dir, f.Source.Path)
	if errors.Is(err, fs.ErrNotExist) { // it went while it was being listed, or is being rotated
		return nil
	}
	if err != nil && !errors.Is(err, files.ErrNoFiles) {
		return err
	}
	byPath := map[string]*followed{}
	for _, known := range f.files {
		if known.listed {
			byPath[known.Path] = known
		}
		known.listed = false
	}
	for _, file := range list {
		info, err := os.Stat(file.Path)
		if err != nil || !info.Mode().IsRegular() {
			continue
		}
		known := byPath[file.Path]
		if same := func(other *followed) bool { return !other.replaced && os.SameFile(other.info, info) }; known == nil || !same(known) {
			if i := slices.IndexFunc(f.files, same); i >= 0 {
				known = f.files[i]
			} else {
				known = f.add(file, info)
			}
		}
		known.see(file, info)
	}
	return nil
}

func (f *follower) add(file files.File, info fs.FileInfo) *followed {
	added := &followed{File: file, info: info, tail: tail{Spec: f.Spec, id: f.found}, changed: true}
	f.files, f.found = append(f.files, added), f.found+1
	f.Found(file.Name)
	return added
}

func (f *follower) Partitions() ([]Partition, error) {
	var err error
	if time.Now().After(f.nextList) {
		err = f.list()
	}
	partitions := f.ended
	f.ended = nil
	for _, file := range f.files {
		if !file.complete {
			partitions = append(partitions, Partition{ID: file.id, Name: file.Name, CaughtUp: !file.changed})
		}
	}
	return partitions, err
}

func (f *follower) Poll(ctx context.Context, wait time.Duration, paused map[int]bool) (batches []Batch, err error) {
	for range len(f.files) {
		f.turn = (f.turn + 1) % len(f.files)
		file := f.files[f.turn]
		if paused[file.id] {
			continue
		}
		wasComplete := file.complete
		file.staysOpen = len(f.files) <= mostOpen
		if batches, err = file.read(); err != nil {
			return nil, fmt.Errorf("%s: %w", file.Name, err)
		}
		if file.complete && !wasComplete {
			f.ended = append(f.ended, Partition{ID: file.id, Ended: true})
		}
		if len(batches) > 0 {
			f.last = file
			break
		}
	}
	f.files = slices.DeleteFunc(f.files, func(file *followed) bool { return file.complete && (file.replaced || !file.listed) })
	if len(batches) == 0 && !slices.ContainsFunc(f.files, func(file *followed) bool { return file.changed && !paused[file.id] }) {
		Sleep(ctx, min(wait, time.Until(f.nextList)))
	}
	return batches, nil
}

func (f *follower) Rest() ([]Batch, error) {
	for _, file := range f.files {
		if !file.changed {
			file.abandon(file.Name)
		}
	}
	return nil, nil
}

func (f *follower) Missing() []string {
	if f.last == nil || f.last.reader == nil {
		return nil
	}
	return f.last.reader.Missing()
}

func (f *follower) Doubts() []string {
	if f.last == nil || f.last.reader == nil {
		return nil
	}
	return f.last.reader.Doubts()
}

func (f *follower) Close() (err error) {
	for _, file := range f.files {
		err = errors.Join(err, file.release())
	}
	return err
}
