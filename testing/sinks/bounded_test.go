package sinks

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/beamcql/beamcql/cql"
	"github.com/beamcql/beamcql/internal/connector/kafka/kafkatest"
	"github.com/beamcql/beamcql/internal/connector/pubsub/pubsubtest"
	"github.com/beamcql/beamcql/sdk"
)

// The rows are out of order, so that a sink which does not sort them shows.
const someOrders = "3000,b,30\n1000,a,10\n4000,,40\n2000,a,\n"

func toSink(serde, sink, properties string) string {
	return fmt.Sprintf("CREATE OUTPUT STREAM o (shop STRING, cents LONG) SERDE %s SINK %s PROPERTIES (%s);\nINSERT INTO o SELECT shop, cents FROM orders;", serde, sink, properties)
}

func topicProperties(topic kafkatest.Topic) string {
	return fmt.Sprintf("brokers = '%s', topic = '%s'", topic.Brokers, topic.Name)
}

func showRecords(records []*kgo.Record) (lines string) {
	show := func(part []byte) string {
		if part == nil {
			return "none"
		}
		return "<" + string(part) + ">"
	}
	for _, r := range records {
		lines += show(r.Key) + " " + show(r.Value) + "\n"
	}
	return lines
}

func TestKafkaRecords(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ serde, properties, want string }{
		{"CsvSerDe", "", "none <a,10>\nnone <a,>\nnone <b,30>\nnone <,40>\n"},
		{"CsvSerDe", ", key = 'SHOP'", "<a> <a,10>\n<a> <a,>\n<b> <b,30>\nnone <,40>\n"},
		{"CsvSerDe", ", key = 'cents', key.inValue = 'false'", "<10> <a>\nnone <a>\n<30> <b>\n<40> <>\n"},
		{"CsvSerDe", ", key = 'shop', tombstones = 'true'", "<a> <a,10>\n<a> none\n<b> <b,30>\nnone <,40>\n"},
		{"SimpleSerDe", ", key = 'cents, shop', key.format = 'JsonSerDe'", `<{"cents":10,"shop":"a"}> <a,10>
<{"cents":null,"shop":"a"}> <a,>
<{"cents":30,"shop":"b"}> <b,30>
<{"cents":40,"shop":null}> <,40>
`},
	} {
		topic := kafkatest.NewTopic(t, 1)
		if _, _, err := runBounded(t, someOrders, toSink(c.serde, "KafkaOutput", topicProperties(topic)+", timestamp = 'now'"+c.properties)); err != nil {
			t.Fatal(err)
		}
		if got := showRecords(topic.Read(t, 4)); got != c.want {
			t.Errorf("%s: got\n%swant\n%s", c.properties, got, c.want)
		}
	}
}

func TestKafkaTimestamps(t *testing.T) {
	t.Parallel()
	topic, start := kafkatest.NewTopic(t, 1), time.Now().Truncate(time.Millisecond)
	recent, ahead := start.Add(-time.Hour), start.Add(24*time.Hour)
	input := fmt.Sprintf("-5,a,1\n1000,a,2\n%d,a,3\n%d,a,4\n", recent.UnixMilli(), ahead.UnixMilli())
	_, notices, err := runBounded(t, input, toSink("CsvSerDe", "KafkaOutput", topicProperties(topic)))
	if err != nil || !strings.Contains(notices, "keeps records for 168h0m0s from their timestamps") {
		t.Fatalf("got %v, and the notices %q", err, notices)
	}
	records := topic.Read(t, 4)
	isNow := func(i int) bool {
		return !records[i].Timestamp.Before(start) && !records[i].Timestamp.After(time.Now())
	}
	if !isNow(0) || records[1].Timestamp.UnixMilli() != 1000 || !records[2].Timestamp.Equal(recent) || !isNow(3) {
		t.Errorf("got %v, %v, %v and %v", records[0].Timestamp, records[1].Timestamp, records[2].Timestamp, records[3].Timestamp)
	}
}

