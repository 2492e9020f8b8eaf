// Pipeline is the job of a web team that already has a Beam pipeline for its access logs, and now needs each minute's
// two slowest routes. One query does the windowing, grouping and ranking; all before and after it is plain Beam.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"reflect"
	"regexp"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	_ "github.com/apache/beam/sdks/v2/go/pkg/beam/io/filesystem/local"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/io/textio"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/register"
	_ "github.com/apache/beam/sdks/v2/go/pkg/beam/runners/direct" //nolint:staticcheck // it opens no port; Beam's prism opens one to other hosts

	"github.com/beamcql/beamcql/sdk"
)

type Request struct {
	Route  string
	Status int
	Millis float64
}

type Slow struct {
	Minute   time.Time
	Route    string
	Requests int
	Failed   int
	Median   float64
}

const query = `
	SELECT window_start() AS minute, route, count(*) AS requests,
	       count(*) FILTER (WHERE status >= 500) AS failed, median(millis) AS median
	FROM requests(route <> '/health')[RANGE 1 MINUTE BATCH]
	GROUP BY route ORDER BY median DESC LIMIT 2`

func init() {
	beam.RegisterType(reflect.TypeFor[Request]())
	beam.RegisterType(reflect.TypeFor[Slow]())
	register.Function1x3(parse)
	register.Function1x0(report)
}

func main() {
	input := flag.String("input", "access.txt", "the log files, as a glob")
	flag.Parse()
	beam.Init()

	pipeline, s := beam.NewPipelineWithRoot()
	requests := beam.ParDo(s, parse, textio.Read(s, *input))
	slowest, err := sdk.Query[Slow](s, query, sdk.Bounded("requests", requests))
	if err != nil {
		log.Fatal(err)
	}
	beam.ParDo0(s, report, slowest)

	if _, err := beam.Run(context.Background(), "direct", pipeline); err != nil {
		log.Fatal(err)
	}
}

var id = regexp.MustCompile(`/\d+\b`)

// parse gives each request its time as a Beam timestamp, which the query's window then uses.
func parse(line string) (beam.EventTime, Request, error) {
	var r Request
	var stamp, path string
	if _, err := fmt.Sscan(line, &stamp, &path, &r.Status, &r.Millis); err != nil {
		return 0, r, fmt.Errorf("reading %q: %w", line, err)
	}
	r.Route = id.ReplaceAllString(path, "/{id}")
	at, err := time.Parse(time.RFC3339, stamp)
	return beam.EventTime(at.UnixMilli()), r, err
}

func report(s Slow) {
	fmt.Printf("%s %s: median %.0f ms, %d of %d failed\n", s.Minute.Format("15:04"), s.Route, s.Median, s.Failed, s.Requests)
}
