//go:build unix

package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

const module = "github.com/beamcql/beamcql"

var beamcql = engine{
	name: "beamcql", title: "beamcql", script: beamcqlScript, rows: csvRows,
	prepare: func(dir string) (string, starter, error) {
		binary, err := buildBeamcql(dir)
		return "", func(scripts ...string) *exec.Cmd { return exec.Command(binary, "run", scripts[0]) }, err
	},
}

// beamcqlOnFlink starts a job server for each job, so that its time includes a JVM's start, as Flink SQL's does.
var beamcqlOnFlink = engine{
	name: "beamcql-on-flink", title: "beamcql on Flink", script: beamcqlScript, rows: csvRows,
	prepare: func(dir string) (string, starter, error) {
		binary, err := buildBeamcql(dir)
		if err != nil {
			return "", nil, err
		}
		root, err := output(exec.Command("go", "list", "-m", "-f", "{{.Dir}}", module))
		if err != nil {
			return "", nil, err
		}
		server := filepath.Join(root, "testing", "flink.sh")
		_, err = output(exec.Command(server, "true")) // fetches the jars
		return "", func(scripts ...string) *exec.Cmd {
			command := exec.Command(server, "sh", "-c",
				`exec "$0" run --runner flink --endpoint "$BEAMCQL_FLINK_ENDPOINT" --runner-option parallelism=2 "$1"`, binary, scripts[0])
			// Override the JVM options of testing/flink.sh, which are meant for short tests.
			command.Env = append(os.Environ(), "_JAVA_OPTIONS=-XX:TieredStopAtLevel=4 -Xmx6g")
			return command
		}, err
	},
}

func buildBeamcql(dir string) (binary string, err error) {
	binary = filepath.Join(dir, "beamcql")
	_, err = output(exec.Command("go", "build", "-o", binary, module+"/cmd/beamcql"))
	return binary, err
}

func beamcqlScript(t task, out string) string {
	if t.cql != "" {
		return streamInputs(t) + streamQuery(t, "answer", out)
	}
	var script strings.Builder
	if t.key != "" {
		script.WriteString(flinkUpdateSettings)
	}
	for _, in := range t.inputs() {
		script.WriteString(createTable(t, in, ""))
	}
	columns, format := t.resultColumns(), "'format' = 'csv'"
	if t.key == "" || t.discard {
		return script.String() + insertAnswer(t, columns, out, format)
	}
	keyed := columns + ", PRIMARY KEY (" + t.key + ") NOT ENFORCED"
	if t.finalOnly {
		return script.String() + insertAnswer(t, keyed, out, format)
	}
	// With a blackhole as a second sink every change is computed, so the file's rows come from the same changelog as in
	// a timed run.
	fmt.Fprintf(&script, "CREATE TABLE changes (%s) WITH ('connector' = 'blackhole');\n", columns)
	return script.String() + createAnswer(t, keyed, out, format) +
		fmt.Sprintf("EXECUTE STATEMENT SET BEGIN\nINSERT INTO answer\n%s;\nINSERT INTO changes\n%[1]s;\nEND;\n", t.sql)
}

func streamInputs(t task) string {
	var script strings.Builder
	for _, in := range t.inputs() {
		fmt.Fprintf(&script, "CREATE INPUT STREAM %s (%s) SERDE %s\n  SOURCE FileInput PROPERTIES (path = %s, event.time = 'ts');\n",
			in.name, in.columns, map[string]string{"csv": "CsvSerDe", "json": "JsonSerDe"}[t.data.format], quote(t.dataDir, in.name))
	}
	return script.String()
}

func streamQuery(t task, stream, out string) string {
	return fmt.Sprintf("CREATE OUTPUT STREAM %s (%s) SERDE CsvSerDe\n  SINK FileOutput PROPERTIES (path = %s, ordered = '%t');\nINSERT INTO %[1]s %[5]s;\n",
		stream, t.resultColumns(), quote(out), t.ordered, t.cql)
}

// measureCheck times the check of a script of 52 lines and 16 queries.
func measureCheck(p prepared) (measurement, error) {
	t := task{job: bidSuite.jobs[len(bidSuite.jobs)-1], data: bidData(0, variant{})}
	script := streamInputs(t)
	for i := range 16 {
		t.job = bidSuite.jobs[i%len(bidSuite.jobs)]
		script += streamQuery(t, fmt.Sprint("o", i), fmt.Sprint("o", i, ".csv"))
	}
	path := filepath.Join(p.dir, "check.sql")
	if err := os.WriteFile(path, []byte(script), 0o666); err != nil {
		return measurement{}, err
	}
	return measure(21, time.Minute, func() (*exec.Cmd, error) { return exec.Command(filepath.Join(p.dir, "beamcql"), "check", path), nil })
}
