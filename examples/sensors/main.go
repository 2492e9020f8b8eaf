// Sensors is the job of whoever is on call for a warehouse's freezers: raise an alarm when one stays warm for three readings,
// and not when a door was open for one. It shows a query over a live PCollection.
package main

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"log"
	"reflect"
	"strings"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/register"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/testing/teststream"

	"github.com/beamcql/beamcql/sdk"
)

type Reading struct {
	At      time.Time `cql:",eventtime"`
	Freezer string
	Celsius float64
}

type Alarm struct {
	Freezer string
	Since   time.Time
	Peak    float64
}

const query = `
	SELECT freezer, min(at) AS since, max(celsius) AS peak
	FROM readings[ROWS 3 PARTITION BY freezer]
	GROUP BY freezer
	HAVING count(*) = 3 AND min(celsius) > :warmest`

func init() {
	beam.RegisterType(reflect.TypeFor[Reading]())
	beam.RegisterType(reflect.TypeFor[Alarm]())
	register.Function1x2(parse)
	register.Function1x0(page)
}

func main() {
	pipeline, s := beam.NewPipelineWithRoot()
	messages, err := subscribe(s)
	if err != nil {
		log.Fatal(err)
	}
	alarms, err := sdk.Query[Alarm](s, query, sdk.Live("readings", beam.ParDo(s, parse, messages)), sdk.Param("warmest", -15))
	if err != nil {
		log.Fatal(err)
	}
	beam.ParDo0(s, page, alarms)
	if _, err := sdk.Run(context.Background(), pipeline, sdk.RunOptions{}); err != nil {
		log.Fatal(err)
	}
}

func parse(message string) (r Reading, err error) {
	var at string
	if _, err := fmt.Sscan(message, &at, &r.Freezer, &r.Celsius); err != nil {
		return r, fmt.Errorf("reading %q: %w", message, err)
	}
	r.At, err = time.Parse(time.RFC3339, at)
	return r, err
}

func page(a Alarm) {
	fmt.Printf("%s has been warm since %s, at up to %.1f °C\n", a.Freezer, a.Since.Format("15:04"), a.Peak)
}

//go:embed readings.txt
var recording string

// subscribe stands in for a broker: it plays a recording, whose messages are up to two minutes out of order.
// Any unbounded PCollection with timestamps and a watermark can take its place.
func subscribe(s beam.Scope) (beam.PCollection, error) {
	stream := teststream.NewConfig()
	var newest time.Time
	for message := range strings.Lines(recording) {
		r, err := parse(message)
		err = errors.Join(err, stream.AddElements(r.At.UnixMilli(), message))
		if err == nil && r.At.After(newest) {
			newest, err = r.At, stream.AdvanceWatermark(r.At.Add(-2*time.Minute).UnixMilli())
		}
		if err != nil {
			return beam.PCollection{}, err
		}
	}
	return teststream.Create(s, stream), nil
}
