package live

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

func (x topic) options(connector string) string {
	return fmt.Sprintf("'connector' = '%s', 'properties.bootstrap.servers' = '%s', 'topic' = '%s'", connector, x.Brokers, x.Topic.Name)
}

// sales declares the topic as a table of seconds and shops, whose watermark is its newest time.
func (x topic) sales() string {
	return `CREATE TABLE sales (s BIGINT, shop STRING, ts AS TO_TIMESTAMP_LTZ(s, 0), WATERMARK FOR ts AS ts)
		WITH (` + x.options("kafka") + ", 'format' = 'csv', 'scan.startup.mode' = 'earliest-offset');"
}

func TestAnUpdatingResultTakesLateRows(t *testing.T) {
	t.Parallel()
	x := newTopic(t, 1)
	x.send(0, "10,a", "20,b")
	p := run(t, x.sales()+"SELECT count(*), min(s) FROM sales")
	p.prints("+I,1,10", "-U,1,10", "+U,2,10")
	x.send(0, "5,c", "30,d")
	p.prints("+I,1,10", "-U,1,10", "+U,2,10", "-U,2,10", "+U,3,5", "-U,3,5", "+U,4,5")
	p.interrupt()
}

func TestUpsertsReplaceAndDeleteInTheTopicsOrder(t *testing.T) {
	t.Parallel()
	x := newTopic(t, 1)
	x.produce(
		&kgo.Record{Key: []byte("a"), Value: []byte("30,north")}, &kgo.Record{Key: []byte("b"), Value: []byte("20,north")},
		&kgo.Record{Key: []byte("a"), Value: []byte("10,south")}, &kgo.Record{Key: []byte("unknown")}, &kgo.Record{Key: []byte("b")},
	)
	p := run(t, `CREATE TABLE staff (name STRING PRIMARY KEY NOT ENFORCED, s BIGINT, shop STRING, ts AS TO_TIMESTAMP_LTZ(s, 0), WATERMARK FOR ts AS ts)
		WITH (`+x.options("upsert-kafka")+`, 'key.format' = 'raw', 'value.format' = 'csv', 'value.fields-include' = 'EXCEPT_KEY');
		SELECT shop, count(*) FROM staff GROUP BY shop`)
	p.prints("+I,north,1", "-U,north,1", "+U,north,2", "-U,north,2", "+U,north,1", "+I,south,1", "-D,north,1")
	p.interrupt()
}

func TestStateIsForgottenAfterItsTimeToLive(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		query string
		want  []string
	}{
		"aggregate": {"SELECT shop, count(*) FROM sales GROUP BY shop", []string{"+I,a,1", "+I,b,1", "-U,a,1", "+U,a,2", "-U,a,2", "+U,a,3", "+I,b,1"}},
		"distinct":  {"SELECT DISTINCT shop FROM sales WHERE s <> 108", []string{"a", "b", "a", "b"}},
		"top":       {"SELECT shop, s FROM sales ORDER BY s LIMIT 1 BY shop", []string{"+I,a,100", "+I,b,101", "+I,a,116", "+I,b,117"}},
		"join":      {"SELECT x.s, y.s FROM sales x JOIN sales y ON x.shop = y.shop AND x.s < y.s", []string{"100,108", "108,116"}},
		"file":      {"SELECT s, city FROM sales JOIN shops ON shop = name", []string{"101,Oslo", "117,Oslo"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			x, dir := newTopic(t, 1), t.TempDir()
			x.send(0, "100,a", "101,b", "108,a", "116,a", "117,b")
			check(t, os.WriteFile(filepath.Join(dir, "shops.csv"), []byte("b,Oslo\n"), 0o666))
			p := command(t, dir, `SET 'table.exec.state.ttl' = '10 s';
				CREATE TABLE shops (name STRING, city STRING) WITH ('connector' = 'filesystem', 'path' = 'shops.csv', 'format' = 'csv');`+x.sales()+c.query).start()
			p.prints(c.want...)
			p.interrupt()
		})
	}
}

// Each shop sells twice and never again, while the leader of the Top-N stays for a hundred times the TTL before it is beaten.
func TestResultsOutliveTheRowsThatExpire(t *testing.T) {
	t.Parallel()
	const shops = 300
	for name, c := range map[string]struct{ query, last string }{
		"aggregate of an aggregate": {"SELECT count(*), max(n) FROM (SELECT shop, count(*) AS n FROM sales GROUP BY shop)", "+U,301,2"},
		"Top-N of an aggregate":     {"SELECT shop FROM sales GROUP BY shop ORDER BY max(s) DESC LIMIT 1", "+U,last"},
		"aggregate of a Top-N": {
			`SELECT count(*), max(shop) FROM (SELECT shop FROM sales ORDER BY CASE WHEN s = 1 THEN 9999 WHEN shop = 'last' THEN 99999 ELSE s END DESC LIMIT 3)`,
			"+U,3,last",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := run(t, `SET 'table.exec.state.ttl' = '2 s';
				CREATE TABLE sales (s BIGINT, shop STRING, ts AS TO_TIMESTAMP_LTZ(s, 0), WATERMARK FOR ts AS ts)
				WITH ('connector' = 'filesystem', 'path' = '-', 'follow' = 'true', 'format' = 'csv');`+c.query, "--metrics", "0")
			for second := 1; second <= shops; second++ {
				send(t, p.stdin, fmt.Sprintf("%d,%[1]d\n%[1]d,%[1]d\n", second))
				if second%100 == 0 { // so that the watermark passes some rows before the next come
					p.reports(fmt.Sprintf(`rows_in_total{stream="sales"} %d`, 2*second))
				}
			}
			send(t, p.stdin, fmt.Sprintf("%d,last\n", shops+1))
			p.await("printing "+c.last, func() bool { return strings.HasSuffix(p.stdout.String(), c.last+"\n") })
			p.interrupt()
		})
	}
}

func TestOverOnProcessingTimeForgetsAKey(t *testing.T) {
	t.Parallel()
	p := run(t, `SET 'table.exec.state.ttl' = '1 s';
		CREATE TABLE sales (shop STRING, now AS PROCTIME()) WITH ('connector' = 'filesystem', 'path' = '-', 'follow' = 'true', 'format' = 'csv');
		SELECT count(*) OVER (PARTITION BY shop ORDER BY now) FROM sales`)
	send(t, p.stdin, "a\na\n")
	p.prints("1", "2")
	time.Sleep(time.Second) // the TTL
	send(t, p.stdin, "a\n")
	p.prints("1", "2", "1")
	p.interrupt()
}
