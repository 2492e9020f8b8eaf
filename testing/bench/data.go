//go:build unix

package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"time"
)

// A dataset is generated tables, which are the same on every run.
type dataset struct {
	name               string // differs if the rows do
	format             string // csv or json
	keyType, moneyType string
	tables             []table
}

// A table is a folder of files.
type table struct {
	name, columns string
	// clock declares the time column and its watermark in Flink SQL. A table without one is looked up, and has one file.
	clock string
	// files is 2 for a large table, since Flink gives a text file to one reader.
	files    int
	generate func(*rowWriter)
}

func (d dataset) write(dir string) error {
	for _, t := range d.tables {
		if err := t.write(filepath.Join(dir, t.name), d.format); err != nil {
			return err
		}
	}
	return nil
}

func (t table) write(dir, format string) (err error) {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	w := &rowWriter{json: format == "json", columns: parseColumns(t.columns)}
	for i := range t.files {
		file, failure := os.Create(filepath.Join(dir, fmt.Sprint(i, ".", format)))
		if failure != nil {
			return failure
		}
		out := bufio.NewWriterSize(file, 1<<20)
		// Sync keeps the disk's work out of the first job's time.
		defer func() { err = errors.Join(err, out.Flush(), file.Sync(), file.Close()) }()
		w.files = append(w.files, out)
	}
	t.generate(w)
	return nil
}

// bringIntoCache reads a dataset, which the system may have dropped from its page cache since it was written.
func bringIntoCache(dir string) error {
	return filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		file, err := os.Open(path)
		if err != nil {
			return err
		}
		_, err = io.Copy(io.Discard, file)
		return errors.Join(err, file.Close())
	})
}

// rowWriter writes rows a field at a time. Text must need no escape.
type rowWriter struct {
	files   []*bufio.Writer
	columns []column
	json    bool
	line    []byte
	fields  int
}

func (w *rowWriter) begin() {
	if w.fields > 0 {
		w.line = append(w.line, ',')
	} else if w.json {
		w.line = append(w.line, '{')
	}
	if w.json {
		w.line = append(append(append(w.line, '"'), w.columns[w.fields].name...), `":`...)
	}
	w.fields++
}

func (w *rowWriter) null() {
	w.begin()
	if w.json {
		w.line = append(w.line, "null"...)
	}
}

func (w *rowWriter) number(n int64) {
	w.begin()
	w.line = strconv.AppendInt(w.line, n, 10)
}

func (w *rowWriter) cents(n int64) {
	w.number(n / 100)
	w.line = append(w.line, '.', byte('0'+n/10%10), byte('0'+n%10))
}

func (w *rowWriter) text(parts ...string) {
	w.begin()
	if w.json {
		w.line = append(w.line, '"')
	}
	for _, part := range parts {
		w.line = append(w.line, part...)
	}
	if w.json {
		w.line = append(w.line, '"')
	}
}

func (w *rowWriter) timestamp(millis int64) {
	w.text(time.UnixMilli(millis).UTC().Format("2006-01-02 15:04:05.000"))
}

// end ends the row. Rows of one key share a file, as they would a Kafka partition, so every engine sees them in one order.
func (w *rowWriter) end(key int64) {
	if w.json {
		w.line = append(w.line, '}')
	}
	w.line = append(w.line, '\n')
	_, _ = w.files[int(uint64(key)*0x9E3779B97F4A7C15>>40)%len(w.files)].Write(w.line) // Flush returns any error
	w.line, w.fields = w.line[:0], 0
}

func itoa(n int64) string { return strconv.FormatInt(n, 10) }
