package databases

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/beamcql/beamcql/cql"
	"github.com/beamcql/beamcql/sdk"
)

// A DoFn's JSON shows in the job graph of a runner. AddTo connects to nothing, so the server need not exist.
func TestPipelineHoldsNoPassword(t *testing.T) {
	d := newDatabase(t, sqlite)
	d.write("n.csv", "1\n")
	t.Chdir(d.dir)
	t.Setenv("PASSWORD", "hunter4")
	compiled, err := sdk.Compile("q.cql", `
		CREATE INPUT STREAM s (n INT) SOURCE FileInput PROPERTIES (path = 'n.csv');
		CREATE DATASOURCE db SOURCE RDBDataSource PROPERTIES (url = 'postgres://u:hunter1@127.0.0.1/visible');
		CREATE OUTPUT STREAM o (n INT) SINK RDBOutput PROPERTIES (url = 'u:${env:PASSWORD}@tcp(127.0.0.1)/visible', password = 'hunter2', table = 't');
		INSERT INTO o SELECT r.n FROM s, DATASOURCE db [SCHEMA (n INT), QUERY ('select ?', s.n)] r;`,
		cql.Options{Settings: map[string]string{"datasource.rdb.password": "hunter3"}})
	d.must(err)
	pipeline, root := beam.NewPipelineWithRoot()
	d.must(compiled.AddTo(root))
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
