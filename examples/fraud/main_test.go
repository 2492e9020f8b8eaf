package main

import (
	"testing"
	"time"

	"github.com/beamcql/beamcql/testing/cqltest"
)

type payment struct {
	At       time.Time
	Card     string
	Lat, Lon float64
}

type suspect struct {
	At           time.Time
	Card, Reason string
}

func after(d time.Duration) time.Time { return time.Date(2025, 4, 11, 9, 0, 0, 0, time.UTC).Add(d) }

func TestOnlyAnImpossibleTripIsFlagged(t *testing.T) {
	cqltest.Check(t, script,
		cqltest.Rows("payments", payment{after(0), "flown", 0, 0}, payment{after(2 * time.Hour), "flown", 0, 10}),
		cqltest.Rows("payments", payment{after(0), "cloned", 0, 0}, payment{after(time.Hour), "cloned", 0, 10}),
		cqltest.Want("suspects", suspect{after(time.Hour), "cloned", "1111 km in 60 minutes"}))
}

func TestAPaymentCountsForOneMinute(t *testing.T) {
	at := func(seconds int) payment {
		return payment{At: after(time.Duration(seconds) * time.Second), Card: "busy"}
	}
	cqltest.Check(t, script,
		cqltest.Rows("payments", at(0), at(20), at(40), at(60), at(70)),
		cqltest.Want("suspects", suspect{at(70).At, "busy", "4 payments in a minute"}))
}

func TestAPlaceOffTheGlobeStopsTheJob(t *testing.T) {
	cqltest.Check(t, script,
		cqltest.Rows("payments", payment{after(0), "odd", 0, 0}, payment{after(time.Hour), "odd", 120, 0}),
		cqltest.WantError("not both on the globe"))
}
