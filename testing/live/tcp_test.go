package live

import (
	"fmt"
	"net"
	"os/exec"
	"regexp"
	"strings"
	"testing"
	"time"
)

// server is what a TCPClientInput connects to.
type server struct {
	testing.TB
	*net.TCPListener
}

func listen(t testing.TB) server {
	t.Helper()
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	check(t, err)
	t.Cleanup(func() { listener.Close() })
	return server{t, listener}
}

func (s server) source(more string) string {
	_, port, _ := net.SplitHostPort(s.Addr().String())
	return fmt.Sprintf("SOURCE TCPClientInput PROPERTIES (server = '127.0.0.1', port = %s%s)", port, more)
}

func (s server) accept() net.Conn {
	s.Helper()
	check(s, s.SetDeadline(time.Now().Add(patience)))
	conn, err := s.Accept()
	check(s, err)
	s.Cleanup(func() { conn.Close() })
	return conn
}

const timed = ", event.time = 't', event.delay = '1s', event.idle = '1h'"

func TestWindowsFollowTheWatermarkAndCtrlCReleasesTheLast(t *testing.T) {
	t.Parallel()
	s := listen(t)
	p := run(t, "CREATE INPUT STREAM s (t LONG, k STRING) "+s.source(timed)+"; SELECT k, count(*) FROM s[RANGE 10 SECONDS BATCH] GROUP BY k", "--metrics", "0")
	conn := s.accept()
	send(t, conn, "1000,a\n2000,b\r\n10500,a\n9600,a\n")
	p.reports(`watermark_seconds{stream="s"} 9.5`)
	p.prints()
	send(t, conn, "11000,b\n")
	p.prints("a,2", "b,1")

	check(t, conn.Close())
	p.says("is away, retrying: it closed the connection")
	send(t, s.accept(), "12000,b\n")
	p.reports(`rows_in_total{stream="s"} 6`)
	p.interrupt().prints("a,2", "b,1", "a,1", "b,2")
}

func TestLateRowsGoToRejectsAndPassWhereNothingWaits(t *testing.T) {
	t.Parallel()
	s := listen(t)
	p := run(t, "CREATE INPUT STREAM s (t LONG, k STRING) "+s.source(timed)+`;
		CREATE OUTPUT STREAM counts (n LONG) SINK ConsoleOutput;
		INSERT INTO counts SELECT count(*) FROM s[RANGE 1 SECONDS BATCH];
		SELECT 'passed', k FROM s WHERE k = 'late';
		SELECT * FROM rejects`)
	send(t, s.accept(), "5000,a\n3999,late\nbad\n")
	p.await("three rows", func() bool { return len(p.stdout.lines()) == 3 })
	printed := regexp.MustCompile(`127\.0\.0\.1:\d+`).ReplaceAllString(p.interrupt().stdout.String(), "server")
	for _, want := range []string{
		"passed,late\n", `counts,late,"server, record 2","its time, 1970-01-01 00:00:03.999 +0000, is in a window that has closed","3999,late"`,
		`s,bad,"server, record 3",`, "\n1\n",
	} {
		if !strings.Contains(printed, want) {
			t.Errorf("no %s in\n%s", want, printed)
		}
	}
}

func TestSilenceMovesTimeOn(t *testing.T) {
	t.Parallel()
	s := listen(t)
	p := run(t, "CREATE INPUT STREAM s (t LONG) "+s.source(", event.time = 't', event.delay = '0s', event.idle = '500ms'")+
		"; SELECT count(*) FROM s[RANGE 1 SECONDS BATCH]")
	send(t, s.accept(), "5000\n5001\n")
	p.prints("2")
	p.interrupt()
}

func TestAWrongPortFails(t *testing.T) {
	t.Parallel()
	s := listen(t)
	check(t, s.Close())
	run(t, "CREATE INPUT STREAM s (t LONG) "+s.source("")+"; SELECT * FROM s").exits(1).
		says(fmt.Sprintf("beamcql: q.cql:1: stream s: cannot connect to %s: connection refused", s.Addr()))
}

func TestNoPortIsOpenToOtherHosts(t *testing.T) {
	t.Parallel()
	if _, err := exec.LookPath("ss"); err != nil {
		t.Skip("needs ss, of iproute2")
	}
	wantLoopbackPorts(t, "local", 1) // for the metrics
	wantLoopbackPorts(t, "prism", 3) // for the metrics, prism and its workers
}

func wantLoopbackPorts(t *testing.T, runner string, want int) {
	t.Helper()
	s := listen(t)
	p := run(t, "CREATE INPUT STREAM s (t LONG) "+s.source("")+"; SELECT * FROM s", "--metrics", "0", "--runner", runner)
	send(t, s.accept(), "1\n")
	p.prints("1")
	sockets, err := exec.Command("ss", "--listening", "--tcp", "--udp", "--numeric", "--processes").Output()
	check(t, err)
	own := regexp.MustCompile(fmt.Sprintf(`(?m)^(?:\S+\s+){4}(\S+):\d+\s.*pid=%d,`, p.Process.Pid)).FindAllSubmatch(sockets, -1)
	if len(own) != want {
		t.Fatalf("on %s the job has %d sockets, want %d, among\n%s", runner, len(own), want, sockets)
	}
	for _, socket := range own {
		if host := string(socket[1]); host != "127.0.0.1" && host != "[::1]" && !strings.HasSuffix(host, "%lo") {
			t.Errorf("it listens on %s", host)
		}
	}
}
