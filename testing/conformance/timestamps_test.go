package conformance

import (
	"fmt"
	"path/filepath"
	"testing"

	_ "github.com/beamcql/beamcql/sdk/formats/avro"
	_ "github.com/beamcql/beamcql/sdk/formats/parquet"
)

// Timestamps come back from every store as they went in. Oslo's clocks skip the time of the first two.
func TestTimestampsThroughStores(t *testing.T) {
	const (
		columns = "wall TIMESTAMP(6), fine TIMESTAMP(9), instant TIMESTAMP_LTZ(6), tiny TINYINT"
		values  = `TIMESTAMP '2024-03-31 02:30:00.123456', TIMESTAMP '2024-03-31 02:30:00.123456789',
			CAST(TIMESTAMP '1969-07-01 12:00:00.000001' AS TIMESTAMP_LTZ(6)), CAST(-128 AS TINYINT)`
		want = "(2024-03-31 02:30:00.123456, 2024-03-31 02:30:00.123456789, 1969-07-01 12:00:00.000001, -128)"
	)
	for _, format := range []string{"csv", "json", "avro", "parquet"} {
		t.Run(format, func(t *testing.T) {
			session := sessionIn(t, "Europe/Oslo")
			path := filepath.ToSlash(filepath.Join(t.TempDir(), "stored."+format))
			for _, statement := range []string{
				"DROP TABLE t",
				fmt.Sprintf("CREATE TABLE t (%s) WITH ('connector' = 'filesystem', 'path' = '%s', 'format' = '%s')", columns, path, format),
				"INSERT INTO t SELECT " + values,
			} {
				result, err := session.Execute(t.Context(), statement)
				if result.Job != nil {
					_, err = result.Job.Wait(t.Context())
				}
				if err != nil {
					t.Fatal(err)
				}
			}
			if got, err := ask(t, session, question{expression: "ROW(wall, fine, instant, tiny)"}); got != want {
				t.Errorf("got %s (%v), want %s", got, err, want)
			}
		})
	}
}
