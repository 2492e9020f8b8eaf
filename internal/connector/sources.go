package connector

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/beamcql/beamcql/internal/extension"
	"github.com/beamcql/beamcql/internal/extension/property"
)

// FileInput is the name of the source that reads files.
const FileInput = "FileInput"

// Source is a configured source.
type Source struct {
	Name string `json:"name"`
	Path string `json:"path,omitzero"`

	Properties extension.Values `json:"properties,omitempty"` // of a user's source

	Kafka  Kafka  `json:"kafka,omitzero"`
	PubSub PubSub `json:"pubsub,omitzero"`
	TCP    TCP    `json:"tcp,omitzero"`
	Random Random `json:"random,omitzero"`

	Follow   bool     `json:"follow,omitzero"`
	Envelope Envelope `json:"envelope,omitzero"`
	// OnArrival gives a broker's records the time of their arrival in place of its timestamp. No property sets it.
	OnArrival bool `json:"on_arrival,omitzero"`
	// Upserts makes a tombstone a row of the kind block.Delete. No property sets it.
	Upserts bool `json:"upserts,omitzero"`
	// ReadOnly starts at the committed position, and commits nothing. No property sets it.
	ReadOnly bool `json:"read_only,omitzero"`

	EventTime      string `json:"event_time,omitzero"`      // a CQL expression; empty if there is none
	EventPrecision int    `json:"event_precision,omitzero"` // digits of a second that an integer EventTime counts
	// Timed means that a window reads the timestamps of the Elements, so that one without is a bad row.
	Timed bool `json:"timed,omitzero"`
	// EventDelay and EventIdle, in milliseconds, govern the watermark of live input.
	EventDelay int64 `json:"event_delay_ms,omitzero"`
	EventIdle  int64 `json:"event_idle_ms,omitzero"`
	// DefaultIdleGiven tells an event.idle that a script has set to the default's length from the default.
	DefaultIdleGiven bool `json:"default_idle_given,omitzero"`
}

// Two values of Source.EventIdle.
const (
	NeverIdle   = -1
	defaultIdle = 30_000
)

// IdleGiven reports whether the script has set event.idle.
func (s Source) IdleGiven() bool { return s.EventIdle != defaultIdle || s.DefaultIdleGiven }

// SetIdle sets event.idle, to a number of milliseconds or to NeverIdle.
func (s *Source) SetIdle(millis int64) {
	s.EventIdle, s.DefaultIdleGiven = millis, millis == defaultIdle
}

// idleText returns event.idle as a script would give it.
func (s Source) idleText() string {
	switch {
	case !s.IdleGiven():
		return "auto"
	case s.EventIdle == NeverIdle:
		return "never"
	}
	return millis(s.EventIdle)
}

func setIdle(s *Source, value string) error {
	switch strings.ToLower(value) {
	case "auto":
		s.EventIdle, s.DefaultIdleGiven = defaultIdle, false
	case "never":
		s.SetIdle(NeverIdle)
	default:
		var idle int64
		if err := setDuration(&idle, value); err != nil {
			return fmt.Errorf("%w, or auto or never", err)
		}
		s.SetIdle(idle)
	}
	return nil
}

// HasClock reports whether the source's rows have times without event.time: the broker's, or those of their arrival.
func (s Source) HasClock() bool { return s.Name != FileInput || s.Follow }

// Target returns what the source reads, for a plan's description.
func (s Source) Target() string {
	return cmp.Or(s.Path, s.Kafka.Topic, s.PubSub.Subscription, s.PubSub.Topic, s.TCP.Address())
}

// EventTimeProperty names a source's time.
const EventTimeProperty = "event.time"

// Sources is the registry of sources.
var Sources = Registry[Source]{
	Role: "source", Users: &extension.Registry[*Spec[Source]]{Role: "source"},
	Specs: []*Spec[Source]{{
		Name: FileInput,
		Doc: "Reads files once. Large files are read in parallel, unless they are compressed, remote or not in UTF-8. " +
			"Several files count in the order of their paths. A folder's name, such as `year=2025`, gives no column.",
		Properties: append([]Property[Source]{
			{
				Name: "path", Required: true,
				Doc: "A file; a folder, for the files in and below it whose names do not start with `.` or `_`; a glob; or `-` for standard input. It may be [remote](#remote-files). " +
					"`.gz` and `.zst` files are decompressed.",
				Set: func(s *Source, value string) error { return setPath(&s.Path, value) },
			},
			flag("follow", "", "Whether to go on reading local files as they grow and appear, or a pipe as it is written, as [live input](live.md#followed-files).",
				func(s *Source) *bool { return &s.Follow }),
		}, eventProperties...),
	}, kafkaInput, pubSubInput, tcpInput, randomGen},
}

var eventProperties = []Property[Source]{
	{
		Name: EventTimeProperty,
		Doc: "The row's time: a column or expression that is a TIMESTAMP, a DATE or an integer. NULL is a bad row. " +
			"Without it, a row has its broker's timestamp, or on other live input the clock's time; the rows of a file have time 0 and keep their order.",
		Set: func(s *Source, value string) error {
			s.EventTime = value
			return nil
		},
	},
	{
		Name: "event.unit", Default: "ms", Doc: "What an integer `event.time` counts since 1970: `s`, `ms`, `us` or `ns`.",
		Set: func(s *Source, value string) error {
			i, err := property.OneOf(value, "s", "ms", "us", "ns")
			s.EventPrecision = 3 * i
			return err
		},
	},
	{
		Name: "event.delay", Default: "5s", Doc: "How far out of order the rows of a live partition may come before their windows can close without them. Bounded input has no late rows, whatever its order.",
		Set: func(s *Source, value string) error { return setDuration(&s.EventDelay, value) },
	},
	{
		Name: "event.idle", Default: "auto", Set: setIdle,
		Doc: "How long a live partition that has been read to its end may stay [silent](live.md#silence) before it stops holding time back, or `never`. " +
			"With a duration, time follows the clock once all are silent. `auto` is 30 s, after which an `event.time` stops at its newest value.",
	},
}

func setPath(to *string, value string) error {
	switch {
	case strings.TrimSpace(value) == "":
		return errors.New("must not be empty")
	case strings.HasPrefix(value, "file://"):
		value = strings.TrimPrefix(value, "file://")
	case strings.HasPrefix(value, "http://") || strings.HasPrefix(value, "https://"):
		return errors.New("cannot be a web address; download the file, or pipe it in with path = '-'")
	}
	*to = value
	return nil
}

func setDuration(millis *int64, value string) error {
	value = strings.ToLower(strings.ReplaceAll(value, " ", ""))
	if days, err := strconv.ParseUint(strings.TrimSuffix(value, "d"), 10, 16); err == nil && strings.HasSuffix(value, "d") {
		value = strconv.FormatUint(24*days, 10) + "h"
	}
	d, err := time.ParseDuration(value)
	if err != nil || d < 0 {
		return errors.New("must be a duration such as 500ms, 5s, 2m, 1h or 1d")
	}
	*millis = d.Milliseconds()
	return nil
}
