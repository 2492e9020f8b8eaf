package fileio

import (
	"cmp"
	"context"
	"fmt"

	"github.com/beamcql/beamcql/internal/connector"
	"github.com/beamcql/beamcql/internal/connector/files"
	"github.com/beamcql/beamcql/internal/connector/rdb"
)

// served is an output to a server with its rows, which wait in runs like those of a file. So they reach it in the stream's order.
type served struct {
	labelledOutput
	rows files.Output
}

// fill writes the tables of each database in one transaction.
func (f *publishFn) fill(ctx context.Context, tables []served) error {
	var order []connector.Database
	byLogin := map[connector.Database][]served{}
	for _, t := range tables {
		login := connector.Database{URL: t.Sink.Database.URL, User: t.Sink.Database.User, Password: t.Sink.Database.Password}
		if byLogin[login] == nil {
			order = append(order, login)
		}
		byLogin[login] = append(byLogin[login], t)
	}
	for _, login := range order {
		if err := f.fillDatabase(ctx, login, byLogin[login]); err != nil {
			return err
		}
	}
	return nil
}

func (f *publishFn) fillDatabase(ctx context.Context, database connector.Database, tables []served) (err error) {
	for _, t := range tables {
		database.Timeout = max(database.Timeout, t.Sink.Database.Timeout)
		database.Retries = max(database.Retries, t.Sink.Database.Retries)
	}
	pool, err := rdb.Open(database, rdb.Writing, f.Job.Dir, f.Settings.Zone)
	if err != nil {
		return fmt.Errorf("%s: %w", tables[0].owner(), err)
	}
	defer func() { err = cmp.Or(err, pool.Close()) }()
	var loads []rdb.Load
	for _, t := range tables {
		found, err := pool.Table(ctx, t.Sink, t.Declared)
		if err != nil {
			return fmt.Errorf("%s: %w", t.owner(), err)
		}
		loads = append(loads, rdb.Load{Table: found, Owner: t.owner(), Records: t.rows.Records})
	}
	return pool.Fill(ctx, loads)
}
