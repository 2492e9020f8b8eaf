package translate

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/beamcql/beamcql/internal/format"
	"github.com/beamcql/beamcql/internal/plan"
)

// Check names each connector of a plan that this program cannot run, since its client or driver is not imported.
func Check(p *plan.Plan) error {
	var faults []error
	for _, op := range p.Operators {
		var err error
		owner := "stream " + op.Stream
		switch body := op.Body.(type) {
		case *plan.Input:
			err = cmp.Or(body.Source.Config.CheckLinked(), checkFormat(&body.Format), format.CheckLinked(body.Source.Envelope.KeyFormat))
		case *plan.Output:
			err = cmp.Or(body.Sink.Config.CheckLinked(), checkFormat(body.Format))
		case *plan.Lookup:
			if body.ReadsDataSource() {
				owner, err = "data source "+body.Name, cmp.Or(checkFormat(body.Format), body.Source.Config.CheckLinked())
			}
		default:
		}
		if err != nil {
			faults = append(faults, fmt.Errorf("%s: %s: %w", op.Statement, owner, err))
		}
	}
	return errors.Join(faults...)
}

func checkFormat(config *format.Config) error {
	if config == nil {
		return nil
	}
	return format.CheckLinked(config.Name)
}
