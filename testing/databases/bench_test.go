package databases

import (
	"fmt"
	"testing"
)

// BenchmarkJobs times whole jobs on prism, over a table or file of 100,000 keys.
func BenchmarkJobs(b *testing.B) {
	const keys = 100_000
	const input = "CREATE INPUT STREAM s (n INT) SOURCE FileInput PROPERTIES (path = '%s');\n"
	const upsert = "CREATE OUTPUT STREAM o (n INT, v STRING) SINK RDBOutput PROPERTIES (LOGIN, table = 't', key = 'n'); INSERT INTO o SELECT n, n FROM s"
	const count = "SELECT count(r.v) FROM s[RANGE UNBOUNDED BATCH], DATASOURCE d "
	const query = "CREATE DATASOURCE d SOURCE RDBDataSource PROPERTIES (LOGIN, cache.size = %d);" + count + "[SCHEMA (v STRING), QUERY ('select v from t where n = ?', s.n)] r"
	const file = "CREATE DATASOURCE d SOURCE FileDataSource PROPERTIES (path = 'keys.csv');" + count + "[SCHEMA (v INT), QUERY ('v', s.n)] r"
	job := func(b *testing.B, d *database, name string, rows int, script, want string) {
		d.write(name+".csv", lines(rows, func(n int) int { return n * 7919 % keys }))
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				expect(b, d.run(fmt.Sprintf(input, name+".csv")+script, mode{}), want)
			}
			b.ReportMetric(float64(rows*b.N)/b.Elapsed().Seconds(), "rows/s")
		})
	}
	for _, kind := range kinds {
		b.Run(kind, func(b *testing.B) {
			d := newDatabase(b, kind)
			d.exec("CREATE TABLE t (n INT PRIMARY KEY, v VARCHAR(10))")
			job(b, d, "upsert", keys, upsert, "")
			job(b, d, "lookup", keys, fmt.Sprintf(query, 0), "100000\n")
			job(b, d, "cached", 50*keys, fmt.Sprintf(query, keys), "5000000\n")
		})
	}
	d := newDatabase(b, sqlite)
	d.write("keys.csv", lines(keys, func(n int) int { return n }))
	job(b, d, "file", 50*keys, file, "5000000\n")
}
