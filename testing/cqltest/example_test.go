package cqltest_test

import (
	"context"
	"fmt"
	"time"

	"github.com/beamcql/beamcql/testing/cqltest"
)

// In a test, write cqltest.Check(t, script, ...) in place of Run.
func Example() {
	type Order struct {
		Shop  string
		Cents int64
	}
	const script = `
		CREATE INPUT STREAM orders (shop STRING, cents LONG) SOURCE KafkaInput PROPERTIES (topic = 'orders');
		CREATE OUTPUT STREAM large (shop STRING, cents LONG) SINK KafkaOutput PROPERTIES (topic = 'large');
		INSERT INTO large SELECT * FROM orders WHERE cents > :limit;`
	err := cqltest.Run(context.Background(), script, cqltest.Param("limit", 500),
		cqltest.Rows("orders", Order{"north", 500}, Order{"south", 900}, Order{"north", 750}),
		cqltest.Want("large", Order{"north", 500}, Order{"south", 900}, Order{"north", 570}))
	fmt.Println(err)
	// Output:
	// stream large: the rows differ (got 2, want 3)
	//   row 1: missing {Shop: "north", Cents: 500}
	//   row 2: got  {Shop: "north", Cents: 750}
	//          want {Shop: "north", Cents: 570}
	//          they differ in Cents
}

func ExampleWatermark() {
	noon := time.Date(2025, 3, 1, 12, 0, 0, 0, time.UTC)
	err := cqltest.Run(context.Background(), "SELECT sum(value) FROM clicks[RANGE 1 MINUTE BATCH]",
		cqltest.At(noon), cqltest.Rows("clicks", 1, 2),
		cqltest.Watermark(noon.Add(59*time.Second)), cqltest.Want[int]("select"),
		cqltest.Watermark(noon.Add(time.Minute)), cqltest.Want("select", 3),
		cqltest.Rows("clicks", 4), cqltest.WantLate("clicks", 1), // still at noon
		cqltest.At(noon.Add(time.Minute)), cqltest.Rows("clicks", 8),
		cqltest.End(), cqltest.Want("select", 8))
	fmt.Println(err)
	// Output: <nil>
}

func ExampleWantBad() {
	err := cqltest.Run(context.Background(), "SET on.error = 'skip'; SELECT value * value FROM sides",
		cqltest.Rows[int64]("sides", 3, 1<<40), cqltest.Want("select", 9), cqltest.WantBad("select", 1))
	fmt.Println(err)
	// Output: <nil>
}

func ExampleWantError() {
	err := cqltest.Run(context.Background(), "SELECT valeu FROM clicks", cqltest.Rows("clicks", 1), cqltest.WantError("unknown-column"))
	fmt.Println(err)
	// Output: <nil>
}
