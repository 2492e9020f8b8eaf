package infer

import (
	"bytes"
	"fmt"
	"regexp"

	"github.com/beamcql/beamcql/internal/format"
)

// accessPattern reads the Common Log Format of Apache and nginx.
const accessPattern = `^(\S+) \S+ \S+ \[([^\]]+)\] "(.*?)" (\d{3}) (\d+|-)`

var (
	accessLog = regexp.MustCompile(accessPattern)
	// logLine matches a line that starts with a level, with two of logfmt's key=value pairs, or with a time that is
	// followed by words and not by a separator.
	logLine = regexp.MustCompile(`^\[?(TRACE|DEBUG|INFO|NOTICE|WARN|WARNING|ERROR|FATAL|CRITICAL)[\]: ]|` +
		`^[\w.]+=("[^"]*"|[^,;\t| "]*) +[\w.]+=|` +
		`^(<\d+>\d? ?)?\[?[\w/.: -]{0,20}\d\d:\d\d:\d\d([.,]\d+)?(Z| ?[+-]\d\d:?\d\d| \d{4})?\]? +[^,;\t| ]+ +[^,;\t| ]`)
)

// refuseLog returns an error that says how to read a file, if its start looks like a log and its name is not CSV's.
func refuseLog(data []byte, namedCSV bool) error {
	const bytesTried = 16 << 10
	data = data[:min(len(data), bytesTried)]
	if accessLog.Match(data) {
		return fmt.Errorf("it is a web server's log, which RegexSerDe reads: declare "+
			"(host STRING, at STRING, request STRING, status INT, size LONG) with SERDE RegexSerDe PROPERTIES (pattern = %s)",
			format.Literal(accessPattern))
	}
	lines, logLines := 0, 0
	for line := range bytes.Lines(data) {
		if line[0] > ' ' { // an indented line continues a message, as in a stack trace
			lines++
		}
		if logLine.Match(line) {
			logLines++
		}
	}
	if namedCSV || 2*logLines <= lines {
		return nil
	}
	return fmt.Errorf("it is a log, which RegexSerDe reads with a group for each column: to start with, declare "+
		"(line STRING) with SERDE RegexSerDe PROPERTIES (pattern = %s)", format.Literal("(.*)"))
}
