package message

import (
	"errors"
	"fmt"
	"unicode/utf8"
)

// MostForPubSub is the most bytes of one message. The service takes 10 MB in a request, which has a little more in it.
const MostForPubSub = 9_990_000

// CheckForPubSub says why the service would refuse a message, and with it all the others of its request.
func (m Message) CheckForPubSub() error {
	const mostKeyBytes = 1024
	switch {
	case len(m.Value) == 0 && len(m.Headers) == 0:
		return errors.New("the message is empty, and Pub/Sub takes no such")
	case m.Size() > MostForPubSub:
		return fmt.Errorf("the message has %d bytes, and Pub/Sub takes at most %d", m.Size(), MostForPubSub)
	case len(m.Key) > mostKeyBytes || !utf8.Valid(m.Key):
		return fmt.Errorf("the ordering key has %d bytes, and must be UTF-8 of at most %d", len(m.Key), mostKeyBytes)
	}
	return nil
}
