package sdk_test

import (
	"context"
	"log"
	"strings"

	"github.com/beamcql/beamcql/sdk"
)

func ExampleRegisterTableFunction() {
	type piece struct {
		Letter string
		Number int
	}
	// A program does this in init.
	err := sdk.RegisterTableFunction("letters", func(text string) (pieces []piece) {
		for i, letter := range strings.Split(text, "") {
			pieces = append(pieces, piece{letter, i + 1})
		}
		return pieces
	})
	if err != nil {
		log.Fatal(err)
	}
	printFromReadings(`INSERT INTO hottest SELECT max_by(room, celsius) AS room FROM readings[RANGE UNBOUNDED BATCH];
		SELECT room, number FROM hottest, LATERAL TABLE(letters(room)) WHERE letter = 'r';`)
	// Output:
	// server,3
	// server,6
}

func ExampleRegisterDataSource() {
	type config struct {
		Ground int `cql:"ground" doc:"The number of the ground floor."`
	}
	type place struct{ Floor int }
	err := sdk.RegisterDataSource("building", func(c config) (func(context.Context, string) ([]place, error), error) {
		floors := map[string][]place{"cellar": {{c.Ground - 1}}, "kitchen": {{c.Ground}}}
		return func(_ context.Context, room string) ([]place, error) { return floors[room], nil }, nil
	})
	if err != nil {
		log.Fatal(err)
	}
	printFromReadings(`CREATE DATASOURCE house SOURCE building PROPERTIES (ground = 1, cache.size = 100);
		SELECT floor, max(celsius) FROM readings[RANGE UNBOUNDED BATCH], DATASOURCE house[SCHEMA (floor INT), QUERY (room)] GROUP BY floor;`)
	// Output:
	// 0,11.8
	// 1,21.6
}

func ExampleRegisterOperator() {
	type config struct {
		Above float64 `cql:"above,required"`
	}
	type reading struct {
		Room    string
		Celsius *float64 // nil for NULL
	}
	type alert struct {
		Room string
		Hot  bool
	}
	err := sdk.RegisterOperator("alarm", func(c config) (func(*bool, reading, func(alert)) error, error) {
		return func(raised *bool, r reading, emit func(alert)) error {
			if r.Celsius != nil && (*r.Celsius > c.Above) != *raised {
				*raised = !*raised
				emit(alert{r.Room, *raised})
			}
			return nil
		}, nil
	})
	if err != nil {
		log.Fatal(err)
	}
	printFromReadings(`CREATE OPERATOR heat AS alarm INPUT (room STRING, celsius DOUBLE) OUTPUT (room STRING, hot BOOLEAN) PROPERTIES (above = 30);
		INSERT INTO alerts USING OPERATOR heat FROM readings DISTRIBUTE BY room;
		SELECT * FROM alerts;`)
	// Output:
	// server,true
	// server,false
}
