package live

import (
	"bytes"
	"compress/gzip"
	"database/sql"
	"errors"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	_ "github.com/beamcql/beamcql/sdk/drivers/sqlite"
)

var (
	stateSeed  = flag.Uint64("state.seed", 1, "of TestStateSurvivesKills")
	stateKills = flag.Int("state.kills", 6, "how often TestStateSurvivesKills kills each job")
)

func appendTo(t *testing.T, path, text string) {
	t.Helper()
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o666)
	check(t, err)
	send(t, file, text)
	check(t, file.Close())
}

// stateListing returns the output of `beamcql state`.
func stateListing(t *testing.T, dir, script string) string {
	t.Helper()
	p := command(t, dir, script)
	p.Args = []string{p.Args[0], "state", "state"}
	return p.start().exits(0).stdout.String()
}

const (
	followedLogs = "CREATE INPUT STREAM s (n LONG) SERDE CsvSerDe SOURCE FileInput PROPERTIES (path = 'logs', follow = true);\n"
	runningTotal = followedLogs + "SELECT n, sum(n) FROM s;\n"
)

func TestStateKeepsATotalAndThePlacesInFollowedFiles(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	log := func(name string) string { return filepath.Join(dir, "logs", name) }
	start := func(script string, flags ...string) *process {
		return command(t, dir, script, append(flags, "--state", "state")...).start()
	}
	check(t, os.Mkdir(log(""), 0o777))
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	send(t, w, "1\n")
	check(t, errors.Join(w.Close(), os.WriteFile(log("old.gz"), packed.Bytes(), 0o666)))

	p := start(runningTotal)
	p.prints("1,1")
	appendTo(t, log("a.log"), "10\n2") // and half a line
	p.prints("1,1", "10,11")
	appendTo(t, log("b.log"), "100\n")
	p.prints("1,1", "10,11", "100,111")
	start(runningTotal).exits(1).says("another job is using it")
	if listing := stateListing(t, dir, runningTotal); !strings.Contains(listing, "running") {
		t.Errorf("the state of a job that runs is\n%s", listing)
	}
	p.interrupt()

	// While the job is down, a.log grows and is rotated. Comments and layout are no change to the script.
	appendTo(t, log("a.log"), "0\n")
	check(t, os.Rename(log("a.log"), log("z.log.1")))
	p = start("-- a comment\n\n" + runningTotal)
	p.prints("20,131")
	p.interrupt()

	// b.log is overwritten by a text that is longer, and whose bad row the job can be taken past.
	check(t, os.WriteFile(log("b.log"), []byte("three\n3000\n"), 0o666))
	start(runningTotal).exits(1).says("b.log:1: bad row")
	p = start("SET on.error = 'skip';\n" + runningTotal)
	p.prints("3000,3131")
	p.interrupt()
	if listing := stateListing(t, dir, runningTotal); !strings.Contains(listing, "stopped") {
		t.Errorf("the state of a job that has stopped is\n%s", listing)
	}

	p = start(strings.Replace(runningTotal, "sum(n)", "sum(2 * n)", 1)).exits(1)
	p.says("q.cql:2: stream")
	p.says("add --fresh")
	p.prints()

	check(t, os.WriteFile(log("b.log"), []byte("3000\n"), 0o666))
	p = start(followedLogs+"SELECT count(*) FROM s;", "--fresh", "--on-stop", "drain")
	p.prints("1", "2", "3", "4")
	p.interrupt()
	start(followedLogs + "SELECT count(*) FROM s;").exits(1).says("has ended or been drained")
}

func TestStateIsRefusedWhereItCannotBeKept(t *testing.T) {
	t.Parallel()
	run(t, runningTotal, "--state", "state", "--runner", "prism").exits(2).says("--state is for the local runner")
	run(t, runningTotal, "--fresh").exits(2).says("--fresh discards the state in the folder of --state")
	const pubsub = "CREATE INPUT STREAM s (n LONG) SOURCE PubSubInput PROPERTIES (project = 'p', subscription = 's'); SELECT * FROM s"
	p := command(t, t.TempDir(), pubsub, "--state", "state")
	p.Env = append(p.Env, "PUBSUB_EMULATOR_HOST="+listen(t).Addr().String())
	p.start().exits(1).says("--state cannot be used with PubSubInput")
}

