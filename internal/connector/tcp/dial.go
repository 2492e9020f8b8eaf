// Package tcp connects TCPClientInput and TCPClientOutput to their server, and keeps them connected.
package tcp

import (
	"context"
	"fmt"
	"net"
	"time"

	"github.com/beamcql/beamcql/internal/connector"
	"github.com/beamcql/beamcql/internal/connector/outage"
)

// refusals is how often a first connection is tried, which takes about three seconds. A server that was started together
// with the job is up by then.
const refusals = 6

// Dialer makes one connection after another to a server. It is not safe for concurrent use.
type Dialer struct {
	address   string
	dialer    net.Dialer
	reporter  *outage.Reporter
	connected time.Time // when it last did
	drops     int       // connections in a row that did not last
}

// NewDialer returns a Dialer that tells notice, which may be nil, when the server is away and when it is back.
func NewDialer(settings connector.TCP, notice func(string)) *Dialer {
	return &Dialer{
		address: settings.Address(), reporter: outage.NewReporter(notice),
		dialer: net.Dialer{Timeout: time.Duration(settings.Timeout) * time.Millisecond},
	}
}

// Dial makes the first connection. A wrong address fails within seconds, and a host that says nothing within sessionTimeout.
func (d *Dialer) Dial(ctx context.Context) (net.Conn, error) {
	const patience = 3 * time.Second
	start := time.Now()
	for failures := 1; ; failures++ {
		conn, err := d.dialer.DialContext(ctx, "tcp", d.address)
		if err == nil {
			d.connected = time.Now()
			return conn, nil
		}
		if failures == refusals || time.Since(start) > patience || outage.Wait(ctx, failures) != nil {
			return nil, fmt.Errorf("cannot connect to %s: %w", d.address, outage.Cause(err))
		}
	}
}

// Redial replaces a connection that was lost for a cause, and tries with backoff until the context ends.
func (d *Dialer) Redial(ctx context.Context, cause error) (net.Conn, error) {
	const lasting = 5 * time.Second
	server := "the TCP server " + d.address
	d.reporter.Away(server, cause)
	if time.Since(d.connected) > lasting {
		d.drops = 0
	}
	for {
		d.drops++
		if err := outage.Wait(ctx, d.drops); err != nil {
			return nil, err
		}
		if conn, err := d.dialer.DialContext(ctx, "tcp", d.address); err == nil {
			d.connected = time.Now()
			d.reporter.Back(server)
			return conn, nil
		}
	}
}
