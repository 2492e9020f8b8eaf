//go:build unix

// Command bench times whole runs of beamcql, file to file, over generated auction bids.
//
//	go run ./testing/bench [-rows N] [-runs N] [-ordered=false] [-dir DIR] [JOB...]
//
// With -dir the data, scripts and outputs are kept there. If duckdb is on the PATH, it checks each job's rows.
package main

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"
)

// benchmark is a query over bids, and the same in DuckDB's SQL.
type benchmark struct{ name, columns, query, reference string }

var benchmarks = []benchmark{
	{
		"batch", "opens LONG, auction LONG, bids LONG, total LONG, top LONG",
		"SELECT tolong(window_start()), auction, count(*), sum(price), max(price) FROM bids[RANGE 10 SECONDS BATCH] GROUP BY auction",
		"SELECT ts // 10000 * 10000, auction, count(*), sum(price), max(price) FROM bids GROUP BY ALL",
	},
	{
		"hop", "opens LONG, auction LONG, bids LONG",
		"SELECT tolong(window_start()), auction, count(*) FROM bids[RANGE 10 SECONDS BATCH EVERY 2 SECONDS] GROUP BY auction",
		"SELECT (ts // 2000 - back) * 2000, auction, count(*) FROM bids, range(5) r(back) GROUP BY ALL",
	},
	{
		"session", "bidder LONG, opens LONG, bids LONG",
		"SELECT bidder, tolong(window_start()), count(*) FROM bids[SESSION 1 SECOND] GROUP BY bidder",
		`SELECT bidder, min(ts), count(*) FROM (SELECT *, sum(opens) OVER (PARTITION BY bidder ORDER BY ts) AS visit FROM (
			SELECT *, coalesce(ts - lag(ts) OVER (PARTITION BY bidder ORDER BY ts) >= 1000, true)::INT AS opens FROM bids)) GROUP BY bidder, visit`,
	},
	{
		"slide", "auction LONG, total LONG, low LONG",
		"SELECT auction, sum(price), min(price) FROM bids[ROWS 10 SLIDE PARTITION BY auction] GROUP BY auction",
		"SELECT auction, sum(price) OVER w, min(price) OVER w FROM bids WINDOW w AS (PARTITION BY auction ORDER BY ts, rowid ROWS 9 PRECEDING)",
	},
	{
		"running", "bidder LONG, bids LONG",
		"SELECT bidder, count(*) FROM bids GROUP BY bidder",
		"SELECT bidder, row_number() OVER (PARTITION BY bidder) FROM bids",
	},
	{
		"filter", "auction LONG, price LONG, url STRING",
		"SELECT auction, price, url FROM bids WHERE price > 9000000 AND channel = 'Apple'",
		"SELECT auction, price, url FROM bids WHERE price > 9000000 AND channel = 'Apple'",
	},
	{
		"batchjoin", "auction LONG, price LONG, seller LONG, category LONG",
		"SELECT auction, price, seller, category FROM bids[RANGE 10 SECONDS BATCH] JOIN auctions[RANGE 10 SECONDS BATCH] ON auction = id",
		"SELECT auction, price, seller, category FROM bids b JOIN auctions a ON auction = id AND b.ts // 10000 = a.ts // 10000",
	},
	{
		"slidejoin", "auction LONG, price LONG, seller LONG, category LONG",
		"SELECT auction, price, seller, category FROM bids[RANGE 5 SECONDS SLIDE] JOIN auctions[RANGE 5 SECONDS SLIDE] ON auction = id",
		"SELECT auction, price, seller, category FROM bids b JOIN auctions a ON auction = id AND abs(b.ts - a.ts) < 5000",
	},
}

// ordered is the property of every output.
var ordered = flag.Bool("ordered", true, "write rows in the stream's order")

