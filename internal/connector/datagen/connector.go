// Package datagen is the source that makes rows up.
package datagen

import (
	"cmp"
	"math"
	"time"

	"github.com/beamcql/beamcql/internal/connector"
	"github.com/beamcql/beamcql/internal/data/types"
	"github.com/beamcql/beamcql/internal/extension"
	"github.com/beamcql/beamcql/internal/extension/property"
)

// Input declares RandomGen.
var Input = connector.NewSource(extension.Spec[Source]{
	Name: "RandomGen", Class: "operator.inputstream.HeadStreamSourceOp",
	Doc:        "Makes live rows: numbers from 0 to under 100, strings of one to four letters, and the clock's dates and times.",
	Properties: property.Within(func(s *Source) *Settings { return &s.Settings }, properties...),
})

// Settings say how many rows come, when, and with what values.
type Settings struct {
	Unit          string `json:"unit,omitzero"` // of Period and Delay
	Period        int64  `json:"period,omitzero"`
	Rows          int64  `json:"rows,omitzero"` // in each Period, if Paced
	Paced         bool   `json:"paced,omitzero"`
	Total         int64  `json:"total,omitzero"`
	Delay         int64  `json:"delay,omitzero"`
	Seed          int64  `json:"seed,omitzero"`
	Deterministic bool   `json:"deterministic,omitzero"` // there is a Seed

	// Fields has one for each declared column, or none. Only a table's options set it.
	Fields []Field `json:"fields,omitempty"`
}

type setting = property.Of[Settings]

var properties = []setting{
	setting{
		Name: "timeUnit", Long: "operator.headstream.timeUnit", Default: "SECONDS",
		Doc: "The unit of `period` and `delayTime`, from `NANOSECONDS` to `DAYS`.",
	}.Choice(func(s *Settings) *string { return &s.Unit }, "NANOSECONDS", "MICROSECONDS", "MILLISECONDS", "SECONDS", "MINUTES", "HOURS", "DAYS"),
	setting{
		Name: "period", Long: "operator.headstream.period", Default: "1", Doc: "The length of a period.",
	}.Int(func(s *Settings) *int64 { return &s.Period }, 1, math.MaxInt32),
	setting{
		Name: "eventNumPerPeriod", Long: "operator.headstream.eventNumPerPeriod", Default: "1", Doc: "The rows in a period.",
	}.Int(func(s *Settings) *int64 { return &s.Rows }, 1, math.MaxInt32),
	setting{
		Name: "isSchedule", Long: "operator.headstream.isSchedule",
		Doc: "Whether to keep to that rate. Otherwise rows come as fast as the job takes them.",
	}.Bool(func(s *Settings) *bool { return &s.Paced }),
	setting{
		Name: "totalNumber", Long: "operator.headstream.totalNumber", Default: "0", Doc: "How many rows to make; 0 is no end.",
	}.Int(func(s *Settings) *int64 { return &s.Total }, 0, math.MaxInt64),
	setting{
		Name: "delayTime", Long: "operator.headstream.delayTime", Default: "0", Doc: "The wait before the first row.",
	}.Int(func(s *Settings) *int64 { return &s.Delay }, 0, math.MaxInt32),
	{
		Name: "seed", Doc: "Makes the rows the same on every run, but for their times.",
		Set: func(s *Settings, value string) error {
			s.Deterministic = true
			return property.SetInt(&s.Seed, value, math.MinInt64, math.MaxInt64)
		},
	},
}

var timeUnits = map[string]time.Duration{
	"NANOSECONDS": time.Nanosecond, "MICROSECONDS": time.Microsecond, "MILLISECONDS": time.Millisecond,
	"SECONDS": time.Second, "MINUTES": time.Minute, "HOURS": time.Hour, "DAYS": 24 * time.Hour,
}

// duration returns the length of so many units, or a century if that is less.
func (s Settings) duration(units int64) time.Duration {
	const century = 100 * 365 * 24 * time.Hour
	unit := cmp.Or(timeUnits[s.Unit], time.Second)
	return time.Duration(min(units, int64(century/unit))) * unit
}

// Source is the configuration of Input.
type Source struct {
	connector.Defaults
	Settings Settings `json:"random,omitzero"`
}

// Endpoint is for connector.Config.
func (*Source) Endpoint() connector.Endpoint {
	return connector.Endpoint{Position: "random row {position}"}
}

// Traits is for connector.SourceConfig.
func (c *Source) Traits() connector.SourceTraits {
	return connector.SourceTraits{Records: connector.Values, Polled: true, Live: true, Ends: c.Settings.Total > 0}
}

// Check is for connector.SourceConfig.
func (c *Source) Check(columns types.Schema) error { return c.Settings.checkFields(columns) }
