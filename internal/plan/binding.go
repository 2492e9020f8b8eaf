package plan

import "github.com/beamcql/beamcql/internal/data/gotype"

// Binding ties a stream to a PCollection of a Go program, in place of any connector.
type Binding struct {
	Stream string // for an output, empty means the SELECT that stands alone
	Output bool
	Record *gotype.Record
}
