package engine

import (
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/mtime"
	pipepb "github.com/apache/beam/sdks/v2/go/pkg/beam/model/pipeline_v1"

	"github.com/beamcql/beamcql/runners/local/internal/fuse"
	"github.com/beamcql/beamcql/runners/local/internal/wire"
)

// playAtOnce plays a scripted stage to its end, unless it is a TestStream that is not being drained.
func (s *stage) playAtOnce() error {
	if s.Stepwise && s.job.draining {
		s.played = len(s.Events)
	} else if s.Stepwise {
		return nil
	}
	for !s.ended {
		err := s.play()
		if err != nil {
			return err
		}
	}
	return nil
}

// playStep plays the next event of a TestStream, for a job that is idle. After the last, processing time moves to its
// end too. It reports whether anything has happened.
func (j *Job) playStep() (played bool, err error) {
	for _, s := range j.stages {
		if s.Kind == fuse.Scripted && !s.ended {
			return true, s.play()
		}
	}
	if j.testClock != nil && *j.testClock != mtime.MaxTimestamp {
		*j.testClock = mtime.MaxTimestamp
		return true, nil
	}
	return false, nil
}

// play plays a scripted stage's next event, or ends the stage if there is none.
func (s *stage) play() error {
	if s.played == len(s.Events) {
		s.outputWatermark, s.ended = mtime.MaxTimestamp, true
		return nil
	}
	event := s.Events[s.played]
	s.played++
	switch {
	case event.GetWatermarkEvent() != nil:
		s.outputWatermark = max(s.outputWatermark, mtime.FromMilliseconds(event.GetWatermarkEvent().GetNewWatermark()))
	case event.GetProcessingTimeEvent() != nil:
		s.job.advanceTestClock(event)
	default:
		return s.emit(event.GetElementEvent().GetElements())
	}
	return nil
}

// advanceTestClock applies an event of a TestStream to processing time, if it is of that kind.
func (j *Job) advanceTestClock(event *pipepb.TestStreamPayload_Event) {
	by := mtime.FromMilliseconds(event.GetProcessingTimeEvent().GetAdvanceDuration())
	*j.testClock = mtime.Normalize(*j.testClock + by)
}

func (s *stage) emit(elements []*pipepb.TestStreamPayload_TimestampedElement) error {
	out := &outputs{stage: s}
	for _, output := range s.Outputs {
		to := out.sink(output.SinkID)
		for _, e := range elements {
			header := wire.AppendHeader(nil, mtime.FromMilliseconds(e.GetTimestamp()), wire.Global, wire.NoPane)
			_, err := to.Write(append(header, e.GetEncodedElement()...))
			if err != nil {
				return err
			}
		}
	}
	err := out.close()
	if err == nil {
		out.deliver()
	}
	return err
}
