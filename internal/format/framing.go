package format

import (
	"errors"
	"fmt"
	"io"
	"strconv"
)

// framed returns the next record of a file whose records are not its lines. An error is final.
func (s *scanner) framed() (rec record, err error) {
	if s.fault == nil {
		rec, err = s.framer()
		if !errors.Is(err, io.EOF) {
			s.fault = err
		}
		return rec, err
	}
	return record{}, s.fault
}

// Each row of a file needs a position of its own. Where records may share a line, that is sharing, the line, and in
// the lowest lineBits how many records start before it on the line.
const (
	lineBits = 31
	sharing  = 1 << (2 * lineBits)
)

func sharedLine(line, nth int64) (position int64, err error) {
	if max(line, nth) >= 1<<lineBits {
		return 0, fmt.Errorf("line %d: the file has too many lines, or records on one line; write it with one object on each line", line)
	}
	return sharing | line<<lineBits | nth, nil
}

// Line returns a row's position in its file, from Rows.Lines or a BadRecord, as it stands after the file's name and a colon.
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
