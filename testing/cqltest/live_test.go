package cqltest_test

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/beamcql/beamcql/testing/cqltest"
)

// Each case checks that a result is absent a millisecond before the watermark that releases it, and present at that
// watermark.
func TestWhenLiveRowsAreEmitted(t *testing.T) {
	table := filepath.Join(t.TempDir(), "names.csv")
	if err := os.WriteFile(table, []byte("1,one\n"), 0o666); err != nil {
		t.Fatal(err)
	}
	rows := func(stream string, seconds float64, values ...int64) steps {
		return steps{cqltest.At(at(seconds)), cqltest.Rows(stream, values...)}
	}
	want := func(values ...int64) steps { return steps{cqltest.Want("select", values...)} }
	by := func(seconds float64, values ...int64) steps {
		return steps{cqltest.Watermark(at(seconds - 0.001)), want()[0], cqltest.Watermark(at(seconds)), want(values...)[0]}
	}
	atEnd := func(values ...int64) steps { return steps{cqltest.End(), want(values...)[0]} }
	for script, parts := range map[string][]steps{
		"SELECT value FROM n":                               {rows("n", 9, 1), want(1), rows("n", 2, 2, 3), want(2, 3), atEnd()},
		"SELECT sum(value) FROM n[RANGE 10s BATCH]":         {rows("n", 12, 1), rows("n", -3, 8), rows("n", 9.999, 2), by(0, 8), by(10, 2), rows("n", 10, 4), atEnd(5)},
		"SELECT sum(value) FROM n[RANGE 4s BATCH EVERY 2s]": {rows("n", 1, 1), rows("n", 3, 2), by(2, 1), by(4, 3), by(6, 2)},
		"SELECT sum(value) FROM n[ROWS 2]":                  {rows("n", 5.25, 1, 2), rows("n", 900, 4), want(), by(5.251, 1, 3), by(900.001, 6)},
		"SELECT sum(value) FROM n[SESSION 5s]":              {rows("n", 0, 1), rows("n", 700, 4), rows("n", 4.25, 2), by(9.25, 3), atEnd(4)},
		"SELECT sum(value) FROM n[ROWS 2 BATCH]":            {rows("n", 1, 1, 2, 4), by(1.001, 3), by(500), atEnd(4)},

		"SELECT value FROM n[RANGE 1s BATCH] ORDER BY value DESC LIMIT 2":                {rows("n", 0, 1, 3, 2), by(1, 3, 2)},
		"SET emit.on = 'update'; SELECT count(*) FROM n[RANGE 2s]":                       {rows("n", 1, 7), by(1.001, 1), by(3.001, 0)},
		"SELECT sum(s) FROM (SELECT sum(value) AS s FROM n[SESSION 1s])[RANGE 5s BATCH]": {rows("n", 1, 1), rows("n", 4.5, 2), by(5, 1), by(10, 2)},
		"SELECT n.value FROM n[RANGE 5s] JOIN m[RANGE 5s] ON n.value = m.value":          {rows("m", 3, 1, 2), rows("n", 1, 1), by(3.001, 1), rows("n", 8, 2), atEnd()},
		"SELECT n.value FROM n[RANGE 5s BATCH] LEFT JOIN m[RANGE 5s BATCH] ON n.value = m.value WHERE m.value IS NULL": {
			rows("n", 1, 1, 2), rows("m", 3, 1), by(5, 2),
		},
		"INSERT INTO u SELECT value FROM n(value > 5); INSERT INTO u SELECT count(*) FROM n[RANGE 5s BATCH]; SELECT value FROM u": {
			rows("n", 1, 1, 9), want(9), by(5, 2),
		},
		"CREATE DATASOURCE d SOURCE FileDataSource PROPERTIES (path = '" + table + "');" +
			"SELECT count(*) FROM n[RANGE 5s BATCH], DATASOURCE d[SCHEMA (k LONG, name STRING), QUERY ('k', n.value)] d": {rows("n", 1, 1, 2), by(5, 1)},
		"SELECT count(*) FROM n[RANGE 10s BATCH]":                               {rows("n", 1, 1), by(5), rows("n", 4.999, 2, 2), rows("n", 5, 3), by(10, 4), rows("n", 9, 1, 1), {cqltest.WantLate("n", 2)}},
		"SET on.error = 'skip'; SELECT half(sum(value)) FROM n[RANGE 1s BATCH]": {rows("n", 0, 1), rows("n", 1, 4), by(2, 2), {cqltest.WantBad("select", 1)}},
	} {
		t.Run("", func(t *testing.T) {
			t.Parallel()
			if err := cqltest.Run(t.Context(), script, slices.Concat(parts...)...); err != nil {
				t.Errorf("%s\n%v", script, err)
			}
		})
	}
}

func TestWhatCannotRunLiveIsRefused(t *testing.T) {
	const script = "SELECT max(c) FROM (SELECT count(*) AS c FROM bids[RANGE UNBOUNDED BATCH])[RANGE 1s BATCH]"
	cqltest.Check(t, script, bids, cqltest.Want("select", 4))
	cqltest.Check(t, script, bids, cqltest.End(), cqltest.WantError("waits for the end of its input"))
}
