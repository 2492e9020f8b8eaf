package lookup

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/beamcql/beamcql/internal/block"
	"github.com/beamcql/beamcql/internal/rdb"
)

// Database answers one lookup from a pool and a cache. It is safe for concurrent use.
type Database struct {
	ask     func(ctx context.Context, args []*block.Vector, row int) (rdb.Answer, error)
	workers int
	cache   *cache
}

// Prepare has a database check the lookup's query.
func (k *Kernel) Prepare(ctx context.Context, pool *rdb.Pool) (*Database, error) {
	l := k.lookup
	query, err := pool.Prepare(ctx, rdb.Question{
		SQL: l.Query, Args: k.Input.Pick(l.Args), Declared: l.Declared, Used: k.used, MaxRows: l.Source.MaxRows,
	})
	if err != nil {
		return nil, err
	}
	ttl := time.Duration(l.Source.CacheTTL) * time.Millisecond
	return &Database{ask: query.Ask, workers: pool.Size(), cache: newCache(l.Source.CacheSize, ttl)}, nil
}

// question is one set of arguments, which any number of rows may have.
type question struct {
	key    string
	row    int // the first that has them
	answer rdb.Answer
	span   span
}

// Ask returns the rows that a database has for each row of b, and how many of them did not come from the cache.
func (k *Kernel) Ask(ctx context.Context, d *Database, b *block.Block) (m Matches, fetched int64, err error) {
	args := b.Select(k.args).Columns
	var distinct, open []*question
	byKey, ofRow := map[string]*question{}, make([]*question, b.Len())
	var key []byte
	for row := range ofRow {
		if !k.asks(b, row) {
			continue
		}
		key = key[:0]
		for _, v := range args {
			key = v.AppendValue(key, row)
		}
		if ofRow[row] = byKey[string(key)]; ofRow[row] == nil {
			q := &question{key: string(key), row: row}
			ofRow[row], byKey[q.key], distinct = q, q, append(distinct, q)
			var cached bool
			if q.answer, cached = d.cache.get(q.key); !cached {
				open = append(open, q)
			}
		}
	}
	if err := d.answer(ctx, args, open); err != nil {
		return Matches{}, 0, err
	}
	for _, q := range open {
		d.cache.put(q.key, q.answer)
		fetched += int64(q.answer.Rows)
	}
	m = Matches{columns: k.decode(distinct), spans: make([]span, b.Len())}
	for row, q := range ofRow {
		if q != nil {
			m.spans[row] = q.span
		}
	}
	return m, fetched, nil
}

// answer runs the queries side by side, and stops at the first fault.
func (d *Database) answer(ctx context.Context, args []*block.Vector, open []*question) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	var taken atomic.Int64
	var group sync.WaitGroup
	for range min(d.workers, len(open)) {
		group.Go(func() {
			for i := taken.Add(1) - 1; i < int64(len(open)) && ctx.Err() == nil; i = taken.Add(1) - 1 {
				var err error
				if open[i].answer, err = d.ask(ctx, args, open[i].row); err != nil {
					cancel(err)
				}
			}
		})
	}
	group.Wait()
	return context.Cause(ctx)
}

// decode puts the answers into one set of columns, and gives each question its span.
func (k *Kernel) decode(questions []*question) []*block.Vector {
	var n int32
	for _, q := range questions {
		q.span = span{n, n + int32(q.answer.Rows)}
		n = q.span.to
	}
	columns := block.New(k.usedSchema()).Columns
	for _, v := range columns {
		v.Resize(int(n))
	}
	for _, q := range questions {
		values := q.answer.Values
		for row := q.span.from; row < q.span.to; row++ {
			for _, v := range columns {
				values = v.ReadValue(int(row), values)
			}
		}
	}
	return columns
}
