package connector

import (
	"errors"
	"math"
	"net"
	"slices"
	"strconv"
	"strings"

	"github.com/beamcql/beamcql/internal/diag/secret"
	"github.com/beamcql/beamcql/internal/extension/property"
)

// Kafka is the settings of KafkaInput and KafkaOutput.
type Kafka struct {
	Brokers       string     `json:"brokers,omitzero"`
	Topic         string     `json:"topic,omitzero"`
	Group         string     `json:"group,omitzero"`
	FromBeginning bool       `json:"from_beginning,omitzero"`
	Bounded       bool       `json:"bounded,omitzero"`
	FromTimestamp string     `json:"from_timestamp,omitzero"`
	Afresh        bool       `json:"afresh,omitzero"` // resume = false
	Readers       int64      `json:"readers,omitzero"`
	TLS           bool       `json:"tls,omitzero"`
	CA            string     `json:"ca,omitzero"`          // a PEM file, as the next two are
	Certificate   string     `json:"certificate,omitzero"` // the client's
	PrivateKey    string     `json:"private_key,omitzero"` // of Certificate
	Mechanism     string     `json:"mechanism,omitzero"`   // of SASL
	User          string     `json:"user,omitzero"`        // of SASL
	Password      secret.Ref `json:"password,omitzero"`

	// The rest are KafkaOutput's.
	KeyFormat      string `json:"key_format,omitzero"`
	KeyApart       bool   `json:"key_apart,omitzero"` // the value lacks the key's columns
	Tombstones     bool   `json:"tombstones,omitzero"`
	StampNow       bool   `json:"stamp_now,omitzero"`
	MaxRecordBytes int64  `json:"max_record_bytes,omitzero"`
}

// PubSub is the settings of PubSubInput and PubSubOutput.
type PubSub struct {
	Project      string `json:"project,omitzero"`
	Topic        string `json:"topic,omitzero"`
	Subscription string `json:"subscription,omitzero"`
	FloorFile    string `json:"floor_file,omitzero"`
}

// TCP is the settings of TCPClientInput and TCPClientOutput.
type TCP struct {
	Server      string `json:"server,omitzero"`
	Port        int64  `json:"port,omitzero"`
	Timeout     int64  `json:"timeout_ms,omitzero"`   // in milliseconds
	RecordBytes int64  `json:"record_bytes,omitzero"` // 0 for lines
}

// Address returns host:port, or nothing for the zero TCP.
func (t TCP) Address() string {
	if t.Server == "" {
		return ""
	}
	return net.JoinHostPort(t.Server, strconv.FormatInt(t.Port, 10))
}

// Random is the settings of RandomGen.
type Random struct {
	Unit          string `json:"unit,omitzero"` // of Period and Delay
	Period        int64  `json:"period,omitzero"`
	Rows          int64  `json:"rows,omitzero"` // in each Period, if Paced
	Paced         bool   `json:"paced,omitzero"`
	Total         int64  `json:"total,omitzero"`
	Delay         int64  `json:"delay,omitzero"`
	Seed          int64  `json:"seed,omitzero"`
	Deterministic bool   `json:"deterministic,omitzero"` // there is a Seed

	// Fields has one for each declared column, or none. No property sets it.
	Fields []Field `json:"fields,omitempty"`
}

func text[C any](name, long, doc string, field func(*C) *string) Property[C] {
	return Property[C]{Name: name, Long: long, Doc: doc, Set: func(c *C, value string) error { return setText(field(c), value) }}
}

func flag[C any](name, long, doc string, field func(*C) *bool) Property[C] {
	return Property[C]{Name: name, Long: long, Default: "false", Doc: doc, Set: func(c *C, value string) error { return property.SetBool(field(c), value) }}
}

func integer[C any](name, long, byDefault, doc string, least, most int64, field func(*C) *int64) Property[C] {
	return Property[C]{
		Name: name, Long: long, Default: byDefault, Doc: doc,
		Set: func(c *C, value string) error { return property.SetInt(field(c), value, least, most) },
	}
}

func required[C any](p Property[C]) Property[C] {
	p.Required = true
	return p
}

// kafkaProperties returns those that both directions have, around a direction's own.
func kafkaProperties(own ...Property[Kafka]) []Property[Kafka] {
	return slices.Concat([]Property[Kafka]{
		{Name: "brokers", Long: "operator.kafka.brokers", Default: "localhost:9092", Doc: "`host:port`, with commas between several.", Set: setBrokers},
		required(text("topic", "operator.kafka.topic", "The topic.", func(k *Kafka) *string { return &k.Topic })),
	}, own, []Property[Kafka]{
		flag("tls", "", "Whether to connect by TLS. `tls.ca` and `tls.certificate` imply it.", func(k *Kafka) *bool { return &k.TLS }),
		text("tls.ca", "", "A PEM file of the authorities to trust, in place of the system's.", func(k *Kafka) *string { return &k.CA }),
		text("tls.certificate", "", "A PEM file with the client's certificate, if the broker asks for one.", func(k *Kafka) *string { return &k.Certificate }),
		text("tls.key", "", "A PEM file with that certificate's private key, unless its own file holds it.", func(k *Kafka) *string { return &k.PrivateKey }),
		{
			Name: "sasl.mechanism", Doc: "`PLAIN`, `SCRAM-SHA-256` or `SCRAM-SHA-512`.",
			Set: func(k *Kafka, value string) error {
				return setChoice(&k.Mechanism, value, "PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512")
			},
		},
		text("sasl.userName", "", "The user.", func(k *Kafka) *string { return &k.User }),
		{
			Name: "sasl.password", Secret: true, Doc: "Plain, or `${env:NAME}`.",
			Set: func(k *Kafka, value string) error {
				k.Password = secret.Password(value)
				return nil
			},
		},
	}, unused[Kafka]("operator.kafka.", "zookeepers", "zkSessionTimeout", "zkSyncTime", "messageSerializerClass"))
}

func setBrokers(k *Kafka, value string) error {
	for broker := range strings.SplitSeq(value, ",") {
		host, port, err := net.SplitHostPort(strings.TrimSpace(broker))
		if err != nil || host == "" || property.SetInt(new(int64), port, 1, math.MaxUint16) != nil {
			return errors.New("must be host:port, with commas between several")
		}
	}
	k.Brokers = value
	return nil
}

var (
	pubSubProject = required(text("project", "", "The Google Cloud project.", func(p *PubSub) *string { return &p.Project }))
	pubSubTopic   = text("topic", "", "The topic.", func(p *PubSub) *string { return &p.Topic })
)

var tcpProperties = []Property[TCP]{
	required(text("server", "operator.tcpclient.server", "The host to connect to.", func(t *TCP) *string { return &t.Server })),
	required(integer("port", "operator.tcpclient.port", "", "Its port.", 1, math.MaxUint16, func(t *TCP) *int64 { return &t.Port })),
	integer("sessionTimeout", "operator.tcpclient.sessionTimeout", "20000", "The longest wait for a connection, in milliseconds.",
		0, math.MaxInt32, func(t *TCP) *int64 { return &t.Timeout }),
	integer("packageLength", "operator.tcpclient.packageLength", "", "The bytes of each record. Without it, a record is a line.",
		1, math.MaxInt32, func(t *TCP) *int64 { return &t.RecordBytes }),
}
