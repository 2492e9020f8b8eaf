package format

import (
	"errors"
	"fmt"
	"io"
	"strconv"
)

// framed returns the next record of a file whose records are not its lines. An error is final.
func (s *Scanner) framed() (rec Record, err error) {
	if s.fault == nil {
		rec, err = s.Framer()
		if !errors.Is(err, io.EOF) {
			s.fault = err
		}
		return rec, err
	}
	return Record{}, s.fault
}

// Each row of a file needs a position of its own. Where several records may share a line, a position packs three
// things: the flag sharing, the line number, and in the lowest lineBits the index of the record on its line.
const (
	lineBits = 31
	sharing  = 1 << (2 * lineBits)
)

func SharedLine(line, nth int64) (position int64, err error) {
	if max(line, nth) >= 1<<lineBits {
		return 0, fmt.Errorf("line %d: the file has too many lines, or records on one line; "+
			"write it with one object on each line", line)
	}
	return sharing | line<<lineBits | nth, nil
}

// Line prints a position from Rows.Lines or a BadRecord, for use after a file's name and a colon.
func Line(position int64) string {
	if position&sharing == 0 {
		return strconv.FormatInt(position, 10)
	}
	line, nth := position&^sharing>>lineBits, position&(1<<lineBits-1)
	if nth == 0 {
		return strconv.FormatInt(line, 10)
	}
	return fmt.Sprintf("%d (record %d of the line)", line, nth+1)
}
