package tcp

import (
	"context"
	"errors"
	"io"
	"net"
	"strings"
	"testing"
)

func listen(t *testing.T, address string) (net.Listener, Settings) {
	t.Helper()
	listener, err := net.Listen("tcp", address)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	return listener, Settings{Server: "127.0.0.1", Port: int64(listener.Addr().(*net.TCPAddr).Port), Timeout: 20_000}
}

func TestWrongAddress(t *testing.T) {
	t.Parallel()
	listener, settings := listen(t, "127.0.0.1:0")
	listener.Close()
	_, err := NewDialer(settings, nil).Dial(t.Context())
	if want := "cannot connect to " + settings.Address() + ": connection refused"; err == nil || err.Error() != want {
		t.Errorf("got %v, want %s", err, want)
	}
}

func TestRedial(t *testing.T) {
	t.Parallel()
	listener, settings := listen(t, "127.0.0.1:0")
	var notices []string
	dialer := NewDialer(settings, func(text string) { notices = append(notices, text) })
	conn, err := dialer.Dial(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	conn.Close()
	listener.Close()
	stopped, stop := context.WithCancel(t.Context())
	stop()
	if _, err := dialer.Redial(stopped, io.EOF); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v from a job that has stopped", err)
	}
	listen(t, settings.Address())
	if conn, err = dialer.Redial(t.Context(), io.EOF); err != nil {
		t.Fatal(err)
	}
	conn.Close()
	server := "the TCP server " + settings.Address()
	if len(notices) != 2 || notices[0] != server+" is away, retrying: EOF" || !strings.HasPrefix(notices[1], server+" is back after ") {
		t.Errorf("got %q", notices)
	}
}
