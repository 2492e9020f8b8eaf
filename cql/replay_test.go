package cql

import (
	"fmt"
	"strings"
	"testing"
)

// A live job that restarts reads again as much of its input as plan.Reach says.
func TestReplayHorizonOfSQLOnTime(t *testing.T) {
	const tables = `
		CREATE TABLE t (k INT, ts TIMESTAMP(3), WATERMARK FOR ts AS ts) WITH ('connector' = 'filesystem', 'path' = 't.csv', 'format' = 'csv');
		CREATE TABLE topic (k INT) WITH ('connector' = 'kafka', 'topic' = 't', 'properties.bootstrap.servers' = 'localhost:9092',
			'properties.group.id' = 'g', 'format' = 'json');
		CREATE VIEW hops AS SELECT * FROM TABLE(HOP(TABLE t, DESCRIPTOR(ts), INTERVAL '2' SECOND, INTERVAL '10' SECOND));`
	const near = " t AS b ON b.ts BETWEEN a.ts - INTERVAL '3' SECOND AND a.ts + INTERVAL '4' SECOND"
	for query, want := range map[string]string{
		"SELECT COUNT(*) FROM hops GROUP BY window_end":                                                      "10000",
		"SET emit.on = 'update'; SELECT COUNT(*) FROM hops GROUP BY window_end":                              "10000",
		"SELECT RANK() OVER (PARTITION BY window_end ORDER BY k) FROM hops":                                  "10000",
		"SELECT a.k FROM hops AS a LEFT JOIN hops AS b ON a.window_end = b.window_end":                       "10000",
		"SELECT COUNT(*) FROM (SELECT window_time AS ts FROM hops) GROUP BY TUMBLE(ts, INTERVAL '1' MINUTE)": "70000",

		"SELECT a.k FROM t AS a JOIN" + near:      "4000",
		"SELECT a.k FROM t AS a LEFT JOIN" + near: "7000",

		"SELECT SUM(k) OVER (ORDER BY ts RANGE INTERVAL '5' SECOND PRECEDING) FROM t": "5001",
		"SELECT SUM(k) OVER (ORDER BY ts) FROM t":                                     "0 aggregate",
		"SELECT ROW_NUMBER() OVER (ORDER BY ts) FROM t":                               "0 number",
		"SELECT COUNT(*) FROM t GROUP BY SESSION(ts, INTERVAL '1' SECOND)":            "0 aggregate",

		"SELECT COUNT(*) FROM topic GROUP BY TUMBLE(PROCTIME(), INTERVAL '1' SECOND)": "1000",
		"SELECT COUNT(*) FROM t GROUP BY TUMBLE(PROCTIME(), INTERVAL '1' SECOND)":     "1000 retime",
	} {
		steps, diagnostics := outcome(tables+query, Options{})
		if steps == nil {
			t.Errorf("%s: %v", query, diagnostics)
			continue
		}
		millis, forgetful := steps[len(steps)-1].Plan.ReplayHorizon(0)
		got := []string{fmt.Sprint(millis)}
		for _, op := range forgetful {
			got = append(got, op.Body.Kind())
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s: got %v, want %s", query, got, want)
		}
	}
}
