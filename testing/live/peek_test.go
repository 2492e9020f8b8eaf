package live

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"testing"
)

// asShell makes a process that is yet to start execute its script in the shell.
func (p *process) asShell(script string) *process {
	p.Helper()
	p.Args = []string{p.Args[0], "shell"}
	p.start()
	send(p.TB, p.stdin, script+";\n")
	return p
}

func (x topic) table() string {
	return fmt.Sprintf(`CREATE TABLE t (v STRING) WITH ('connector' = 'kafka', 'topic' = '%[1]s', 'properties.bootstrap.servers' = '%[2]s',
		'properties.group.id' = '%[1]s', 'format' = 'csv', 'properties.auto.offset.reset' = 'earliest');`, x.Topic.Name, x.Brokers)
}

func TestASelectInTheShellLeavesTheGroupAlone(t *testing.T) {
	t.Parallel()
	x := newTopic(t, 1)
	script := x.table() + "SELECT * FROM t"
	look := func(want ...string) {
		p := command(t, t.TempDir(), "").asShell(script)
		p.prints(want...)
		check(t, p.stdin.Close())
		p.interrupt()
	}
	x.send(0, "a", "b")
	look("a", "b")
	if got := x.committed(); got != -1 {
		t.Fatalf("looking has made a group at offset %d", got)
	}
	production := run(t, script)
	production.prints("a", "b")
	production.interrupt()

	x.send(0, "c")
	look("c")
	if got := x.committed(); got != 2 {
		t.Errorf("looking has moved the group from offset 2 to %d", got)
	}
}

func TestASelectInTheShellAcknowledgesNothing(t *testing.T) {
	t.Parallel()
	s := newService(t)
	s.Publish(pubSubTopic, []byte("a"), nil)
	script := "CREATE INPUT STREAM s (v STRING) " + subscription + "); SELECT * FROM s"
	p := command(t, s.dir, "")
	p.Env = append(p.Env, "PUBSUB_EMULATOR_HOST="+s.Addr)
	p.asShell(script).prints("a")
	check(t, p.stdin.Close())
	p.interrupt()
	if _, err := os.Stat(s.floorFile()); s.acknowledged() != 0 || !errors.Is(err, fs.ErrNotExist) {
		t.Fatalf("looking has acknowledged %d messages; looking for the floor file gives %v", s.acknowledged(), err)
	}
	s.run(script).prints("a")
}

func TestALiveLimitEndsAndCommitsNothing(t *testing.T) {
	t.Parallel()
	x := newTopic(t, 1)
	x.send(0, "a", "b", "c", "d")
	run(t, x.table()+"SELECT upper(v) FROM t WHERE v <> 'a' LIMIT 2").exits(0).prints("B", "C")
	if got := x.committed(); got != -1 {
		t.Errorf("it has committed offset %d", got)
	}
}

func TestASelectWithALimitCommitsNothing(t *testing.T) {
	t.Parallel()
	x := newTopic(t, 1)
	x.send(0, "a", "b", "c")
	run(t, x.table()+"SELECT v FROM t LIMIT 0").exits(0)
	endless := run(t, x.table()+"SELECT v, count(*) FROM t GROUP BY v LIMIT 2")
	endless.prints("+I,a,1", "+I,b,1")
	endless.interrupt()
	if got := x.committed(); got != -1 {
		t.Errorf("it has committed offset %d", got)
	}
}
