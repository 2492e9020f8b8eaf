package tcp

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"time"

	"github.com/beamcql/beamcql/internal/connector/live"
	"github.com/beamcql/beamcql/internal/connector/message"
	"github.com/beamcql/beamcql/internal/connector/retry"
	"github.com/beamcql/beamcql/internal/format"
)

// reader reads one connection after another, and numbers their records. It stops reading while the channel received is
// full, which slows the server down.
type reader struct {
	*live.Decoder
	name     string
	next     int64
	received chan []message.Message
	stop     context.CancelFunc
}

// Open is for live.Readable.
func (c *Source) Open(ctx context.Context, s live.Spec) (live.Source, error) {
	decoder, err := live.NewDecoder(s)
	if err != nil {
		return nil, err
	}
	dialer := NewDialer(c.Settings, s.Notice)
	conn, err := dialer.Dial(ctx)
	if err != nil {
		return nil, err
	}
	f := framer{size: int(c.Settings.RecordBytes)}
	if f.size == 0 { // a binary record has no line end
		f.size = int(s.Format.Traits().RecordBytes)
	}
	t := &reader{Decoder: decoder, name: c.Settings.Address(), next: max(s.From[0], 1), received: make(chan []message.Message, 16)}
	ctx, t.stop = context.WithCancel(context.WithoutCancel(ctx))
	go func() {
		defer close(t.received)
		for err := error(nil); err == nil; {
			if cause := t.receive(ctx, conn, f); ctx.Err() == nil {
				conn, err = dialer.Redial(ctx, cause)
			} else {
				return
			}
		}
	}()
	return t, nil
}

// receive reads a connection to its end, and returns the cause of that.
func (t *reader) receive(ctx context.Context, conn net.Conn, f framer) error {
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	buffer := make([]byte, 64<<10)
	for {
		n, err := conn.Read(buffer)
		messages := f.add(buffer[:n])
		if err != nil && ctx.Err() == nil {
			messages = f.end(messages, err)
		}
		if len(messages) > 0 {
			t.received <- messages
		}
		if errors.Is(err, io.EOF) {
			return errors.New("it closed the connection")
		}
		if err != nil {
			return err
		}
	}
}

func (t *reader) Partitions() ([]live.Partition, error) {
	return []live.Partition{{Name: t.name, Next: t.next, CaughtUp: len(t.received) == 0}}, nil
}

func (t *reader) Poll(ctx context.Context, wait time.Duration, _ map[int]bool) ([]live.Batch, error) {
	reads, _ := live.Receive(ctx, t.received, wait, cap(t.received))
	return t.decode(reads), nil
}

func (t *reader) decode(reads [][]message.Message) (batches []live.Batch) {
	for _, messages := range reads {
		for i := range messages {
			messages[i].Position = t.next
			t.next++
		}
		batches = t.Decode(batches, 0, messages, t.next)
	}
	return batches
}

func (t *reader) rest() (reads [][]message.Message) {
	t.stop()
	for messages := range t.received {
		reads = append(reads, messages)
	}
	return reads
}

func (t *reader) Rest() ([]live.Batch, error) { return t.decode(t.rest()), nil }

func (t *reader) Close() error {
	t.rest()
	return nil
}

// framer cuts a stream of bytes into lines, or into records of a size.
type framer struct {
	size     int
	partial  []byte
	skipping bool // the rest of a line that is too long
}

func (f *framer) add(data []byte) (messages []message.Message) {
	searched := len(f.partial)
	f.partial = append(f.partial, data...)
	if f.size == 0 {
		messages = slices.Grow(messages, bytes.Count(data, []byte("\n")))
	}
	for f.size > 0 && len(f.partial) >= f.size {
		messages = append(messages, message.Message{Value: f.partial[:f.size]})
		f.partial = f.partial[f.size:]
	}
	for f.size == 0 {
		end := bytes.IndexByte(f.partial[searched:], '\n')
		if end < 0 {
			break
		}
		if line := f.partial[:searched+end]; !f.skipping && len(bytes.TrimSpace(line)) > 0 {
			messages = append(messages, message.Message{Value: bytes.TrimSuffix(line, []byte("\r"))})
		}
		f.partial = f.partial[searched+end+1:]
		f.skipping = false
		searched = 0
	}
	if f.size == 0 && len(f.partial) > format.MaxRecordBytes && !f.skipping {
		damage := fmt.Sprintf("the line is longer than %d MiB; records without line ends need packageLength", format.MaxRecordBytes>>20)
		messages = append(messages, message.Message{Value: bytes.Clone(f.partial[:100]), Damage: damage})
		f.skipping = true
	}
	if f.skipping {
		f.partial = nil
	}
	return messages
}

// end adds what is left when a connection ends. As in a file, the last line needs no line end.
func (f *framer) end(messages []message.Message, cause error) []message.Message {
	last := message.Message{Value: f.partial}
	switch {
	case len(f.partial) == 0 || f.size == 0 && len(bytes.TrimSpace(f.partial)) == 0:
		return messages
	case f.size > 0:
		last.Damage = fmt.Sprintf("the connection ended after %d of the record's %d bytes", len(f.partial), f.size)
	case !errors.Is(cause, io.EOF):
		last.Damage = fmt.Sprintf("the connection broke within the line: %v", retry.Cause(cause))
	}
	return append(messages, last)
}
