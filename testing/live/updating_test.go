package live

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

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
