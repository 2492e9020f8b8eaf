package sink

import (
	"bytes"
	"cmp"
	"context"
	"sync"

	"github.com/beamcql/beamcql/internal/connector"
	"github.com/beamcql/beamcql/internal/connector/files"
	"github.com/beamcql/beamcql/internal/connector/message"
	"github.com/beamcql/beamcql/internal/connector/rdb"
	"github.com/beamcql/beamcql/internal/connector/tcp"
	"github.com/beamcql/beamcql/internal/plan"
	"github.com/beamcql/beamcql/internal/run/job"
)

// Writer takes the records of an Encoder. It is safe for concurrent use.
type Writer interface {
	// Write returns when the records are as durable as the sink can make them, and keeps no reference to them.
	Write(ctx context.Context, records [][]byte) error
	Close() error
}

// WriteBytes is about how much to give to one Write.
const WriteBytes = 1 << 20

// Dial connects a sink that has a topic. The files of TLS are relative to dir.
type Dial func(ctx context.Context, sink connector.Sink, dir string, notice func(string)) (message.Producer, error)

var dials = map[string]Dial{}

// Link adds the client of KafkaOutput or PubSubOutput. It is for init functions.
func Link(name string, dial Dial) {
	dials[name] = dial
	connector.Link(name)
}

type (
	writerKey struct{ operator int }
	screenKey struct{}
)

// Open returns the Writer of an output, which the job's workers in this process share until the job closes it.
func Open(ctx context.Context, config job.Config, operator int, settings plan.Settings, output plan.Output, e Encoder) (Writer, error) {
	local, sink := config.Local(), output.Sink
	return job.Shared(local, writerKey{operator}, func() (Writer, error) {
		switch to := config.Destination(operator, &output); {
		case sink.HasTopic():
			if err := connector.CheckLinked(sink.Name); err != nil {
				return nil, err
			}
			producer, err := dials[sink.Name](ctx, sink, config.Dir, local.Notice)
			return topic{producer}, err
		case sink.Name == connector.TCPOutput:
			sender, err := tcp.NewSender(ctx, sink.TCP, local.Notice)
			return socket{sender}, err
		case sink.Name == connector.RDBOutput:
			return openTable(ctx, config.Dir, settings.Zone, output, local.Notice)
		case to.Stream:
			stdout, _ := local.Cache.LoadOrStore(screenKey{}, files.NewScreen(local.Stdout))
			return files.NewPrinter(to, stdout.(*files.Screen), e.Layout, e.Table)
		default:
			return files.NewRoller(to, e.Layout)
		}
	})
}

// WriteAll writes the records that each gives to yield, and reuses after that call.
func WriteAll(ctx context.Context, w Writer, each func(yield func(record []byte) error) error) error {
	var text []byte
	var records [][]byte
	flush := func() (err error) {
		if len(records) > 0 {
			err = w.Write(ctx, records)
		}
		text, records = text[:0], records[:0]
		return cmp.Or(err, ctx.Err())
	}
	if err := each(func(record []byte) error {
		text = append(text, record...) // if it moves, the records so far keep the old array
		records = append(records, text[len(text)-len(record):])
		if len(text) < WriteBytes {
			return nil
		}
		return flush()
	}); err != nil {
		return err
	}
	return flush()
}

type socket struct{ *tcp.Sender }

func (s socket) Write(ctx context.Context, records [][]byte) error {
	return s.Send(ctx, bytes.Join(records, nil))
}

// table makes a transaction of each Write.
type table struct {
	*rdb.Pool
	table *rdb.Table
	turn  sync.Mutex // transactions that replace rows in different orders would deadlock
}

func openTable(ctx context.Context, dir, zone string, output plan.Output, notice func(string)) (Writer, error) {
	pool, err := rdb.Open(output.Sink.Database, rdb.Writing, dir, zone)
	if err != nil {
		return nil, err
	}
	found, err := pool.Table(ctx, output.Sink, output.Declared)
	if err != nil {
		return nil, cmp.Or(err, pool.Close())
	}
	pool.WaitOutOutages(notice)
	return &table{Pool: pool, table: found}, nil
}

func (t *table) Write(ctx context.Context, records [][]byte) error {
	t.turn.Lock()
	defer t.turn.Unlock()
	return t.Fill(ctx, []rdb.Load{{Table: t.table, Owner: "a transaction", Records: func(yield func([]byte) error) (err error) {
		for i := 0; i < len(records) && err == nil; i++ {
			err = yield(records[i])
		}
		return err
	}}})
}