func TestStateIsNeverBegunEmptyAfterACommittedPosition(t *testing.T) {
	t.Parallel()
	x, dir := newTopic(t, 1), t.TempDir()
	script := "CREATE INPUT STREAM s (n LONG) " + x.source(", fromBeginning = true") + "; SELECT sum(n) FROM s"
	x.produce(&kgo.Record{Value: []byte("1000")})
	p := command(t, dir, script, "--state", "one").start()
	p.prints("1000")
	p.interrupt()

	x.produce(&kgo.Record{Value: []byte("1")})
	p = command(t, dir, script, "--state", "another").start().exits(1)
	p.says("an earlier job has committed a position, but the state folder has no state")
	p.prints()
	p = command(t, dir, script, "--state", "one").start()
	p.prints("1001")
	if said := p.interrupt().stderr.String(); strings.Contains(said, "positions of the group") {
		t.Errorf("a job that resumes from its checkpoint says %q", said)
	}
}

// statefulQueries each fill a keyed table of SQLite, from a table s (t, k, n) whose time is at.
var statefulQueries = map[string]struct{ columns, query string }{
	"totals": {"k STRING, total BIGINT, kinds BIGINT, PRIMARY KEY (k) NOT ENFORCED", "SELECT k, sum(n), count(DISTINCT n) FROM s GROUP BY k"},
	"counts": {"c BIGINT, ns BIGINT, PRIMARY KEY (c) NOT ENFORCED", "SELECT c, count(*) FROM (SELECT n, count(*) AS c FROM s GROUP BY n) GROUP BY c"},
	"leaders": {"n BIGINT, total BIGINT, PRIMARY KEY (n) NOT ENFORCED", `SELECT n, total FROM (
		SELECT *, ROW_NUMBER() OVER (ORDER BY total DESC, n) AS place FROM (SELECT n, sum(t) AS total FROM s GROUP BY n)) WHERE place <= 5`},
	"latest": {"n BIGINT, t BIGINT, PRIMARY KEY (n) NOT ENFORCED",
		"SELECT n, t FROM (SELECT *, ROW_NUMBER() OVER (PARTITION BY n ORDER BY `at` DESC) AS place FROM s) WHERE place = 1"},
	"unmatched": {"t BIGINT, PRIMARY KEY (t) NOT ENFORCED",
		"SELECT a.t FROM (SELECT * FROM s WHERE k = 'k0') AS a LEFT JOIN (SELECT * FROM s WHERE k = 'k1') AS b ON a.t + 100 = b.t WHERE b.t IS NULL"},
	"tumbling": {"first_t BIGINT, total BIGINT, PRIMARY KEY (first_t) NOT ENFORCED",
		"SELECT min(t), sum(n) FROM TABLE(TUMBLE(TABLE s, DESCRIPTOR(`at`), INTERVAL '17' SECOND)) WHERE k <> 'end' GROUP BY window_start, window_end, k"},
	"sessions": {"first_t BIGINT, size BIGINT, PRIMARY KEY (first_t) NOT ENFORCED",
		"SELECT min(t), count(*) FROM s WHERE k <> 'end' GROUP BY SESSION(`at`, INTERVAL '1' SECOND), k"},
	"moving": {"t BIGINT, total BIGINT, PRIMARY KEY (t) NOT ENFORCED",
		"SELECT t, sum(n) OVER (PARTITION BY k ORDER BY `at` ROWS BETWEEN 9 PRECEDING AND CURRENT ROW) FROM (SELECT * FROM s WHERE k <> 'end')"},
}

// statefulScript returns a script of all statefulQueries, given the options of s and the name of the database.
func statefulScript(source, database string) string {
	script := "CREATE TABLE s (t BIGINT, k STRING, n BIGINT, `at` AS TO_TIMESTAMP_LTZ(t, 3), WATERMARK FOR `at` AS `at` - INTERVAL '2' SECOND)" +
		" WITH ('format' = 'csv', " + source + ");\n"
	inserts := ""
	for _, name := range slices.Sorted(maps.Keys(statefulQueries)) {
		script += fmt.Sprintf("CREATE TABLE %s (%s) WITH ('connector' = 'jdbc', 'url' = 'jdbc:sqlite:%s', 'table-name' = '%[1]s');\n",
			name, statefulQueries[name].columns, database)
		inserts += fmt.Sprintf("INSERT INTO %s %s;\n", name, statefulQueries[name].query)
	}
	return script + "EXECUTE STATEMENT SET BEGIN\n" + inserts + "END;\n"
}

