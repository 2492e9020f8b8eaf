package sdk_test

import (
	"context"
	"errors"
	"fmt"
	"log"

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
