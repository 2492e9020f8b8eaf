package connector

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/beamcql/beamcql/internal/data/types"
	"github.com/beamcql/beamcql/internal/extension/property"
	"github.com/beamcql/beamcql/internal/format"
)

// The names of the sinks that send to a server.
const (
	KafkaOutput  = "KafkaOutput"
	PubSubOutput = "PubSubOutput"
	TCPOutput    = "TCPClientOutput"
)

// HasTopic reports whether the sink is Kafka or Pub/Sub.
func (s Sink) HasTopic() bool { return s.Name == KafkaOutput || s.Name == PubSubOutput }

// Sends reports whether the sink sends each record on its own to a server.
func (s Sink) Sends() bool { return s.HasTopic() || s.Name == TCPOutput }

var orderedProperty = Property[Sink]{
	Name: "ordered", Default: "true", Doc: "`false` skips the sort, and writes rows in any order.",
	Set: func(s *Sink, value string) error { return setOpposite(&s.Unordered, value) },
}

func setOpposite(to *bool, value string) error {
	err := property.SetBool(to, value)
	*to = !*to
	return err
}

func sinkKey(doc string) Property[Sink] {
	return text("key", "", doc, func(s *Sink) *string { return &s.Key })
}

var kafkaOutput = &Spec[Sink]{
	Name: KafkaOutput, Class: "operator.outputstream.KafkaFunctionOp",
	Doc: "Writes a record for each row to a Kafka topic, which must exist. See [sending](#sending).",
	Properties: slices.Insert(within(func(s *Sink) *Kafka { return &s.Kafka }, kafkaProperties(
		Property[Kafka]{
			Name: "key.format", Doc: "`JsonSerDe`, `CsvSerDe`, `SimpleSerDe` or `AvroSerDe`. Without it the key is one column's text, or its bytes, and NULL is no key.",
			Set: func(k *Kafka, value string) error {
				return setChoice(&k.KeyFormat, value, format.JSON, format.CSV, format.Simple, format.Avro)
			},
		},
		Property[Kafka]{
			Name: "key.inValue", Default: "true", Doc: "Whether the value has the key's columns too.",
			Set: func(k *Kafka, value string) error { return setOpposite(&k.KeyApart, value) },
		},
		flag("tombstones", "", "Whether a row that is NULL in all but its key is written without a value, which deletes the key from a compacted topic.",
			func(k *Kafka) *bool { return &k.Tombstones }),
		Property[Kafka]{
			Name: "timestamp", Default: "row",
			Doc: "A record's timestamp: `row` for the row's time, or `now`. A row that has no time, or one before 1970 or over half an hour ahead, gets the clock's.",
			Set: func(k *Kafka, value string) error {
				i, err := property.OneOf(value, "row", "now")
				k.StampNow = i == 1
				return err
			},
		},
		integer("maxRecordBytes", "", "1000000", "A row whose key and value are longer is a bad row. The topic's `max.message.bytes` must allow a little more.",
			1, 50<<20, func(k *Kafka) *int64 { return &k.MaxRecordBytes }),
	)...), 2, orderedProperty, sinkKey("The columns, with commas between them, of a record's key. The key picks the partition as Java's producer does.")),
}

var pubSubOutput = &Spec[Sink]{
	Name: PubSubOutput,
	Doc:  "Publishes a message for each row to a Google Cloud Pub/Sub topic, which must exist. It honours `PUBSUB_EMULATOR_HOST`. See [sending](#sending).",
	Properties: append(within(func(s *Sink) *PubSub { return &s.PubSub }, pubSubProject, required(pubSubTopic)),
		orderedProperty, sinkKey("The column whose text is a message's ordering key. Pub/Sub keeps no order without one.")),
}

var tcpOutput = &Spec[Sink]{
	Name: TCPOutput, Class: "operator.outputstream.TCPSenderFuncOp",
	Doc: "Connects to a server and writes a line for each row. With `packageLength`, records have no ends, and one of another length is a bad row. " +
		"See [sending](#sending).",
	Properties: append(within(func(s *Sink) *TCP { return &s.TCP }, tcpProperties...), orderedProperty),
}

// MessageColumns returns the columns of a message's key and those of its value.
func (s Sink) MessageColumns(declared types.Schema) (key, value types.Schema) {
	for _, name := range s.KeyColumns() {
		if i := slices.IndexFunc(declared, func(c types.Column) bool { return strings.EqualFold(c.Name, name) }); i >= 0 {
			key = append(key, declared[i])
		}
	}
	return key, slices.DeleteFunc(slices.Clone(declared), func(c types.Column) bool { return s.Kafka.KeyApart && key.Index(c.Name) >= 0 })
}

