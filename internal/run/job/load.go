package job

import (
	"context"
	"time"
)

// Load tells a job's readers when the runner has finished with all that they have sent.
type Load interface {
	// Lulls returns a count that grows whenever the runner has room for more input.
	Lulls() int64
	// Quiet returns for how long only sources have been running.
	Quiet() time.Duration
}

type loadKey struct{}

// WithLoad returns a context in which DoFns find a Load.
func WithLoad(ctx context.Context, l Load) context.Context {
	return context.WithValue(ctx, loadKey{}, l)
}

// LoadOf returns what WithLoad gave, or nil.
func LoadOf(ctx context.Context) Load {
	l, _ := ctx.Value(loadKey{}).(Load)
	return l
}
