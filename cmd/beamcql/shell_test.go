package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"
)

// terminal is a shell in a tmux server of its own.
type terminal struct {
	t   *testing.T
	dir string
}

func openTerminal(t *testing.T, dir string) terminal {
	if _, err := exec.LookPath("tmux"); err != nil {
		t.Skip("tmux is needed for a terminal")
	}
	x := terminal{t, dir}
	x.tmux("new-session", "-d", "-x", "100", "-y", "12", "-c", dir, "BEAMCQL_HISTORY=history INPUTRC=/dev/null beamcql shell; echo status $?; cat")
	t.Cleanup(func() { x.tmux("kill-server") })
	x.await(`cql>$`)
	return x
}

func (x terminal) tmux(args ...string) string {
	x.t.Helper()
	command := exec.Command("tmux", append([]string{"-u", "-f", os.DevNull, "-S", filepath.Join(x.dir, "tmux")}, args...)...)
	command.Env = append(os.Environ(), "SHELL=/bin/bash") // it outlives a Ctrl-C that its command handles
	output, err := command.CombinedOutput()
	if err != nil {
		x.t.Fatalf("tmux %v: %v: %s", args, err, output)
	}
	return string(output)
}

// press types each text, or presses the key that it names.
func (x terminal) press(keys ...string) {
	for _, key := range keys {
		if text, ends := strings.CutSuffix(key, ";"); ends { // which would end tmux's own command
			key = text + `\;`
		}
		x.tmux("send-keys", "--", key)
	}
}

// await waits until the screen and its past match a pattern, in which $ is their end.
func (x terminal) await(pattern string) {
	x.t.Helper()
	want := regexp.MustCompile("(?s)" + pattern)
	for start := time.Now(); ; time.Sleep(50 * time.Millisecond) {
		screen := strings.TrimSpace(x.tmux("capture-pane", "-p", "-S", "-"))
		if want.MatchString(screen) {
			return
		}
		if time.Since(start) > time.Minute {
			x.t.Fatalf("the screen does not come to match %s:\n%s", pattern, screen)
		}
	}
}

func TestShellEditsCompletesAndRemembers(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "s.csv"), []byte("ann,1\nbob,2\n"), 0o666); err != nil {
		t.Fatal(err)
	}
	x := openTerminal(t, dir)
	x.press("cre", "Tab", " INPUT STREAM sales (buyer STRING, qty INT)", "Enter", "Tab", "SOURCE FileI", "Tab", " PROPERTIES (path = 's.csv');", "Enter")
	x.await(`cql> CREATE INPUT STREAM sales \(buyer STRING, qty INT\)\n {7}SOURCE FileInput PROPERTIES \(path = 's.csv'\);\ncql>$`)
	x.press("SELECT uppe", "Tab", "(buy", "Tab", ") AS who", "Enter", "FROM sal", "Tab", ";", "Enter")
	x.await(`cql> SELECT upper\(buyer\) AS who\n +FROM sales;\nwho\n───\nANN\nBOB\n\n\(2 rows, [0-9.]+ s\)\ncql>$`)
	x.press("Up", "C-e", "BSpace", " WHERE qty = 2;", "Enter")
	x.await(`s\)\ncql> SELECT upper\(buyer\) AS who\n +FROM sales WHERE qty = 2;\nwho\n───\nBOB\n\n\(1 row, [0-9.]+ s\)\ncql>$`)
	x.press("SELECT dropped", "C-c")
	x.await(`dropped\ncql>$`)
	x.press("SHOW STREAMS;", "Enter")
	x.await(`sales +input\ncql>$`)
	x.press("C-d")
	x.await(`status 0$`)
	if saved, _ := os.ReadFile(filepath.Join(dir, "history")); !strings.HasSuffix(string(saved), `WHERE qty = 2;"`+"\n\"SHOW STREAMS;\"\n") {
		t.Errorf("the history is\n%s", saved)
	}
}

func TestShellStopsQueriesAndRunsApplications(t *testing.T) {
	t.Parallel()
	x := openTerminal(t, t.TempDir())
	x.press("CREATE INPUT STREAM r (n INT) SOURCE RandomGen PROPERTIES (isSchedule = 'true');", "Enter")
	x.await(`;\ncql>$`)
	x.press("SELECT 'tick' AS sound FROM r;", "Enter")
	x.await(`\nsound\n─+\ntick\ntick\n`)
	x.press("C-c")
	x.await(`tick\n\(\d+ rows, [0-9.]+ s\)\ncql>$`)
	x.press("CREATE OUTPUT STREAM o (s STRING) SINK ConsoleOutput;", "INSERT INTO o SELECT 'tock' FROM r; SUBMIT APPLICATION clock;", "Enter")
	x.await(`clock runs in the background.*cql>$`)
	x.press("DEACTIVE APPL")
	x.await(`tock\ntock\ncql> DEACTIVE APPL$`)
	x.press("ICATION clock; SHOW APPLICATIONS;", "Enter")
	x.await(`clock +paused.*cql>$`)
	x.press("exit", "Enter")
	x.await(`stopping 1 job.*status 0$`)
}
