package fileio

import (
	"context"
	"fmt"

	"github.com/beamcql/beamcql/internal/connector/sink"
)

// send hands the rows of Kafka, Pub/Sub and TCP outputs to their servers, in the stream's order.
func (f *publishFn) send(ctx context.Context, outputs []served) error {
	for _, o := range outputs {
		w, err := sink.Open(ctx, f.Job, o.ID, f.Settings, o.Output, sink.Encoder{})
		if err == nil {
			err = sink.WriteAll(ctx, w, o.rows.Records)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", o.owner(), err)
		}
	}
	return nil
}
