package harness

import (
	"context"
	"io"

	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/runtime/exec"
)

// A dataManager carries the elements and timers of one bundle.
type dataManager struct {
	bundle Bundle
	inputs chan exec.Elements // unbuffered
}

// headerAlone fails the bundle that is sent it: it is a time, a count of windows and a pane, but no element follows.
var headerAlone = make([]byte, 8+4+1)

// feed runs the bundle's Feed, until that returns or ended is closed.
//
// Exec asks for more only when it has processed what it has. So an empty message after each input tells when that is,
// and Feed and the transforms take turns.
func (d *dataManager) feed(ended <-chan struct{}) (err error) {
	put := func(input exec.Elements) error {
		select {
		case d.inputs <- input:
			return nil
		case <-ended:
			return errAbandoned
		}
	}
	defer func() {
		if err != nil {
			_ = put(exec.Elements{Data: headerAlone}) // closing the channel would let the bundle finish on half its input
		}
		close(d.inputs)
	}()
	defer recoverAs(&err)

	err = put(exec.Elements{})
	if err != nil {
		return err
	}
	return d.bundle.Feed(func(in Input) error {
		err := put(exec.Elements{Data: in.Elements, Timers: in.Timers, PtransformID: in.TransformID, TimerFamilyID: in.Family})
		if err != nil {
			return err
		}
		return put(exec.Elements{})
	})
}

func (d *dataManager) OpenElementChan(context.Context, exec.StreamID, []string) (<-chan exec.Elements, error) {
	return d.inputs, nil
}

func (d *dataManager) OpenWrite(_ context.Context, id exec.StreamID) (io.WriteCloser, error) {
	return unclosed{d.bundle.Sink(id.PtransformID)}, nil
}

func (d *dataManager) OpenTimerWrite(_ context.Context, _ exec.StreamID, family string) (io.WriteCloser, error) {
	return unclosed{writerFunc(func(timer []byte) { d.bundle.SetTimer(family, timer) })}, nil
}

// unclosed is a writer whose Close does nothing.
type unclosed struct{ io.Writer }

func (unclosed) Close() error { return nil }

// writerFunc is a writer that cannot fail.
type writerFunc func([]byte)

func (f writerFunc) Write(data []byte) (int, error) {
	f(data)
	return len(data), nil
}