// KeyFormat returns nil if a message's key is bare. Otherwise the key's times are written as those of its value.
func (s Sink) KeyFormat(value format.Config) *format.Config {
	if s.Kafka.KeyFormat == "" {
		return nil
	}
	return &format.Config{Name: s.Kafka.KeyFormat, Zone: value.Zone, TimestampFormat: value.TimestampFormat, DateFormat: value.DateFormat}
}

// CheckSending says why a sink that Sends cannot write these columns in a format.
func (s Sink) CheckSending(declared types.Schema, serde format.Config) error {
	key, value := s.MessageColumns(declared)
	keySerde := s.KeyFormat(serde)
	switch {
	case serde.Header == format.HeaderPresent:
		return errors.New("each record stands alone, and only a file can have a header")
	case s.Name == TCPOutput && s.TCP.RecordBytes == 0 && serde.Name == format.Avro:
		return fmt.Errorf("records of %s are not lines, so the server could not tell them apart", serde.Name)
	case s.Key == "" && (keySerde != nil || s.Kafka.KeyApart || s.Kafka.Tombstones):
		return errors.New("key.format, key.inValue and tombstones need the property key")
	case len(value) == 0, s.Kafka.Tombstones && len(key) == len(declared):
		return errors.New("every column is in the key, so none is left for the value")
	case len(key) > 1 && s.Name == PubSubOutput:
		return errors.New("an ordering key is one column")
	case len(key) > 1 && keySerde == nil:
		return errors.New("a key of several columns needs key.format, such as 'JsonSerDe'")
	case keySerde != nil && !HoldsArrays(keySerde.Name) && slices.ContainsFunc(key, func(c types.Column) bool { return c.Type.Kind >= types.Array }):
		return fmt.Errorf("key.format: %s cannot hold a nested value", keySerde.Name)
	case keySerde != nil && keySerde.Check() == nil:
		if err := keySerde.CheckColumns(key, true); err != nil {
			return fmt.Errorf("key.format: %w", err)
		}
	}
	return cmp.Or(s.Kafka.CheckLogin(), serde.CheckAlone(value, true))
}

// CheckLogin says which property of SASL or TLS lacks another.
func (k Kafka) CheckLogin() error {
	if given := []bool{k.Mechanism != "", k.User != "", k.Password != ""}; slices.Contains(given, true) && slices.Contains(given, false) {
		return errors.New("SASL needs all of sasl.mechanism, sasl.userName and sasl.password")
	}
	if k.PrivateKey != "" && k.Certificate == "" {
		return errors.New("tls.key needs tls.certificate")
	}
	return nil
}

// addTo gives the properties that both directions have. A password that is already hidden would be hidden anew, so k is first rid of it.
func (k *Kafka) addTo(given values) {
	if k.Password.Plain() {
		k.Password = ""
	}
	given["brokers"], given["topic"], given["tls"], given["sasl.password"] = k.Brokers, k.Topic, k.TLS, k.Password
	given.addTexts(map[string]string{"tls.ca": k.CA, "tls.certificate": k.Certificate, "tls.key": k.PrivateKey, "sasl.mechanism": k.Mechanism, "sasl.userName": k.User})
}

func (t TCP) addTo(given values) {
	given["server"], given["port"], given["sessionTimeout"] = t.Server, t.Port, t.Timeout
	if t.RecordBytes != 0 {
		given["packageLength"] = t.RecordBytes
	}
}

// addSending gives the properties of a sink that Sends.
func (s *Sink) addSending(given values) {
	s.Kafka.addTo(given)
	s.TCP.addTo(given)
	given["key.inValue"], given["tombstones"], given["maxRecordBytes"] = !s.Kafka.KeyApart, s.Kafka.Tombstones, s.Kafka.MaxRecordBytes
	given["timestamp"] = map[bool]string{false: "row", true: "now"}[s.Kafka.StampNow]
	given.addTexts(map[string]string{"key.format": s.Kafka.KeyFormat, "project": s.PubSub.Project, "topic": s.PubSub.Topic})
}

// addTexts gives those that are not empty.
func (given values) addTexts(texts map[string]string) {
	for name, value := range texts {
		if value != "" {
			given[name] = value
		}
	}
}
