package client

import (
	"strings"
	"testing"

	cloud "cloud.google.com/go/pubsub/v2"
	"cloud.google.com/go/pubsub/v2/pstest"
	"google.golang.org/grpc/codes"

	"github.com/beamcql/beamcql/internal/connector/pubsub"
	"github.com/beamcql/beamcql/internal/connector/pubsub/pubsubtest"
)

func checkConnect(t *testing.T, settings pubsub.Settings, want string) {
	t.Helper()
	client, err := Connect(t.Context(), settings, nil)
	if err == nil {
		client.Close()
	}
	if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
		t.Errorf("%+v: got %v, want %q", settings, err, want)
	}
}

func TestConnect(t *testing.T) {
	server := pubsubtest.Start(t)
	for settings, want := range map[pubsub.Settings]string{
		{Project: "shop", Topic: "orders"}:                       "",
		{Project: "shop", Subscription: "billing"}:               "",
		{Project: "other", Topic: "projects/shop/topics/orders"}: "",
		{Project: "shop", Topic: "ordres"}:                       "has no topic projects/shop/topics/ordres\n  hint: did you mean \"orders\"?",
		{Project: "shop", Subscription: "audit"}:                 "has no subscription projects/shop/subscriptions/audit\n  hint: the project has billing",
	} {
		checkConnect(t, settings, want)
	}
	server.Close()
	checkConnect(t, pubsub.Settings{Project: "shop", Topic: "orders"}, "cannot connect to the Pub/Sub emulator "+server.Addr)
}

func TestPublisherNeedNotSeeItsTopic(t *testing.T) {
	pubsubtest.Start(t, pstest.WithErrorInjection("GetTopic", codes.PermissionDenied, "no"))
	checkConnect(t, pubsub.Settings{Project: "shop", Topic: "orders"}, "")
}

func TestUnavailableServiceIsReported(t *testing.T) {
	server, notices := pubsubtest.Start(t), make(chan string, 10)
	client, err := Connect(t.Context(), pubsub.Settings{Project: "shop", Topic: "orders"}, func(text string) { notices <- text })
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	server.Close()
	publisher := client.Publisher("orders")
	defer publisher.Stop()
	result := publisher.Publish(t.Context(), &cloud.Message{Data: []byte("a")})
	if text := <-notices; !strings.Contains(text, "is away, retrying") {
		t.Errorf("got %q", text)
	}
	pubsubtest.StartAt(t, server.Addr)
	if _, err := result.Get(t.Context()); err != nil {
		t.Fatal(err)
	}
	if text := <-notices; !strings.Contains(text, "is back after") {
		t.Errorf("got %q", text)
	}
}
