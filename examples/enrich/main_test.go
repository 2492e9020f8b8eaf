package main

import (
	"testing"
	"time"

	"github.com/beamcql/beamcql/testing/cqltest"
)

type flow struct {
	At        time.Time
	Address   string
	Megabytes int
}

type located struct {
	Site      string
	Megabytes int
}

func TestAFlowBelongsToItsNarrowestNetwork(t *testing.T) {
	now := time.Date(2025, 5, 6, 10, 0, 0, 0, time.UTC)
	cqltest.Check(t, script,
		cqltest.Rows("flows", flow{now, "192.0.2.127", 1}, flow{now, "192.0.2.128", 2}, flow{now, "203.0.113.1", 3}),
		cqltest.Want("located", located{"head office", 1}, located{"video studio", 2}, located{"unknown", 3}))
}
