package worker

import (
	"context"

	"github.com/apache/beam/sdks/v2/go/pkg/beam/log"
)

// Beam's logger can be set but not read. Setting it this early lets a program's own choice win.
func init() { log.SetLogger(&logger{}) }

type quietKey struct{}

// Quiet returns a context under which Beam's log messages are demoted to slog's debug level.
// A harness reports even its orderly end as warnings and errors.
func Quiet(ctx context.Context) context.Context {
	return context.WithValue(ctx, quietKey{}, true)
}

// logger is Beam's default logger, but for Quiet.
type logger struct{ log.Structural }

func (l *logger) Log(ctx context.Context, severity log.Severity, depth int, message string) {
	if ctx != nil && ctx.Value(quietKey{}) != nil {
		severity = log.SevDebug
	}
	l.Structural.Log(ctx, severity, depth+1, message)
}
