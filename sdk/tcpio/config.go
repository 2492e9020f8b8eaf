// Package tcpio reads and writes records over a connection to a TCP server in a Beam pipeline.
package tcpio

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"strconv"
	"time"

	"github.com/beamcql/beamcql/internal/connector/tcp"
)

// Config names a server, and says what a record is.
type Config struct {
	// Address is host:port.
	Address string
	// Timeout is the longest wait for a connection; by default 20 seconds.
	Timeout time.Duration
	// RecordBytes is the length of every record. If it is 0, a record is a line without its end.
	RecordBytes int
}

func (c Config) settings() (tcp.Settings, error) {
	host, portText, splitErr := net.SplitHostPort(c.Address)
	port, portErr := strconv.ParseUint(portText, 10, 16)
	if splitErr != nil || portErr != nil || host == "" || port == 0 {
		return tcp.Settings{}, fmt.Errorf("the Address is %q, and must be host:port", c.Address)
	}
	if c.Timeout < 0 || c.RecordBytes < 0 {
		return tcp.Settings{}, errors.New("neither Timeout nor RecordBytes may be negative")
	}
	timeout := max(cmp.Or(c.Timeout, 20*time.Second).Milliseconds(), 1)
	return tcp.Settings{Server: host, Port: int64(port), Timeout: timeout, RecordBytes: int64(c.RecordBytes)}, nil
}
