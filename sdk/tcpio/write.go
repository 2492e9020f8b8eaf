package tcpio

import (
	"bytes"
	"fmt"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/beamcql/beamcql/internal/connector"
	"github.com/beamcql/beamcql/internal/connector/tcp"
	"github.com/beamcql/beamcql/sdk/internal/sending"
)

func init() { sending.Register(tcp.Output, appendRecord) }

// Write sends each element, a []byte or a string, as a record. One that holds a line feed, or is not of RecordBytes, fails the job.
//
// Each worker has a connection of its own, and makes a new one when that is lost. TCP does not tell what a server has read,
// so the records that were on the way then may be lost or repeated.
func Write(s beam.Scope, config Config, elements beam.PCollection) error {
	settings, err := config.settings()
	if err == nil {
		to := connector.Sink{Name: tcp.Output.Name, Config: &tcp.Sink{Settings: settings}}
		err = sending.Apply(s, "tcpio.Write", to, elements)
	}
	if err != nil {
		return fmt.Errorf("tcpio.Write: %w", err)
	}
	return nil
}

func appendRecord(dst []byte, to connector.SinkConfig, _ beam.EventTime, element beam.T) ([]byte, error) {
	record := sending.Bytes(element)
	switch length := int(to.(*tcp.Sink).Settings.RecordBytes); {
	case length > 0 && len(record) != length:
		return dst, fmt.Errorf("tcpio.Write: the record %.60q has %d bytes, and RecordBytes is %d", record, len(record), length)
	case length == 0 && bytes.Contains(record, []byte("\n")):
		return dst, fmt.Errorf("tcpio.Write: the record %.60q holds a line feed, so it would be read as two", record)
	case length == 0:
		record = append(record, '\n')
	}
	return append(dst, record...), nil
}
