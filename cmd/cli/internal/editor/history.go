package editor

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strconv"
	"strings"

	"github.com/google/renameio/v2/maybe"
)

const (
	// historyHeader is the first line of a history file. Each of the others is an entry, as a Go string literal.
	historyHeader = "# beamcql history 1"
	// mostEntries is how many entries are loaded. The file is cut to that many once it has twice as many.
	mostEntries   = 1000
	maxEntryBytes = 64 << 10 // a longer one is remembered, but not saved
)

// history holds the entries that earlier shells saved, followed by this shell's. Several shells may append to one file.
type history struct {
	path    string // "" if nothing is saved
	public  func(entry string) bool
	entries []string
}

// load reads the file. After an error nothing is saved, so a file of another kind or version stays as it is.
func (h *history) load(path string) error {
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		h.path = path
		return nil
	}
	if err != nil {
		return err
	}
	defer file.Close()
	lines := bufio.NewScanner(file)
	lines.Buffer(nil, 16*maxEntryBytes)
	if lines.Scan() && lines.Text() != historyHeader {
		return fmt.Errorf("%s is not a history file of this version", path)
	}
	for lines.Scan() {
		if entry, err := strconv.Unquote(lines.Text()); err == nil { // a shell that was killed may have left half a line
			h.entries = append(h.entries, entry)
		}
	}
	if lines.Err() != nil {
		return fmt.Errorf("%s: %w", path, lines.Err())
	}
	long := len(h.entries) >= 2*mostEntries
	h.path = path
	h.entries = h.entries[max(len(h.entries)-mostEntries, 0):]
	if long {
		return h.rewrite()
	}
	return nil
}

// rewrite atomically replaces the file with h.entries.
func (h *history) rewrite() error {
	text := []byte(historyHeader + "\n")
	for _, entry := range h.entries {
		text = append(strconv.AppendQuote(text, entry), '\n')
	}
	return maybe.WriteFile(h.path, text, 0o600)
}

func appendEntry(file *os.File, entry string) error {
	line := strconv.Quote(entry) + "\n"
	if info, err := file.Stat(); err == nil && info.Size() == 0 {
		line = historyHeader + "\n" + line
	}
	_, err := file.WriteString(line)
	return err
}

// add remembers an entry, and saves it if it is public. After an error nothing more is saved.
func (h *history) add(entry string) error {
	entry = strings.TrimSpace(entry)
	if entry == "" || len(h.entries) > 0 && h.entries[len(h.entries)-1] == entry {
		return nil
	}
	h.entries = append(h.entries, entry)
	if h.path == "" || len(entry) > maxEntryBytes || !h.public(entry) {
		return nil
	}
	file, err := os.OpenFile(h.path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err == nil {
		err = cmp.Or(appendEntry(file, entry), file.Close())
	}
	if err != nil {
		h.path = ""
	}
	return err
}

// Write and the methods that follow implement readline.History. The editor adds entries itself, so that it sees errors.
func (h *history) Write(string) (int, error) { return len(h.entries), nil }

func (h *history) GetLine(i int) (string, error) {
	if i < 0 || i >= len(h.entries) {
		return "", errors.New("no such entry")
	}
	return h.entries[i], nil
}

func (h *history) Len() int  { return len(h.entries) }
func (h *history) Dump() any { return h.entries }