// The partitions are those of Java's producer, by the hashes in Kafka's own test of murmur2.
func TestKafkaKeysPickPartitions(t *testing.T) {
	t.Parallel()
	const partitions = 7
	hashes := map[string]int32{"21": -973932308, "foobar": -790332482, "abc": 479470107}
	topic := kafkatest.NewTopic(t, partitions)
	if _, _, err := runBounded(t, "0,21,1\n0,foobar,1\n0,abc,1\n", toSink("CsvSerDe", "KafkaOutput", topicProperties(topic)+", key = 'shop'")); err != nil {
		t.Fatal(err)
	}
	for _, r := range topic.Read(t, 3) {
		if want := hashes[string(r.Key)] & 0x7fffffff % partitions; r.Partition != want {
			t.Errorf("the key %s went to partition %d, want %d", r.Key, r.Partition, want)
		}
	}
}

func TestRecordTooLarge(t *testing.T) {
	t.Parallel()
	topic := kafkatest.NewTopic(t, 1)
	input, script := "0,a,1\n0,"+strings.Repeat("x", 50)+",2\n0,c,3\n", toSink("CsvSerDe", "KafkaOutput", topicProperties(topic)+", maxRecordBytes = '20'")
	_, _, err := runBounded(t, input, script)
	wantError(t, err, "in.csv:2: bad row in stream o (q.cql:3): the record has 52 bytes, and maxRecordBytes is 20")
	if _, _, err = runBounded(t, input, "SET on.error = 'skip';"+script); err != nil {
		t.Fatal(err)
	}
	if got := showRecords(topic.Read(t, 2)); got != "none <a,1>\nnone <c,3>\n" { // the job that failed sent nothing
		t.Errorf("got %s", got)
	}
}

func TestWrongTopicFailsWithoutRows(t *testing.T) {
	t.Parallel()
	topic := kafkatest.NewTopic(t, 1)
	name := topic.Name
	topic.Name += "s"
	_, _, err := runBounded(t, "", toSink("CsvSerDe", "KafkaOutput", topicProperties(topic)))
	wantError(t, err, fmt.Sprintf("q.cql:3: stream o: there is no topic %q on %s\n  hint: did you mean %q?", topic.Name, topic.Brokers, name))
}

func TestPubSubMessages(t *testing.T) {
	fake := pubsubtest.Start(t)
	if _, _, err := runBounded(t, someOrders, toSink("JsonSerDe", "PubSubOutput", "project = 'shop', topic = 'orders', key = 'shop'")); err != nil {
		t.Fatal(err)
	}
	byKey := map[string]string{}
	for _, m := range fake.Messages() {
		byKey[m.OrderingKey] += string(m.Data)
	}
	if got, want := fmt.Sprint(byKey), `map[:{"shop":null,"cents":40} a:{"shop":"a","cents":10}{"shop":"a","cents":null} b:{"shop":"b","cents":30}]`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	_, _, err := runBounded(t, someOrders, toSink("JsonSerDe", "PubSubOutput", "project = 'shop', topic = 'order'"))
	wantError(t, err, `has no topic projects/shop/topics/order`)
	_, _, err = runBounded(t, someOrders,
		"CREATE OUTPUT STREAM o (shop STRING) SINK PubSubOutput PROPERTIES (project = 'shop', topic = 'orders'); INSERT INTO o SELECT shop FROM orders")
	wantError(t, err, "in.csv:3: bad row in stream o (q.cql:3): the message is empty")
}

