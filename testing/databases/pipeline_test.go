package databases

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/beamcql/beamcql/cql"
	"github.com/beamcql/beamcql/sdk"
)

// A DoFn's JSON shows in the job graph of a runner. Apply connects to nothing, so the server need not exist.
func TestPipelineHoldsNoPassword(t *testing.T) {
	d := newDatabase(t, sqlite)
	d.write("n.csv", "1\n")
	t.Chdir(d.dir)
	t.Setenv("PASSWORD", "hunter4")
	pipeline, root := beam.NewPipelineWithRoot()
	d.must(sdk.Apply(root, "q.cql", `
		CREATE INPUT STREAM s (n INT) SOURCE FileInput PROPERTIES (path = 'n.csv');
		CREATE DATASOURCE db SOURCE RDBDataSource PROPERTIES (url = 'postgres://u:hunter1@127.0.0.1/visible');
		CREATE OUTPUT STREAM o (n INT) SINK RDBOutput PROPERTIES (url = 'u:${env:PASSWORD}@tcp(127.0.0.1)/visible', password = 'hunter2', table = 't');
		INSERT INTO o SELECT r.n FROM s, DATASOURCE db [SCHEMA (n INT), QUERY ('select ?', s.n)] r;`,
		sdk.CompileWith(cql.Options{Settings: map[string]string{"datasource.rdb.password": "hunter3"}})))
	edges, _, err := pipeline.Build()
	d.must(err)
	var all []byte
	for _, edge := range edges {
		if edge.DoFn != nil {
			text, err := json.Marshal(edge.DoFn.Recv)
			d.must(err)
			all = append(all, text...)
		}
	}
	if text := string(all); strings.Contains(text, "hunter") || strings.Count(text, "visible") < 2 {
		t.Errorf("the DoFns are %s", text)
	}
}

func TestSavedPlan(t *testing.T) {
	d := newDatabase(t, sqlite)
	d.write("n.csv", "1\n")
	d.exec("CREATE TABLE t (n INT PRIMARY KEY)")
	const script = `CREATE INPUT STREAM s (n INT) SOURCE FileInput PROPERTIES (path = 'n.csv');
		CREATE DATASOURCE db SOURCE RDBDataSource PROPERTIES (url = '${env:SAVED_URL}', password = 'PASSWORD', cache.size = 9, cache.ttl = '1m');
		CREATE OUTPUT STREAM o (n INT) SINK RDBOutput PROPERTIES (url = 'test.db', table = 't', key = 'n');
		INSERT INTO o SELECT r.n FROM s, DATASOURCE db [SCHEMA (n INT), QUERY ('select ? + 7', s.n)] r;
		EXPLAIN APPLICATION a 'a.json';`
	expect(t, strings.ReplaceAll(d.run(script, mode{}), "\n", " "), "error: …plain password of data source db…")
	expect(t, d.run(strings.Replace(script, "PASSWORD", "${env:SAVED_PASSWORD}", 1), mode{}), "")
	t.Setenv("SAVED_URL", "test.db")
	t.Setenv("SAVED_PASSWORD", "")
	expect(t, d.run("SUBMIT APPLICATION a 'a.json';", mode{})+d.dump("SELECT n FROM t"), "8\n")
}