func main() {
	rows := flag.Int64("rows", 10_000_000, "how many bids")
	runs := flag.Int("runs", 3, "how many times to run each job")
	dir := flag.String("dir", "", "a folder to work in and keep")
	flag.Parse()
	if err := run(*dir, *rows, max(*runs, 1), flag.Args()); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(dir string, rows int64, runs int, names []string) (err error) {
	chosen := slices.DeleteFunc(slices.Clone(benchmarks), func(b benchmark) bool { return len(names) > 0 && !slices.Contains(names, b.name) })
	if len(chosen) < len(names) {
		return errors.New("the jobs are batch, hop, session, slide, running, filter, batchjoin and slidejoin")
	}
	if dir == "" {
		if dir, err = os.MkdirTemp("", "beamcql-bench-"); err != nil {
			return err
		}
		defer os.RemoveAll(dir)
	}
	if dir, err = filepath.Abs(dir); err != nil {
		return err
	}
	binary := filepath.Join(dir, "beamcql")
	if _, err := output(exec.Command("go", "build", "-o", binary, "github.com/beamcql/beamcql/cmd/beamcql")); err != nil {
		return err
	}
	if err := writeData(dir, rows); err != nil {
		return err
	}
	fmt.Printf("%-9s %10s %7s %7s %8s  %s\n", "job", "results", "wall s", "CPU s", "peak MB", "against DuckDB")
	for _, b := range chosen {
		if err := b.report(dir, binary, runs); err != nil {
			return fmt.Errorf("%s: %w", b.name, err)
		}
	}
	return measureCheck(dir, binary)
}

func output(command *exec.Cmd) ([]byte, error) {
	text, err := command.CombinedOutput()
	if err != nil {
		return nil, fmt.Errorf("%s: %w\n%s", command.Args[0], err, text)
	}
	return text, nil
}

type measurement struct {
	wall, cpu time.Duration
	peakBytes int64
}

func (m measurement) String() string {
	return fmt.Sprintf("%7.3f %7.2f %8d", m.wall.Seconds(), m.cpu.Seconds(), m.peakBytes/1e6)
}

// measure gives a script to a subcommand several times. It returns the run with the median time, with the highest peak of any.
func measure(dir, binary, subcommand, name, script string, runs int) (measurement, error) {
	if err := os.WriteFile(filepath.Join(dir, name+".cql"), []byte(script), 0o666); err != nil {
		return measurement{}, err
	}
	var measured []measurement
	var peak int64
	for range runs {
		command, started := exec.Command(binary, subcommand, name+".cql"), time.Now()
		command.Dir = dir
		if _, err := output(command); err != nil {
			return measurement{}, err
		}
		state := command.ProcessState
		measured = append(measured, measurement{wall: time.Since(started), cpu: state.UserTime() + state.SystemTime()})
		peak = max(peak, peakBytes(state))
	}
	slices.SortFunc(measured, func(a, b measurement) int { return int(a.wall - b.wall) })
	measured[runs/2].peakBytes = peak
	return measured[runs/2], nil
}

// statements returns three lines that write the query's rows to a file.
func (b benchmark) statements(stream string) string {
	return fmt.Sprintf("CREATE OUTPUT STREAM %s (%s)\n  SINK FileOutput PROPERTIES (path = '%[1]s.csv', ordered = '%[4]t');\nINSERT INTO %[1]s %[3]s;\n",
		stream, b.columns, b.query, *ordered)
}

func (b benchmark) script() string {
	if strings.Contains(b.query, "auctions") {
		return bidsDeclaration + auctionsDeclaration + b.statements(b.name)
	}
	return bidsDeclaration + b.statements(b.name)
}

// measureCheck times the check of a script of 52 lines and 16 queries.
func measureCheck(dir, binary string) error {
	script := bidsDeclaration + auctionsDeclaration
	for i := range 16 {
		script += benchmarks[i%len(benchmarks)].statements(fmt.Sprint("o", i))
	}
	median, err := measure(dir, binary, "check", "check", script, 21)
	fmt.Printf("%-9s %10s %s\n", "check", "", median)
	return err
}

func (b benchmark) report(dir, binary string, runs int) error {
	median, err := measure(dir, binary, "run", b.name, b.script(), runs)
	if err != nil {
		return err
	}
	results, err := countLines(filepath.Join(dir, b.name+".csv"))
	if err != nil {
		return err
	}
	verdict, err := b.verify(dir)
	fmt.Printf("%-9s %10d %s  %s\n", b.name, results, median, verdict)
	return err
}

func peakBytes(state *os.ProcessState) int64 {
	usage, _ := state.SysUsage().(*syscall.Rusage)
	if runtime.GOOS == "darwin" {
		return usage.Maxrss
	}
	return usage.Maxrss * 1024
}

// countLines reads in pieces, since on Linux a child's peak memory is at least its parent's.
func countLines(path string) (lines int, err error) {
	file, err := os.Open(path)
	if err != nil {
		return 0, err
	}
	defer file.Close()
	for buffer := make([]byte, 1<<20); err == nil; {
		var n int
		n, err = file.Read(buffer)
		lines += bytes.Count(buffer[:n], []byte("\n"))
	}
	if errors.Is(err, io.EOF) {
		return lines, nil
	}
	return 0, err
}

// verify has DuckDB count the rows that only one of the two gives.
func (b benchmark) verify(dir string) (string, error) {
	if _, err := exec.LookPath("duckdb"); err != nil {
		return "not checked", nil
	}
	command := exec.Command("duckdb", "-csv", "-noheader", "-c", fmt.Sprintf(`SET enable_progress_bar = false;
		CREATE TABLE bids AS FROM read_csv('bids.csv', header = false, names = ['ts', 'auction', 'bidder', 'price', 'channel', 'url']);
		CREATE TABLE auctions AS FROM read_csv('auctions.csv', header = false, names = ['ts', 'id', 'seller', 'category', 'reserve']);
		CREATE TABLE ours AS FROM read_csv('%s.csv', header = false);
		CREATE TABLE theirs AS %s;
		SELECT count(*) FROM ((FROM ours EXCEPT ALL FROM theirs) UNION ALL (FROM theirs EXCEPT ALL FROM ours))`, b.name, b.reference))
	command.Dir = dir
	differing, err := output(command)
	if differing = bytes.TrimSpace(differing); err == nil && string(differing) != "0" {
		return "different", fmt.Errorf("%s rows differ from DuckDB's", differing)
	}
	return "same rows", err
}
