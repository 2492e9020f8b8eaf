package client

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"
	"cloud.google.com/go/pubsub/v2/pstest"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/beamcql/beamcql/internal/connector/message"
	"github.com/beamcql/beamcql/internal/connector/pubsub"
	"github.com/beamcql/beamcql/internal/connector/pubsub/pubsubtest"
)

func newProducer(t *testing.T) (_ message.Producer, notices chan string) {
	notices = make(chan string, 64)
	p, err := NewProducer(t.Context(), pubsub.Settings{Project: pubsubtest.Project, Topic: pubsubtest.Topic}, func(text string) { notices <- text })
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { p.Close() })
	return p, notices
}

var one = []message.Message{{Value: []byte("1")}}

func TestKeysKeepTheirOrderAcrossRequests(t *testing.T) {
	fake := pubsubtest.Start(t)
	p, _ := newProducer(t)
	keys := []string{"a", "b", ""}
	messages := make([]message.Message, len(keys)*(2*requestMessages+1))
	for i := range messages {
		messages[i] = message.Message{Key: []byte(keys[i%len(keys)]), Value: []byte(strconv.Itoa(i / len(keys)))}
	}
	if err := p.Send(t.Context(), messages); err != nil || len(fake.Messages()) != len(messages) {
		t.Fatal(len(fake.Messages()), err)
	}
	next := map[string]int{}
	for _, m := range fake.Messages() {
		if m.OrderingKey != "" && string(m.Data) != strconv.Itoa(next[m.OrderingKey]) {
			t.Fatalf("message %d of the key %s is %s", next[m.OrderingKey], m.OrderingKey, m.Data)
		}
		next[m.OrderingKey]++
	}
}

func TestDeniedPublishFails(t *testing.T) {
	pubsubtest.Start(t, pstest.WithErrorInjection("Publish", codes.PermissionDenied, "no"))
	p, _ := newProducer(t)
	if err := p.Send(t.Context(), one); !strings.Contains(fmt.Sprint(err), "denies this account access to the topic projects/shop/topics/orders") {
		t.Error(err)
	}
}

// heldBack keeps a fake that has just started from answering a Publish before it has its topic.
type heldBack chan struct{}

func (h heldBack) React(any) (handled bool, _ any, _ error) {
	select {
	case <-h:
		return false, nil, nil
	default:
		return true, (*pubsubpb.PublishResponse)(nil), status.Error(codes.Unavailable, "starting")
	}
}

func TestPublishWaitsForAServiceThatIsAway(t *testing.T) {
	fake := pubsubtest.Start(t)
	p, notices := newProducer(t)
	fake.Close()
	sent := make(chan error)
	go func() { sent <- p.Send(t.Context(), one) }()
	if text := <-notices; !strings.Contains(text, fake.Addr+" is away, retrying") {
		t.Error(text)
	}
	ready := make(heldBack)
	fake = pubsubtest.StartAt(t, fake.Addr, pstest.ServerReactorOption{FuncName: "Publish", Reactor: ready})
	close(ready)
	if err := <-sent; err != nil || len(fake.Messages()) != 1 || !strings.Contains(<-notices, "is back after") {
		t.Error(err, fake.Messages())
	}
}
