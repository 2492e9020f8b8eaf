package conformance

import (
	"cmp"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/beamcql/beamcql/cql"
	"github.com/beamcql/beamcql/sdk"
	"github.com/beamcql/beamcql/testing/internal/flinksql"
)

var (
	randomCount = flag.Int("flinksql.count", 0, "compare so many random expressions with real Flink SQL, which needs Java and Maven")
	randomSeed  = flag.Uint64("flinksql.seed", 1, "the seed of those expressions")
	recordTo    = flag.String("flinksql.record", "", "a file in which to save Flink's answers, as in the folder expressions")
)

// An answer is the text of a value, with \\, \t and \n as escapes, or one of these.
const (
	null    = `\N`
	failed  = `\E`
	refused = `\R` // by Flink's validator
)

// question is an expression with Flink SQL's answer to CAST(expression AS STRING).
//
// It reads the one row of the table t of expressions/tables.sql. After /* agg */ it reads the six rows of m, and after
// /* zone=NAME */ it runs in that zone.
type question struct {
	expression, flink string
	remark            string // why our answer need not be Flink's, if it need not
}

var zoneComment = regexp.MustCompile(`^/\* zone=(\S+) \*/`)

func (q question) zone() string {
	if found := zoneComment.FindStringSubmatch(q.expression); found != nil {
		return found[1]
	}
	return "UTC"
}

func (q question) table() string {
	if strings.HasPrefix(q.expression, "/* agg */") {
		return "m"
	}
	return "t"
}

func tablesScript(t *testing.T) string {
	dir, err := filepath.Abs("expressions")
	if err != nil {
		t.Fatal(err)
	}
	script, err := os.ReadFile(filepath.Join(dir, "tables.sql"))
	if err != nil {
		t.Fatal(err)
	}
	return "SET 'execution.runtime-mode' = 'batch';\n" + strings.ReplaceAll(string(script), "DIR", filepath.ToSlash(dir))
}

// TestRecordedExpressions holds the sql dialect to the answers that Flink SQL 2.2 gave.
// A line of a file is a question's expression, Flink's answer and any remark, between tabs.
func TestRecordedExpressions(t *testing.T) {
	paths, _ := filepath.Glob("expressions/*.tsv")
	for _, path := range paths {
		lines, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		var questions []question
		for line := range strings.Lines(string(lines)) {
			fields := append(strings.Split(strings.TrimSuffix(line, "\n"), "\t"), "")
			questions = append(questions, question{fields[0], fields[1], fields[2]})
		}
		t.Run(filepath.Base(path), func(t *testing.T) { compareAnswers(t, questions) })
	}
}

// TestRandomExpressions asks real Flink SQL. A thousand expressions take it a few minutes.
func TestRandomExpressions(t *testing.T) {
	if *randomCount == 0 {
		t.Skip("give -flinksql.count to run Flink SQL")
	}
	random := rand.New(rand.NewPCG(*randomSeed, 0))
	questions := make([]question, *randomCount)
	for i := range questions {
		questions[i].expression = randomQuestion(random)
	}
	askFlink(t, questions)
	if *recordTo != "" {
		var lines strings.Builder
		for _, q := range questions {
			fmt.Fprintf(&lines, "%s\t%s\n", q.expression, q.flink)
		}
		if err := os.WriteFile(*recordTo, []byte(lines.String()), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	compareAnswers(t, questions)
}

func askFlink(t *testing.T, questions []question) {
	dir := t.TempDir()
	programs, err := flinksql.Prepare(dir)
	if err != nil {
		t.Fatal(err)
	}
	var lines strings.Builder
	for _, q := range questions {
		fmt.Fprintf(&lines, "%s\t%s\t%s\n", q.zone(), q.table(), q.expression)
	}
	scriptPath, questionsPath := filepath.Join(dir, "tables.sql"), filepath.Join(dir, "questions.tsv")
	script := flinksql.Loopback + "SET 'parallelism.default' = '1';\n" + tablesScript(t)
	err = cmp.Or(os.WriteFile(scriptPath, []byte(script), 0o600), os.WriteFile(questionsPath, []byte(lines.String()), 0o600))
	if err != nil {
		t.Fatal(err)
	}
	output, err := programs.Command("Evaluate", scriptPath, questionsPath).Output()
	if err != nil {
		t.Fatal("running Flink: ", err)
	}
	for line := range strings.Lines(string(output)) {
		number, answer, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "\t")
		if i, err := strconv.Atoi(number); err == nil {
			questions[i].flink = answer
		}
	}
}

// compareAnswers requires Flink's answer, unless a question has a remark or Flink has refused it.
func compareAnswers(t *testing.T, questions []question) {
	sessions := map[string]*sdk.Session{}
	compared := 0
	for _, q := range questions {
		if q.remark != "" || q.flink == refused {
			continue
		}
		if sessions[q.zone()] == nil {
			sessions[q.zone()] = sessionIn(t, q.zone())
		}
		compared++
		answer, err := ask(t, sessions[q.zone()], q)
		if answer != q.flink {
			t.Errorf("%s\nFlink: %s\nours:  %s %v", q.expression, q.flink, answer, err)
		}
	}
	t.Logf("compared %d of %d", compared, len(questions))
	if compared < len(questions)/2 {
		t.Error("most of the expressions were left out")
	}
}

func sessionIn(t *testing.T, zone string) *sdk.Session {
	session := sdk.NewSession(cql.Options{Settings: map[string]string{"timezone": zone}}, sdk.RunOptions{})
	t.Cleanup(func() { _ = session.Close() })
	for statement := range strings.SplitSeq(strings.TrimSuffix(tablesScript(t), ";\n"), ";\n") {
		if _, err := session.Execute(t.Context(), statement); err != nil {
			t.Fatal(err)
		}
	}
	return session
}

var answerEscapes = strings.NewReplacer(`\`, `\\`, "\t", `\t`, "\n", `\n`)

// ask returns our answer, with the reason if that is a failure.
func ask(t *testing.T, session *sdk.Session, q question) (string, error) {
	rows, err := session.Query(t.Context(), "SELECT CAST(("+q.expression+") AS STRING) FROM "+q.table())
	if err != nil {
		return failed, err
	}
	defer rows.Close()
	var value *string
	if !rows.Next() {
		return failed, rows.Err()
	}
	if err := rows.Scan(&value); err != nil {
		return failed, err
	}
	if value == nil {
		return null, nil
	}
	return answerEscapes.Replace(*value), nil
}
