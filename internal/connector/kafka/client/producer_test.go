package client

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/beamcql/beamcql/internal/connector/kafka"
	"github.com/beamcql/beamcql/internal/connector/kafka/kafkatest"
	"github.com/beamcql/beamcql/internal/connector/message"
)

func newProducer(t *testing.T, topic kafkatest.Topic) (_ message.Producer, notices chan string) {
	notices = make(chan string, 64)
	p, err := NewProducer(t.Context(), kafka.Settings{Brokers: topic.Brokers, Topic: topic.Name}, "", func(text string) { notices <- text })
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { p.Close() })
	return p, notices
}

func fakeTopic(t *testing.T, options ...kfake.Opt) (*kfake.Cluster, kafkatest.Topic) {
	cluster := kafkatest.Fake(t, append(options, kfake.SeedTopics(1, "orders"))...)
	return cluster, kafkatest.Topic{Brokers: cluster.ListenAddrs()[0], Name: "orders"}
}

func numbered(from, to int) (messages []message.Message) {
	for i := from; i < to; i++ {
		messages = append(messages, message.Message{Value: []byte(strconv.Itoa(i))})
	}
	return messages
}

func sendInBackground(ctx context.Context, p message.Producer, messages []message.Message) <-chan error {
	sent := make(chan error, 1)
	go func() { sent <- p.Send(ctx, messages) }()
	return sent
}

func wantNumbered(t *testing.T, topic kafkatest.Topic, count int) {
	t.Helper()
	records := topic.Read(t, count)
	for i, r := range records {
		if string(r.Value) != strconv.Itoa(i) || len(records) != count {
			t.Fatalf("record %d of %d is %s, and there should be %d", i, len(records), r.Value, count)
		}
	}
}

func TestSendWaitsForTheAcknowledgement(t *testing.T) {
	t.Parallel()
	cluster, topic := fakeTopic(t)
	acks, release := make(chan int16), make(chan struct{})
	cluster.ControlKey(kmsg.Produce.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		cluster.DropControl()
		acks <- request.(*kmsg.ProduceRequest).Acks
		cluster.SleepControl(func() { <-release })
		return nil, nil, false
	})
	p, _ := newProducer(t, topic)
	sent := sendInBackground(t.Context(), p, numbered(0, 3))
	if wanted := <-acks; wanted != -1 {
		t.Errorf("acks is %d, and not all", wanted)
	}
	select {
	case err := <-sent:
		t.Errorf("Send has returned %v before the broker's answer", err)
		close(release)
	case <-time.After(100 * time.Millisecond):
		close(release)
		if <-sent != nil {
			t.Error("Send has failed")
		}
	}
	wantNumbered(t, topic, 3)
}

func TestRefusalsAreWorded(t *testing.T) {
	t.Parallel()
	for want, refusal := range map[string]*kerr.Error{
		"a compacted topic needs a key": kerr.InvalidRecord,
		"set timestamp = 'now'":         kerr.InvalidTimestamp,
		"max.message.bytes":             kerr.MessageTooLarge,
		`"orders"`:                      kerr.TopicAuthorizationFailed,
	} {
		cluster, topic := fakeTopic(t)
		cluster.ControlKey(kmsg.Produce.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
			cluster.KeepControl()
			asked, response := request.(*kmsg.ProduceRequest).Topics[0], request.ResponseKind().(*kmsg.ProduceResponse)
			response.Topics = []kmsg.ProduceResponseTopic{
				{Topic: asked.Topic, TopicID: asked.TopicID, Partitions: []kmsg.ProduceResponseTopicPartition{{ErrorCode: refusal.Code}}},
			}
			return response, nil, true
		})
		p, _ := newProducer(t, topic)
		if err := p.Send(t.Context(), numbered(0, 1)); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestBrokerThatIsAwayIsWaitedFor(t *testing.T) {
	t.Parallel()
	dir := kfake.DataDir(t.TempDir())
	cluster, topic := fakeTopic(t, dir)
	p, notices := newProducer(t, topic)
	if err := p.Send(t.Context(), numbered(0, 10)); err != nil {
		t.Fatal(err)
	}
	cluster.Close()
	sent := sendInBackground(t.Context(), p, numbered(10, 20))
	if text := <-notices; !strings.Contains(text, "the Kafka broker "+topic.Brokers+" is away, retrying") {
		t.Error(text)
	}
	_, portText, _ := net.SplitHostPort(topic.Brokers)
	port, _ := strconv.Atoi(portText)
	cluster = kafkatest.Fake(t, dir, kfake.Ports(port))
	if err := <-sent; err != nil || !strings.Contains(<-notices, "is back after") {
		t.Fatal(err)
	}
	wantNumbered(t, topic, 20)

	cluster.Close()
	ctx, cancel := context.WithCancel(t.Context())
	sent = sendInBackground(ctx, p, numbered(20, 21))
	<-notices
	cancel()
	if !errors.Is(<-sent, context.Canceled) {
		t.Error("Send has not ended with its context")
	}
}

func TestRealBrokerIsKilled(t *testing.T) {
	const own = "BEAMCQL_KAFKA_IS_OURS"
	t.Parallel()
	if os.Getenv("BEAMCQL_KAFKA_CONTROL") == "" {
		t.Skip("needs a broker: run under testing/kafka.sh")
	}
	run := func(name string, args ...string) {
		command := exec.Command(name, args...)
		command.Env = append(os.Environ(), own+"=1")
		if output, err := command.CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, output)
		}
	}
	if os.Getenv(own) == "" {
		run("../../../../testing/kafka.sh", os.Args[0], "-test.run=^"+t.Name()+"$", "-test.timeout=4m")
		return
	}
	topic := kafkatest.NewTopic(t, 1)
	p, notices := newProducer(t, topic)
	count, begun, restarted, ended := 0, make(chan struct{}), make(chan struct{}), make(chan error)
	go func() {
		for {
			err := p.Send(t.Context(), numbered(count, count+100))
			count += 100
			if count == 100 {
				close(begun)
			}
			select {
			case <-restarted:
			default:
				if err == nil {
					continue
				}
			}
			ended <- err
			return
		}
	}()
	<-begun
	run(os.Getenv("BEAMCQL_KAFKA_CONTROL"), "kill")
	if text := <-notices; !strings.Contains(text, "is away") {
		t.Error(text)
	}
	run(os.Getenv("BEAMCQL_KAFKA_CONTROL"), "start")
	close(restarted)
	if err := <-ended; err != nil {
		t.Fatal(err)
	}
	wantNumbered(t, topic, count)
}
