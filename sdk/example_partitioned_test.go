package sdk_test

import (
	"context"
	"log"

	"github.com/beamcql/beamcql/sdk"
)

// tickets is a log in memory, with a partition for each desk.
type tickets [][]string

func (t tickets) Partitions(context.Context) (int, error) { return len(t), nil }

func (t tickets) Read(_ context.Context, partition int, from int64) (records []sdk.Record, _ error) {
	for offset := from; offset < int64(len(t[partition])); offset++ {
		records = append(records, sdk.Record{Offset: offset, Value: []byte(t[partition][offset])})
	}
	return records, nil
}

func (tickets) Close() error { return nil }

func ExampleRegisterPartitionedSource() {
	// A program does this in init.
	err := sdk.RegisterPartitionedSource("Tickets", func(context.Context, struct{}) (tickets, error) {
		return tickets{{"Ann,2", "Bob,1"}, {"Cy,9"}}, nil
	})
	if err != nil {
		log.Fatal(err)
	}
	runScript(`CREATE TABLE sold (buyer STRING, seats INT, desk INT)
			WITH ('connector' = 'Tickets', 'format' = 'csv', 'partition.column' = 'desk');
		SELECT buyer, desk FROM sold WHERE seats > 5 LIMIT 1;`)
	// Output: Cy,1
}
