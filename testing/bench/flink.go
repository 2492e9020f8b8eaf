//go:build unix

package main

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/beamcql/beamcql/testing/internal/flinksql"
)

var (
	flinkSQL = engine{
		name: "flink", title: "Flink SQL", isFlinkSQL: true, prepare: prepareFlink, rows: flinkRows,
		script: func(t task, out string) string { return flinkScript(t, out, "streaming") },
	}
	flinkSQLBatch = engine{
		name: "flink-batch", title: "Flink SQL, batch mode", isFlinkSQL: true, prepare: prepareFlink, rows: flinkRows,
		script: func(t task, out string) string { return flinkScript(t, out, "batch") },
	}
)

// flinkSettings leave state on the heap and checkpoints off, which is Flink's fastest way.
const flinkSettings = `SET 'parallelism.default' = '2';
SET 'pipeline.object-reuse' = 'true';
SET 'table.local-time-zone' = 'UTC';
` + flinksql.Loopback

// flinkUpdateSettings are what Flink's manual advises for aggregates that update. beamcql gets them too.
const flinkUpdateSettings = `SET 'table.exec.mini-batch.enabled' = 'true';
SET 'table.exec.mini-batch.allow-latency' = '2 s';
SET 'table.exec.mini-batch.size' = '50000';
`

func prepareFlink(dir string) (string, starter, error) {
	programs, err := flinksql.Prepare(dir)
	return flinksql.Version, func(scripts ...string) *exec.Cmd { return programs.Command("Run", scripts...) }, err
}

func flinkScript(t task, out, mode string) string {
	var script strings.Builder
	fmt.Fprintf(&script, "SET 'execution.runtime-mode' = '%s';\n%s", mode, flinkSettings)
	if mode == "batch" { // which sorts and joins in managed memory
		script.WriteString("SET 'taskmanager.memory.managed.size' = '2 gb';\n")
	} else if t.key != "" {
		script.WriteString(flinkUpdateSettings)
	}
	for _, in := range t.inputs() {
		switch {
		case in.clock == "": // only the older connector looks rows up in a file
			fmt.Fprintf(&script, "CREATE TABLE %s (%s)\n  WITH ('connector.type' = 'filesystem', 'connector.path' = %s, 'format.type' = 'csv');\n",
				in.name, in.columns, quote(t.dataDir, in.name))
		case t.data.format == "csv":
			script.WriteString(createTable(t, in, ", 'csv.null-literal' = ''"))
		default:
			script.WriteString(createTable(t, in, ""))
		}
	}
	format := "'format' = 'csv'"
	if t.key != "" { // Flink's files take a changelog, but keep no final state
		format = "'format' = 'debezium-json'"
	}
	return script.String() + insertAnswer(t, t.resultColumns(), out, format)
}

// createTable declares an input in Flink SQL.
func createTable(t task, in table, moreOptions string) string {
	columns := in.columns
	if in.clock != "" {
		columns += ", " + in.clock
	}
	return fmt.Sprintf("CREATE TABLE %s (%s)\n  WITH ('connector' = 'filesystem', 'path' = %s, 'format' = '%s'%s);\n",
		in.name, columns, quote(t.dataDir, in.name), t.data.format, moreOptions)
}

// insertAnswer declares the result in Flink SQL, and inserts the query's rows.
func insertAnswer(t task, columns, out, format string) string {
	return createAnswer(t, columns, out, format) + "INSERT INTO answer\n" + t.sql + ";\n"
}

func createAnswer(t task, columns, out, format string) string {
	options := fmt.Sprintf("'connector' = 'filesystem', 'path' = %s, %s", quote(out), format)
	if t.discard {
		options = "'connector' = 'blackhole'"
	}
	return fmt.Sprintf("CREATE TABLE answer (%s)\n  WITH (%s);\n", columns, options)
}

// flinkRows folds a changelog to its final rows. A row that was retracted too often counts as present, and so as a difference.
func flinkRows(t task, out string) string {
	parts := filepath.Join(out, "part-*")
	if t.key == "" {
		return csvRows(t, parts)
	}
	var fields []string
	for _, c := range parseColumns(t.resultColumns()) {
		fields = append(fields, `"`+c.name+`" VARCHAR`)
	}
	return fmt.Sprintf(`SELECT changed.* FROM (
		SELECT coalesce("after", "before") AS changed, abs(sum(if(op = 'd', -1, 1)))::BIGINT AS copies
		FROM read_json(%s, format = 'newline_delimited', columns = {'before': 'STRUCT(%s)', 'after': 'STRUCT(%[2]s)', 'op': 'VARCHAR'})
		GROUP BY ALL HAVING copies > 0), range(copies)`, quote(parts), strings.Join(fields, ", "))
}
