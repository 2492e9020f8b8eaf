// Package pubsubtest gives tests Pub/Sub's fake, and so keeps them from Google Cloud.
package pubsubtest

import (
	"sync"
	"testing"

	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"
	"cloud.google.com/go/pubsub/v2/pstest"
)

// The names of what Start makes.
const (
	Project      = "shop"
	Topic        = "orders"
	Subscription = "billing"
)

// Server is a fake that may be closed before its test ends.
type Server struct {
	*pstest.Server
	Close func()
}

// Start runs a fake on loopback for the length of a test, with one topic and its subscription, and sets PUBSUB_EMULATOR_HOST.
func Start(t testing.TB, options ...pstest.ServerReactorOption) Server {
	t.Helper()
	return StartAt(t, "127.0.0.1:0", options...)
}

// StartAt is Start at the address of a fake that has been closed.
func StartAt(t testing.TB, address string, options ...pstest.ServerReactorOption) Server {
	t.Helper()
	fake := pstest.NewServerWithAddress(address, options...)
	server := Server{fake, sync.OnceFunc(func() { fake.Close() })}
	t.Cleanup(server.Close)
	t.Setenv("PUBSUB_EMULATOR_HOST", server.Addr)
	topic, err := server.GServer.CreateTopic(t.Context(), &pubsubpb.Topic{Name: "projects/" + Project + "/topics/" + Topic})
	if err == nil {
		_, err = server.GServer.CreateSubscription(t.Context(), &pubsubpb.Subscription{
			Name: "projects/" + Project + "/subscriptions/" + Subscription, Topic: topic.Name, AckDeadlineSeconds: 10,
		})
	}
	if err != nil {
		t.Fatal(err)
	}
	return server
}
