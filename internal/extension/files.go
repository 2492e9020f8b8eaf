package extension

import (
	"archive/zip"
	"bytes"
	"fmt"
	"io/fs"
	"maps"
	"slices"
)

// MaxFileBytes bounds the files of ADD FILE, all together, since they travel inside the pipeline.
const MaxFileBytes = 8 << 20

// Files are those of ADD FILE, as a zip archive. nil holds none.
type Files []byte

// Pack returns contents by name as Files.
func Pack(contents map[string][]byte) (Files, error) {
	var packed bytes.Buffer
	archive := zip.NewWriter(&packed)
	for _, name := range slices.Sorted(maps.Keys(contents)) {
		w, err := archive.Create(name)
		if err != nil {
			return nil, err
		}
		if _, err = w.Write(contents[name]); err != nil {
			return nil, err
		}
	}
	err := archive.Close()
	return packed.Bytes(), err
}

// Open returns the files as a folder.
func (f Files) Open() (fs.FS, error) {
	if len(f) == 0 {
		return &zip.Reader{}, nil
	}
	archive, err := zip.NewReader(bytes.NewReader(f), int64(len(f)))
	if err != nil {
		return nil, fmt.Errorf("the files of ADD FILE are damaged: %w", err)
	}
	return archive, nil
}
