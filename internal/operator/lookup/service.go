package lookup

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/beamcql/beamcql/internal/connector"
	"github.com/beamcql/beamcql/internal/data/block"
	"github.com/beamcql/beamcql/internal/expr/tablefunc"
)

// Service is the Source that asks a database or a user's data source, through a cache. It is safe for concurrent use.
type Service struct {
	ask     asker
	workers int
	cache   *cache
}

// asker runs the query for one row of arguments. Its error fails the job, unless it is a badRow.
type asker func(ctx context.Context, args []*block.Vector, row int) (connector.Answer, error)

type badRow struct{ error }

func (k *Kernel) newService(ask asker, workers int) *Service {
	source := k.lookup.Source
	return &Service{ask, workers, newCache(source.CacheSize, time.Duration(source.CacheTTL)*time.Millisecond)}
}

// userWorkers is how many calls of a user's data source run at once for one block.
const userWorkers = 8

// Bind returns the Service of a user's data source.
func (k *Kernel) Bind(instance *tablefunc.Instance) (*Service, error) {
	columns := k.usedSchema()
	call, err := instance.Bind(k.Input.Pick(k.lookup.Args), columns, int(k.lookup.Source.MaxRows), "raise rows.max")
	if err != nil {
		return nil, err
	}
	return k.newService(func(ctx context.Context, args []*block.Vector, row int) (connector.Answer, error) {
		rows := tablefunc.NewRows(columns)
		if err := call(ctx, args, row, rows); err != nil {
			return connector.Answer{}, badRow{err}
		}
		var values []byte
		for i := range rows.N {
			for _, v := range rows.Columns {
				values = v.AppendValue(values, i)
			}
		}
		return connector.Answer{Rows: rows.N, Values: string(values)}, nil
	}, userWorkers), nil
}

// Prepare has a database check the lookup's query.
func (k *Kernel) Prepare(ctx context.Context, database connector.Database) (*Service, error) {
	l := k.lookup
	query, err := database.Prepare(ctx, connector.Question{
		SQL: l.Query, Table: l.Table, Match: l.Match,
		Args: k.Input.Pick(l.Args), Declared: l.Declared, Used: k.used, MaxRows: l.Source.MaxRows,
	})
	if err != nil {
		return nil, err
	}
	return k.newService(query.Ask, database.Size()), nil
}

// question is one set of arguments, which any number of rows may have.
type question struct {
	key    string
	row    int // the first that has them
	answer connector.Answer
	fault  error // that makes those rows bad
	span   span
}

func (s *Service) match(ctx context.Context, k *Kernel, b *block.Block) (Matches, error) {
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
		ofRow[row] = byKey[string(key)]
		if ofRow[row] == nil {
			q := &question{key: string(key), row: row}
			ofRow[row], byKey[q.key], distinct = q, q, append(distinct, q)
			var cached bool
			q.answer, cached = s.cache.get(q.key)
			if !cached {
				open = append(open, q)
			}
		}
	}
	if err := s.answer(ctx, args, open); err != nil {
		return Matches{}, err
	}
	m := Matches{columns: k.decode(distinct), spans: make([]span, b.Len())}
	for _, q := range open {
		m.fetched += int64(q.answer.Rows)
		if q.fault == nil {
			s.cache.put(q.key, q.answer)
		}
	}
	for row, q := range ofRow {
		if q != nil {
			m.spans[row] = q.span
			m.fail(row, q.fault)
		}
	}
	return m, nil
}

// answer runs the queries concurrently, and stops at the first error that fails the job.
func (s *Service) answer(ctx context.Context, args []*block.Vector, open []*question) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	var taken atomic.Int64
	var group sync.WaitGroup
	for range min(s.workers, len(open)) {
		group.Go(func() {
			for i := taken.Add(1) - 1; i < int64(len(open)) && ctx.Err() == nil; i = taken.Add(1) - 1 {
				var err error
				open[i].answer, err = s.ask(ctx, args, open[i].row)
				if errors.As(err, new(badRow)) {
					open[i].fault = err
				} else if err != nil {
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
