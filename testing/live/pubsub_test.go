package live

import (
	"cmp"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"
	"cloud.google.com/go/pubsub/v2/pstest"
)

const (
	pubSubTopic  = "projects/shop/topics/orders"
	subscription = "SOURCE PubSubInput PROPERTIES (project = 'shop', subscription = 'billing'"
)

// service is Pub/Sub's fake. Unlike pubsubtest's it leaves this process's environment alone, so its tests can run in parallel.
type service struct {
	testing.TB
	*pstest.Server
	dir string
}

func newService(t testing.TB) service {
	t.Helper()
	s := service{t, pstest.NewServerWithAddress("127.0.0.1:0"), t.TempDir()}
	t.Cleanup(func() { s.Close() })
	_, err := s.GServer.CreateTopic(t.Context(), &pubsubpb.Topic{Name: pubSubTopic})
	check(t, err)
	_, err = s.GServer.CreateSubscription(t.Context(), &pubsubpb.Subscription{Name: "projects/shop/subscriptions/billing", Topic: pubSubTopic, AckDeadlineSeconds: 10})
	check(t, err)
	return s
}

func (s service) run(script string, flags ...string) *process {
	s.Helper()
	p := command(s, s.dir, script, flags...)
	p.Env = append(p.Env, "PUBSUB_EMULATOR_HOST="+s.Addr)
	return p.start()
}

func (s service) acknowledged() (n int64) {
	for _, m := range s.Messages() {
		n += int64(min(m.Acks, 1))
	}
	return n
}

// floor returns the committed watermark in the floorFile, or 0. Acknowledgements may stay behind it, since they go by
// whole batches.
func (s service) floor() int64 {
	var saved struct{ Floor int64 }
	if text, err := os.ReadFile(s.floorFile()); !errors.Is(err, fs.ErrNotExist) {
		check(s, cmp.Or(err, json.Unmarshal(text, &saved)))
	}
	return saved.Floor
}

func (s service) floorFile() string { return filepath.Join(s.dir, ".beamcql", "shop.billing.floor") }

func TestMessagesAreAcknowledgedOnlyOnceTheirWindowIsWritten(t *testing.T) {
	t.Parallel()
	s := newService(t)
	s.Publish(pubSubTopic, []byte("1000"), nil)
	s.Publish(pubSubTopic, []byte("7200000"), nil)
	p := s.run("CREATE INPUT STREAM s (t LONG) " + subscription + ", event.time = 't'); SELECT min(t) FROM s[RANGE 30 MINUTES BATCH]")
	p.prints("1000")
	open := s.Publish(pubSubTopic, []byte("14400000"), nil)
	p.await("acknowledging the first two", func() bool { return s.acknowledged() >= 2 })
	p.interrupt()
	if s.Message(open).Acks > 0 || !slices.Equal(p.stdout.lines(), []string{"1000", "7200000"}) {
		t.Errorf("the open window's message has %d acknowledgements, after the results %q", s.Message(open).Acks, p.stdout.lines())
	}
}

func TestAPoisonMessageIsNeverAcknowledgedUnlessSkipped(t *testing.T) {
	t.Parallel()
	s := newService(t)
	id := s.Publish(pubSubTopic, []byte("poison"), nil)
	script := "CREATE INPUT STREAM s (n INT, a MAP<STRING, STRING>) " + subscription + ", attributes.column = 'a'); SELECT n, a['k'] FROM s"
	s.run(script).exits(1).says("message " + id + `: the record "poison"`)
	if s.acknowledged() != 0 {
		t.Error("it was acknowledged")
	}
	s.Publish(pubSubTopic, []byte("1"), map[string]string{"k": "v"})
	p := s.run(script, "--set", "on.error=skip")
	p.prints("1,v")
	p.await("acknowledging both", func() bool { return s.acknowledged() == 2 })
	p.interrupt()

	check(t, os.WriteFile(s.floorFile(), []byte(`{"version": 2}`), 0o666))
	s.run(script).exits(1).says("shop.billing.floor is damaged, or was written by a newer release")
}

func TestATopicGetsASubscriptionForTheJob(t *testing.T) {
	t.Parallel()
	s := newService(t)
	subscriptions := func() int {
		list, err := s.GServer.ListSubscriptions(t.Context(), &pubsubpb.ListSubscriptionsRequest{Project: "projects/shop"})
		check(t, err)
		return len(list.GetSubscriptions())
	}
	p := s.run("CREATE INPUT STREAM s (v STRING) SOURCE PubSubInput PROPERTIES (project = 'shop', topic = 'orders'); SELECT * FROM s")
	p.await("subscribing", func() bool { return subscriptions() == 2 })
	s.Publish(pubSubTopic, []byte("hello"), nil)
	p.prints("hello")
	p.interrupt()
	if subscriptions() != 1 {
		t.Error("its subscription is left")
	}
}

func TestWhatPubSubCannotDoIsRefused(t *testing.T) {
	t.Parallel()
	s := newService(t)
	s.run("CREATE INPUT STREAM s (n INT) " + subscription + "); SELECT count(*) FROM s[RANGE 2 HOURS BATCH]").exits(1).says("span over 90 minutes")
	s.run("CREATE INPUT STREAM s (n INT) SOURCE PubSubInput PROPERTIES (project = 'shop', subscription = 'biling'); SELECT * FROM s").exits(1).
		says("has no subscription projects/shop/subscriptions/biling\n  hint: did you mean \"billing\"?")
}

// asBacklog makes the fake date its messages a minute ago.
func (s service) asBacklog() {
	s.SetTimeNowFunc(func() time.Time { return time.Now().Add(-time.Minute) })
}
