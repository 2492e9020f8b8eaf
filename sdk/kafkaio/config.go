// Package kafkaio reads and writes Kafka topics in a Beam pipeline, in pure Go.
//
// Importing it also lets scripts use KafkaInput and KafkaOutput:
//
//	import _ "github.com/beamcql/beamcql/sdk/kafkaio"
package kafkaio

import (
	"errors"
	"reflect"
	"strings"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/beamcql/beamcql/internal/connector/kafka"
	_ "github.com/beamcql/beamcql/internal/connector/kafka/client" // links the client
	"github.com/beamcql/beamcql/internal/diag/secret"
)

func init() { beam.RegisterType(reflect.TypeFor[Record]()) }

// Config names a topic, and says how to reach its brokers.
type Config struct {
	// Brokers are host:port. One is enough to find the others.
	Brokers []string
	Topic   string

	// TLS is implied by CAFile and CertificateFile.
	TLS bool
	// CAFile has the authorities to trust in place of the system's. CertificateFile has the client's certificate, and
	// KeyFile its private key, unless that file has both. They are PEM files, which the workers read.
	CAFile, CertificateFile, KeyFile string

	// Mechanism is "PLAIN", "SCRAM-SHA-256" or "SCRAM-SHA-512", or empty for no SASL.
	Mechanism string
	User      string
	// Password never shows in the pipeline. For workers in another process write "${env:NAME}", which they look up.
	Password string
}

// Record is a record of a topic. Its timestamp is that of its element.
type Record struct {
	Key   []byte // empty is none
	Value []byte
	// Tombstone means that there is no value, which deletes the key from a compacted topic.
	Tombstone bool
	Headers   map[string]string

	// Partition and Offset are set by Read, and ignored by Write.
	Partition int32
	Offset    int64
}

func (c Config) settings() (kafka.Settings, error) {
	k := kafka.Settings{
		Brokers: strings.Join(c.Brokers, ","), Topic: c.Topic, TLS: c.TLS, CA: c.CAFile, Certificate: c.CertificateFile, PrivateKey: c.KeyFile,
		Mechanism: strings.ToUpper(c.Mechanism), User: c.User, Password: secret.Password(c.Password),
	}
	if k.Brokers == "" || k.Topic == "" {
		return k, errors.New("the Config needs Brokers and a Topic")
	}
	return k, k.CheckLogin()
}
