// Package message is what the sinks need of a broker's client, so that only programs which import a client link it.
package message

import "context"

// Message is a record for Kafka or Pub/Sub.
type Message struct {
	Key, Value []byte // nil is none, which differs from empty
	Time       int64  // epoch milliseconds; 0 is the time of sending
	Headers    map[string]string
	ID         string // the service's, of one that has been received
}

// Producer sends messages to one topic. It is safe for concurrent use.
type Producer interface {
	// Send returns when the broker has stored all the messages, those of each key in order. It waits for a broker that is away.
	Send(ctx context.Context, messages []Message) error
	Close() error
}

// Size returns the bytes that count against a broker's limit.
func (m Message) Size() int {
	size := len(m.Key) + len(m.Value)
	for name, value := range m.Headers {
		size += len(name) + len(value)
	}
	return size
}
