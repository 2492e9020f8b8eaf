package main

import (
	"testing"
	"time"

	"github.com/beamcql/beamcql/testing/cqltest"
)

func minute(n int) time.Time { return time.Date(2025, 6, 2, 3, n, 0, 0, time.UTC) }

func TestTheThirdWarmReadingRaisesTheAlarm(t *testing.T) {
	cqltest.Check(t, query, cqltest.Param("warmest", -15),
		cqltest.Rows("readings", Reading{minute(0), "fish", -14}, Reading{minute(1), "fish", -11}),
		cqltest.Watermark(minute(2)), cqltest.Want[Alarm]("select"),
		cqltest.Rows("readings", Reading{minute(2), "fish", -12}),
		cqltest.Watermark(minute(3)), cqltest.Want("select", Alarm{"fish", minute(0), -11}))
}

func TestADelayedColdReadingPreventsTheAlarm(t *testing.T) {
	cqltest.Check(t, query, cqltest.Param("warmest", -15),
		cqltest.Rows("readings", Reading{minute(0), "fish", -14}, Reading{minute(1), "fish", -11}, Reading{minute(3), "fish", -12}),
		cqltest.Watermark(minute(1)),
		cqltest.Rows("readings", Reading{minute(2), "fish", -18}),
		cqltest.End(), cqltest.Want[Alarm]("select"))
}
