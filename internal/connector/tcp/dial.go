package tcp

import (
	"context"
	"fmt"
	"net"
	"time"

	"github.com/beamcql/beamcql/internal/connector/retry"
)

// dialAttempts is how often a first connection is tried, which takes about three seconds. A server that was started together
// with the job is up by then.
const dialAttempts = 6

// Dialer makes one connection after another to a server. It is not safe for concurrent use.
type Dialer struct {
	address   string
	dialer    net.Dialer
	reporter  *retry.Reporter
	connected time.Time // when it last connected
	drops     int       // connections in a row that did not last
}

// NewDialer returns a Dialer that tells notice, which may be nil, when the server goes down and comes back.
func NewDialer(settings Settings, notice func(string)) *Dialer {
	return &Dialer{
		address: settings.Address(), reporter: retry.NewReporter(notice),
		dialer: net.Dialer{Timeout: time.Duration(settings.Timeout) * time.Millisecond},
	}
}

// Dial makes the first connection. A wrong address fails within seconds, and a host that says nothing within sessionTimeout.
func (d *Dialer) Dial(ctx context.Context) (net.Conn, error) {
	const dialRetryTime = 3 * time.Second
	start := time.Now()
	var conn net.Conn
	attempt := func() (err error) {
		conn, err = d.dialer.DialContext(ctx, "tcp", d.address)
		return err
	}
	err := retry.Do(ctx, attempt, func(_ error, failures int) bool { return failures < dialAttempts && time.Since(start) <= dialRetryTime })
	if err != nil {
		return nil, fmt.Errorf("cannot connect to %s: %w", d.address, retry.Cause(err))
	}
	d.connected = time.Now()
	return conn, nil
}

// Redial replaces a connection that was lost for a cause, and tries with backoff until the context ends.
func (d *Dialer) Redial(ctx context.Context, cause error) (net.Conn, error) {
	const stableAfter = 5 * time.Second
	server := "the TCP server " + d.address
	d.reporter.Down(server, cause)
	if time.Since(d.connected) > stableAfter {
		d.drops = 0
	}
	for {
		d.drops++
		if err := retry.Wait(ctx, d.drops); err != nil {
			return nil, err
		}
		if conn, err := d.dialer.DialContext(ctx, "tcp", d.address); err == nil {
			d.connected = time.Now()
			d.reporter.Up(server)
			return conn, nil
		}
	}
}
