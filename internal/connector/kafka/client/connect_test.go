package client

import (
	"net"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/beamcql/beamcql/internal/connector/kafka"
	"github.com/beamcql/beamcql/internal/connector/kafka/kafkatest"
	"github.com/beamcql/beamcql/internal/diag/secret"
)

type attempt struct {
	settings kafka.Settings
	want     string // in the error, if there must be one
}

// try makes all attempts at once, since each that fails takes its patience.
func try(t *testing.T, dir string, attempts map[string]attempt) {
	var all sync.WaitGroup
	for name, a := range attempts {
		all.Go(func() {
			client, err := Connect(t.Context(), a.settings, dir, nil)
			if err == nil {
				client.Close()
			}
			if (err == nil) != (a.want == "") || err != nil && !strings.Contains(err.Error(), a.want) {
				t.Errorf("%s: got %v, want %q", name, err, a.want)
			}
			t.Logf("%s: %v", name, err)
		})
	}
	all.Wait()
}

// closedAddress returns one on which nothing listens any more.
func closedAddress(t *testing.T) *net.TCPAddr {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	listener.Close()
	return listener.Addr().(*net.TCPAddr)
}

func TestConnect(t *testing.T) {
	t.Parallel()
	open := kafkatest.Fake(t, kfake.SeedTopics(1, "orders", "refunds")).ListenAddrs()[0]
	locked := kafkatest.Fake(t, kfake.SeedTopics(1, "orders"), kfake.EnableSASL(), kfake.Superuser("SCRAM-SHA-256", "ann", "right")).ListenAddrs()[0]
	misled, closed := kafkatest.Fake(t), closedAddress(t)
	misled.ControlKey(kmsg.Metadata.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		misled.KeepControl()
		response := request.ResponseKind().(*kmsg.MetadataResponse)
		response.Brokers = []kmsg.MetadataResponseBroker{{Host: "127.0.0.1", Port: int32(closed.Port)}}
		return response, nil, true
	})
	login := func(password string) kafka.Settings {
		return kafka.Settings{Brokers: locked, Topic: "orders", Mechanism: "SCRAM-SHA-256", User: "ann", Password: secret.Password(password)}
	}
	try(t, t.TempDir(), map[string]attempt{
		"plain":            {kafka.Settings{Brokers: open, Topic: "orders"}, ""},
		"one dead seed":    {kafka.Settings{Brokers: closed.String() + ", " + open, Topic: "orders"}, ""},
		"wrong address":    {kafka.Settings{Brokers: closed.String(), Topic: "orders"}, "cannot connect to the Kafka broker " + closed.String() + ": connection refused"},
		"misspelt topic":   {kafka.Settings{Brokers: open, Topic: "ordres"}, `hint: did you mean "orders"?`},
		"wrong topic":      {kafka.Settings{Brokers: open, Topic: "x"}, "hint: its topics are orders, refunds"},
		"advertised":       {kafka.Settings{Brokers: misled.ListenAddrs()[0], Topic: "orders"}, "sends its clients to " + closed.String()},
		"password":         {login("right"), ""},
		"wrong password":   {login("wrong"), "password"},
		"unset password":   {login("${env:BEAMCQL_UNSET}"), "sasl.password: the environment has no variable BEAMCQL_UNSET"},
		"no login":         {kafka.Settings{Brokers: locked, Topic: "orders"}, "sasl.mechanism"},
		"no mechanism":     {kafka.Settings{Brokers: locked, Topic: "orders", User: "ann"}, "SASL needs all of"},
		"no authority":     {kafka.Settings{Brokers: open, Topic: "orders", CA: "ca.pem"}, "tls.ca: open "},
		"key, and no more": {kafka.Settings{Brokers: open, Topic: "orders", PrivateKey: "a.key"}, "tls.key needs tls.certificate"},
	})
}

func TestConnectToRealBroker(t *testing.T) {
	t.Parallel()
	dir := os.Getenv("BEAMCQL_KAFKA_CERTIFICATES")
	if dir == "" {
		t.Skip("needs a broker: run under testing/kafka.sh")
	}
	topic := kafkatest.NewTopic(t, 1)
	sasl, mutual := os.Getenv("BEAMCQL_KAFKA_SASL_BROKERS"), os.Getenv("BEAMCQL_KAFKA_TLS_BROKERS")
	login := func(mechanism string, password secret.Ref) kafka.Settings {
		return kafka.Settings{Brokers: sasl, Topic: topic.Name, CA: "ca.pem", Mechanism: mechanism, User: os.Getenv("BEAMCQL_KAFKA_USER"), Password: password}
	}
	attempts := map[string]attempt{
		"certificate":       {kafka.Settings{Brokers: mutual, Topic: topic.Name, CA: "ca.pem", Certificate: "client.pem", PrivateKey: "client.key"}, ""},
		"no certificate":    {kafka.Settings{Brokers: mutual, Topic: topic.Name, CA: "ca.pem"}, "tls.certificate"},
		"unknown authority": {kafka.Settings{Brokers: mutual, Topic: topic.Name, TLS: true}, "tls.ca"},
		"no TLS":            {kafka.Settings{Brokers: mutual, Topic: topic.Name}, "set tls = 'true'"},
		"needless TLS":      {kafka.Settings{Brokers: topic.Brokers, Topic: topic.Name, TLS: true}, "TLS"},
		"no login":          {kafka.Settings{Brokers: sasl, Topic: topic.Name, CA: "ca.pem"}, "sasl.mechanism"},
		"misspelt topic":    {kafka.Settings{Brokers: topic.Brokers, Topic: topic.Name + "s"}, "did you mean \"" + topic.Name},
	}
	for _, mechanism := range []string{"PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"} {
		attempts[mechanism] = attempt{login(mechanism, "${env:BEAMCQL_KAFKA_PASSWORD}"), ""}
		attempts[mechanism+", wrong password"] = attempt{login(mechanism, secret.Password("wrong")), `refused the user "beamcql" or its password`}
	}
	try(t, dir, attempts)
}
