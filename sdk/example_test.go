package sdk_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/register"

	"github.com/beamcql/beamcql/cql"
	"github.com/beamcql/beamcql/sdk"
)

func Example() {
	script, err := sdk.Compile("peaks.cql", `
		CREATE INPUT STREAM readings (room STRING, celsius DOUBLE) SOURCE FileInput PROPERTIES (path = '${conf:file}');
		SELECT room, max(celsius) FROM readings[RANGE UNBOUNDED BATCH] GROUP BY room;`,
		cql.Options{Settings: map[string]string{"file": "../examples/readings.csv"}})
	if err != nil {
		log.Fatal(err)
	}
	summary, err := script.Run(context.Background(), sdk.RunOptions{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(summary.Streams[0].In, "readings")
	// Output:
	// cellar,11.8
	// kitchen,21.6
	// server,33.4
	// 108 readings
}

func ExampleCompile() {
	_, err := sdk.Compile("typo.cql", `CREATE INPUT STREAM s (amount INT) SOURCE FileInput PROPERTIES (path = 's.csv');
SELECT amout FROM s;`, cql.Options{})
	var refusal *cql.Error
	if errors.As(err, &refusal) {
		d := refusal.Diagnostics[0]
		fmt.Println(d.Line, d.Column, d.Code, d.Hint)
	}
	// Output: 2 8 unknown-column did you mean "amount"?
}

func ExampleQuery() {
	type Sale struct {
		At    time.Time `cql:",eventtime"`
		Shop  string
		Cents int64
	}
	type Total struct {
		Hour  time.Time
		Shop  string
		Cents int64
	}
	noon := time.Date(2025, 3, 1, 12, 0, 0, 0, time.UTC)
	pipeline, s := beam.NewPipelineWithRoot()
	sales := beam.Create(s, Sale{noon, "north", 250}, Sale{noon.Add(time.Minute), "north", 700}, Sale{noon, "south", 99})

	totals, err := sdk.Query[Total](s, `
		SELECT window_start() AS hour, shop, sum(cents) AS cents
		FROM sales[RANGE 1 HOUR BATCH] WHERE cents >= :least GROUP BY shop`,
		sdk.Bounded("sales", sales), sdk.Param("least", 100))
	if err != nil {
		log.Fatal(err)
	}

	beam.ParDo0(s, printElement, totals)
	if _, err := sdk.Run(context.Background(), pipeline, sdk.RunOptions{}); err != nil {
		log.Fatal(err)
	}
	// Output: {Hour:2025-03-01 12:00:00 +0000 UTC Shop:north Cents:950}
}

func init() { register.Function1x0(printElement) }

func printElement(element beam.T) { fmt.Printf("%+v\n", element) }

func ExampleApply() {
	const script = `
		CREATE INPUT STREAM readings (room STRING, celsius DOUBLE) SOURCE FileInput PROPERTIES (path = '../examples/readings.csv');
		CREATE OUTPUT STREAM hottest (room STRING, peak DOUBLE) SINK FileOutput PROPERTIES (path = 'hottest.csv');
		INSERT INTO hottest SELECT room, celsius FROM readings[RANGE UNBOUNDED BATCH] ORDER BY celsius DESC LIMIT 1;`
	type Peak struct {
		Room string
		Peak float64
	}
	pipeline, s := beam.NewPipelineWithRoot()
	var hottest beam.PCollection
	if err := sdk.Apply(s, "hottest.cql", script, sdk.Output[Peak]("hottest", &hottest)); err != nil {
		log.Fatal(err)
	}
	beam.ParDo0(s, printElement, hottest)
	summary, err := sdk.Run(context.Background(), pipeline, sdk.RunOptions{})
	fmt.Println(summary.Streams, err)
	// Output:
	// {Room:server Peak:33.4}
	// [{hottest 0 1 0 0} {readings 108 0 0 0}] <nil>
}
