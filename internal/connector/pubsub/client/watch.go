package client

import (
	"context"
	"errors"
	"sync/atomic"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/beamcql/beamcql/internal/connector/retry"
)

// watcher intercepts the client's calls, to report the failures that the client retries without telling.
type watcher struct {
	reporter *retry.Reporter
	started  atomic.Bool // until then a failure is returned, not retried
}

func (w *watcher) observe(err error) {
	switch code := status.Code(err); {
	case !w.started.Load():
	case code == codes.OK:
		w.reporter.Up(service())
	case code == codes.Unavailable, code == codes.DeadlineExceeded, code == codes.ResourceExhausted, code == codes.Internal, code == codes.Unknown:
		w.reporter.Down(service(), errors.New(status.Convert(err).Message()))
	}
}

func (w *watcher) call(ctx context.Context, method string, request, reply any, conn *grpc.ClientConn, invoke grpc.UnaryInvoker, options ...grpc.CallOption) error {
	err := invoke(ctx, method, request, reply, conn, options...)
	w.observe(err)
	return err
}

// stream sees only the opening of a stream, since the service ends healthy ones as Unavailable every few minutes.
func (w *watcher) stream(
	ctx context.Context, description *grpc.StreamDesc, conn *grpc.ClientConn, method string, open grpc.Streamer, options ...grpc.CallOption,
) (grpc.ClientStream, error) {
	stream, err := open(ctx, description, conn, method, options...)
	w.observe(err)
	return stream, err
}