// resultTables makes a database with the tables of statefulQueries, and returns a function that reads all their rows.
func resultTables(t *testing.T, path string) (read func() []string) {
	db, err := sql.Open("sqlite", "file:"+path+"?_pragma=busy_timeout(60000)&_pragma=journal_mode(wal)")
	check(t, err)
	t.Cleanup(func() { db.Close() })
	for name, table := range statefulQueries {
		_, err := db.Exec(fmt.Sprintf("CREATE TABLE %s (%s)", name, strings.NewReplacer(" NOT ENFORCED", "", "STRING", "TEXT").Replace(table.columns)))
		check(t, err)
	}
	return func() (all []string) {
		for name := range statefulQueries {
			rows, err := db.Query("SELECT * FROM " + name)
			check(t, err)
			columns, err := rows.Columns()
			check(t, err)
			for rows.Next() {
				var values [3]string
				check(t, rows.Scan([]any{&values[0], &values[1], &values[2]}[:len(columns)]...))
				all = append(all, fmt.Sprint(name, values))
			}
			check(t, rows.Err())
		}
		slices.Sort(all)
		return all
	}
}

// surviveWithState feeds a job while it kills it again and again. Its tables must end up as those of a bounded run.
func surviveWithState(t *testing.T, dir, source string, publish func(lines []string)) {
	const bursts, rowsInBurst = 10, 20
	random := rand.New(rand.NewPCG(*stateSeed, 0))
	got, script := resultTables(t, filepath.Join(dir, "live.db")), statefulScript(source, "live.db")
	var all []string
	burst := func() {
		for range rowsInBurst {
			all = append(all, fmt.Sprintf("%d,k%d,%d", 1_700_000_000_000+100*int64(len(all)), random.IntN(4), random.IntN(60)))
		}
		publish(all[len(all)-rowsInBurst:])
	}
	for range *stateKills {
		before := got()
		burst()
		p := command(t, dir, script, "--state", "state").start()
		p.await("a change to the tables", func() bool { return !slices.Equal(got(), before) })
		for range 1 + random.IntN(bursts) {
			burst()
			time.Sleep(time.Duration(random.IntN(30_000)) * time.Microsecond)
		}
		p.kill()
	}
	all = append(all, fmt.Sprintf("%d,end,0", 1_700_000_100_000+100*int64(len(all))))
	publish(all[len(all)-1:])

	bounded := t.TempDir()
	check(t, os.WriteFile(filepath.Join(bounded, "all.csv"), []byte(strings.Join(all, "\n")+"\n"), 0o666))
	readWanted := resultTables(t, filepath.Join(bounded, "want.db"))
	command(t, bounded, statefulScript("'connector' = 'filesystem', 'path' = 'all.csv'", "want.db")).start().exits(0)
	want := readWanted()

	p := command(t, dir, script, "--state", "state").start()
	defer func() {
		if rows := got(); t.Failed() {
			t.Logf("extra: %.1000v", fmt.Sprint(slices.DeleteFunc(slices.Clone(rows), func(row string) bool { return slices.Contains(want, row) })))
			t.Logf("missing: %.1000v", fmt.Sprint(slices.DeleteFunc(want, func(row string) bool { return slices.Contains(rows, row) })))
		}
	}()
	p.await("the tables of a bounded run", func() bool { return slices.Equal(got(), want) })
	p.interrupt()
	if !slices.Equal(got(), want) {
		t.Error("the tables have changed after they were complete")
	}
}

func TestStateSurvivesKills(t *testing.T) {
	t.Parallel()
	t.Run("followed file", func(t *testing.T) {
		dir := t.TempDir()
		surviveWithState(t, dir, "'connector' = 'filesystem', 'path' = 'in.csv', 'source.monitor-interval' = '1 s'", func(lines []string) {
			appendTo(t, filepath.Join(dir, "in.csv"), strings.Join(lines, "\n")+"\n")
		})
	})
	t.Run("kafka", func(t *testing.T) {
		x := newTopic(t, 1)
		source := fmt.Sprintf("'connector' = 'kafka', 'topic' = '%s', 'properties.bootstrap.servers' = '%s', "+
			"'properties.group.id' = '%[1]s', 'scan.startup.mode' = 'earliest-offset'", x.Topic.Name, x.Brokers)
		surviveWithState(t, t.TempDir(), source, func(lines []string) {
			records := make([]*kgo.Record, len(lines))
			for i, line := range lines {
				records[i] = &kgo.Record{Value: []byte(line)}
			}
			x.produce(records...)
		})
	})
}