func TestTCPRecords(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ serde, properties, input, want string }{
		{"CsvSerDe", "", someOrders, "a,10\na,\nb,30\n,40\n"},
		{"BinarySerDe PROPERTIES (attributesLength = '2,8')", ", packageLength = '10'", "0,a,1\n0,bc,2\n", "a\x00\x00\x00\x00\x00\x00\x00\x00\x01bc\x00\x00\x00\x00\x00\x00\x00\x02"},
	} {
		s := newServer(t, "127.0.0.1:0")
		if _, _, err := runBounded(t, c.input, toSink(c.serde, "TCPClientOutput", s.properties()+c.properties)); err != nil {
			t.Fatal(err)
		}
		<-s.ended
		if s.String() != c.want || len(s.conns) != 1 {
			t.Errorf("got %q over %d connections, want %q over one", s, len(s.conns), c.want)
		}
	}
	_, _, err := runBounded(t, "0,a,10\n0,a,100\n", toSink("CsvSerDe", "TCPClientOutput", newServer(t, "127.0.0.1:0").properties()+", packageLength = '4'"))
	wantError(t, err, "in.csv:2: bad row in stream o (q.cql:3): the record has 5 bytes, and packageLength is 4")
}

func TestFaultsOfDeclarations(t *testing.T) {
	t.Parallel()
	for want, c := range map[string][3]string{
		"only a file can have a header":        {"CsvSerDe PROPERTIES (header = 'true')", "KafkaOutput", "topic = 't'"},
		"has no form for a single record":      {"ParquetSerDe", "PubSubOutput", "project = 'p', topic = 't'"},
		"records of AvroSerDe are not lines":   {"AvroSerDe", "TCPClientOutput", "server = '127.0.0.1', port = '1'"},
		`did you mean "shop"?`:                 {"CsvSerDe", "KafkaOutput", "topic = 't', key = 'shpo'"},
		"several columns needs key.format":     {"CsvSerDe", "KafkaOutput", "topic = 't', key = 'shop, cents'"},
		"an ordering key is one column":        {"CsvSerDe", "PubSubOutput", "project = 'p', topic = 't', key = 'shop, cents'"},
		"need the property key":                {"CsvSerDe", "KafkaOutput", "topic = 't', tombstones = 'true'"},
		"so none is left for the value":        {"CsvSerDe", "KafkaOutput", "topic = 't', key = 'shop, cents', key.format = 'CsvSerDe', key.inValue = 'false'"},
		"SASL needs all of sasl.mechanism, sa": {"CsvSerDe", "KafkaOutput", "topic = 't', sasl.userName = 'ann'"},
	} {
		_, err := sdk.Compile("q.cql", orders+toSink(c[0], c[1], c[2]), cql.Options{})
		wantError(t, err, want)
		if err != nil && !slices.Contains(strings.Split(err.Error(), ":"), "3") {
			t.Errorf("%v is not at line 3", err)
		}
	}
}

func TestKafkaWithTLSAndALogin(t *testing.T) {
	t.Parallel()
	brokers := os.Getenv("BEAMCQL_KAFKA_SASL_BROKERS")
	if brokers == "" {
		t.Skip("needs a broker: run under testing/kafka.sh")
	}
	topic := kafkatest.NewTopic(t, 1)
	send := func(password string) error {
		_, _, err := runBounded(t, "0,a,1\n", toSink("CsvSerDe", "KafkaOutput", fmt.Sprintf(
			"brokers = '%s', topic = '%s', tls.ca = '%s/ca.pem', sasl.mechanism = 'SCRAM-SHA-512', sasl.userName = '%s', sasl.password = '%s'",
			brokers, topic.Name, os.Getenv("BEAMCQL_KAFKA_CERTIFICATES"), os.Getenv("BEAMCQL_KAFKA_USER"), password)))
		return err
	}
	err := send("hunter2")
	wantError(t, err, `refused the user "beamcql" or its password`)
	if strings.Contains(fmt.Sprint(err), "hunter2") {
		t.Errorf("%v shows the password", err)
	}
	if err := send("${env:BEAMCQL_KAFKA_PASSWORD}"); err != nil {
		t.Fatal(err)
	}
	if got := showRecords(topic.Read(t, 1)); got != "none <a,1>\n" {
		t.Errorf("got %s", got)
	}
}
