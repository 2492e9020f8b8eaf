package sdk_test

import (
	"context"
	"fmt"
	"log"
	"regexp"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/testing/teststream"

	"github.com/beamcql/beamcql/cql"
	"github.com/beamcql/beamcql/sdk"
)

func runScript(text string) {
	script, err := sdk.Compile("example.cql", text, cql.Options{})
	if err == nil {
		_, err = script.Run(context.Background(), sdk.RunOptions{})
	}
	if err != nil {
		log.Fatal(err)
	}
}

// Any Beam transform that gives lines or messages is a source, for any SERDE.
func ExampleRegisterSource() {
	type config struct {
		Lines []string `cql:"lines,required"`
	}
	// A program does this in init.
	err := sdk.RegisterSource[string]("Inline", func(s beam.Scope, c config) (beam.PCollection, error) {
		return beam.CreateList(s, c.Lines), nil
	})
	if err != nil {
		log.Fatal(err)
	}
	runScript(`CREATE INPUT STREAM stock (item STRING, pieces INT) SERDE CsvSerDe PROPERTIES (separator = ';')
			SOURCE Inline PROPERTIES (lines = 'nut;4, bolt;7, nut;5');
		SELECT item, sum(pieces) FROM stock[RANGE UNBOUNDED BATCH] GROUP BY item;`)
	// Output:
	// bolt,7
	// nut,9
}

func ExampleRegisterLiveSource() {
	err := sdk.RegisterLiveSource[string]("Doorbell", func(s beam.Scope, _ struct{}) (beam.PCollection, error) {
		rings := teststream.NewConfig()
		for _, second := range []int64{5, 20, 70} {
			if err := rings.AddElements(1000*second, "front"); err != nil {
				return beam.PCollection{}, err
			}
		}
		return teststream.Create(s, rings), nil
	})
	if err != nil {
		log.Fatal(err)
	}
	runScript(`CREATE INPUT STREAM rings (door STRING) SOURCE Doorbell;
		SELECT door, count(*) FROM rings[RANGE 1 MINUTE BATCH] GROUP BY door;`)
	// Output:
	// front,2
	// front,1
}

func ExampleRegisterSink() {
	type alert struct {
		Room    string
		Celsius float64
	}
	err := sdk.RegisterSink[alert]("Pager", func(s beam.Scope, c struct{ Team string }, alerts beam.PCollection) error {
		fmt.Println("for", c.Team)
		beam.ParDo0(s, printElement, alerts)
		return nil
	})
	if err != nil {
		log.Fatal(err)
	}
	runScript(`CREATE INPUT STREAM readings (room STRING, celsius DOUBLE) SOURCE FileInput PROPERTIES (path = '../examples/readings.csv');
		CREATE OUTPUT STREAM alerts (room STRING, celsius DOUBLE) SINK Pager PROPERTIES (team = 'facilities');
		INSERT INTO alerts SELECT room, max(celsius) FROM readings[RANGE UNBOUNDED BATCH] WHERE celsius > 30 GROUP BY room;`)
	// Output:
	// for facilities
	// {Room:server Celsius:33.4}
}

// The named groups of a pattern are the columns, so this format suits any stream.
func ExampleRegisterFormat() {
	type config struct {
		Pattern *regexp.Regexp `cql:"pattern,required"`
	}
	err := sdk.RegisterFormat("Groups", func(c config) (sdk.Format[map[string]string], error) {
		return sdk.Format[map[string]string]{Decode: func(line []byte) (map[string]string, error) {
			match, row := c.Pattern.FindSubmatch(line), map[string]string{}
			if match == nil {
				return nil, fmt.Errorf("it does not match %s", c.Pattern)
			}
			for i, name := range c.Pattern.SubexpNames() {
				row[name] = string(match[i])
			}
			return row, nil
		}}, nil
	})
	if err != nil {
		log.Fatal(err)
	}
	runScript(`CREATE INPUT STREAM requests (path STRING, millis INT)
			SERDE Groups PROPERTIES (pattern = 'GET (?<path>[^ ]+) took (?<millis>[0-9]+) ms')
			SOURCE FileInput PROPERTIES (path = 'testdata/requests.log');
		SELECT path FROM requests WHERE millis > 100;`)
	// Output: /search
}

func ExampleFormat() {
	type reading struct {
		Room    string
		Celsius float64
	}
	sentences := sdk.Format[reading]{Encode: func(r reading) ([]byte, error) {
		return fmt.Appendf(nil, "The %s reached %.0f degrees.", r.Room, r.Celsius), nil
	}}
	if err := sdk.RegisterFormat("Sentences", func(struct{}) (sdk.Format[reading], error) { return sentences, nil }); err != nil {
		log.Fatal(err)
	}
	runScript(`CREATE INPUT STREAM readings (room STRING, celsius DOUBLE) SOURCE FileInput PROPERTIES (path = '../examples/readings.csv');
		CREATE OUTPUT STREAM report (room STRING, celsius DOUBLE) SERDE Sentences SINK ConsoleOutput;
		INSERT INTO report SELECT room, max(celsius) FROM readings[RANGE UNBOUNDED BATCH] WHERE room = 'cellar' GROUP BY room;`)
	// Output: The cellar reached 12 degrees.
}
