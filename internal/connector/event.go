package connector

import (
	"fmt"
	"strings"

	"github.com/beamcql/beamcql/internal/extension/property"
)

// This file has the properties of time, which every source has.

// EventTimeProperty names a source's time.
const EventTimeProperty = "event.time"

var eventUnits = map[int]string{0: "s", 3: "ms", 6: "us", 9: "ns"}

var eventProperties = []property.Of[Source]{
	property.Of[Source]{
		Name: EventTimeProperty,
		Doc: "The row's time: a column or expression that is a TIMESTAMP, a DATE or an integer. NULL is a bad row. " +
			"Without it, a row has its broker's timestamp, or on other live input the clock's time; the rows of a file have time 0 and keep their order.",
	}.Parsed(func(s *Source) *string { return &s.EventTime }, func(value string) (string, error) { return value, nil }),
	{
		Name: "event.unit", Default: "ms", Doc: "What an integer `event.time` counts since 1970: `s`, `ms`, `us` or `ns`.",
		Set: func(s *Source, value string) error {
			i, err := property.OneOf(value, "s", "ms", "us", "ns")
			s.EventPrecision = 3 * i
			return err
		},
		Get: func(s *Source) (string, bool) { return eventUnits[s.EventPrecision], true },
	},
	property.Of[Source]{
		Name: "event.delay", Default: "5s",
		Doc: "How far out of order the rows of a live partition may come before their windows can close without them. " +
			"Bounded input has no late rows, whatever its order.",
	}.Millis(func(s *Source) *int64 { return &s.EventDelay }, 0),
	{
		Name: "event.idle", Default: "auto", Set: setIdle, Get: getIdle,
		Doc: "How long a live partition that has been read to its end may stay [silent](live.md#silence) before it stops holding time back, or `never`. " +
			"With a duration, time follows the clock once all are silent. `auto` is 30 s, or 2 minutes once it has had an `event.time`, which stops at its newest value.",
	},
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

// idleDuration is event.idle where that is a duration.
var idleDuration = property.Of[Source]{}.Millis(func(s *Source) *int64 { return &s.EventIdle }, 0)

func setIdle(s *Source, value string) error {
	switch strings.ToLower(value) {
	case "auto":
		s.EventIdle, s.DefaultIdleGiven = defaultIdle, false
	case "never":
		s.SetIdle(NeverIdle)
	default:
		if err := idleDuration.Set(s, value); err != nil {
			return fmt.Errorf("%w, or auto or never", err)
		}
		s.SetIdle(s.EventIdle)
	}
	return nil
}

func getIdle(s *Source) (value string, given bool) {
	if s.EventIdle == NeverIdle {
		return "never", true
	}
	value, _ = idleDuration.Get(s)
	return value, s.IdleGiven()
}
