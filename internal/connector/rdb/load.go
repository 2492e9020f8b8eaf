package rdb

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/beamcql/beamcql/internal/connector/sink"
	"github.com/beamcql/beamcql/internal/data/block"
	"github.com/beamcql/beamcql/internal/diag"
)

// A batch ends at so many values or bytes. Every database takes many more of both in one statement.
const batchValues, batchBytes = 2000, 1 << 20

// deleteKeys is how many keys one DELETE names. SQLite limits the depth of its condition.
const deleteKeys = 100

// NewEncoder is for sink.Writable. A record is a row's kind of change and then its values.
// It refuses a NULL in the key, which no row could replace.
func (c *Sink) NewEncoder(spec sink.Spec) (sink.Encoder, error) {
	declared := spec.Declared
	key := keyOf(c, declared)
	encode := func(dst []byte, b *block.Block, row int) ([]byte, error) {
		for _, column := range key {
			if b.Columns[column].IsNull(row) {
				return dst, fmt.Errorf("column %s is NULL, and is part of the key", declared[column].Name)
			}
		}
		dst = append(dst, byte(b.Kind(row)))
		for _, v := range b.Columns {
			dst = v.AppendValue(dst, row)
		}
		return dst, nil
	}
	return sink.Encoder{AppendRow: encode}, nil
}

// tableLoad is the rows for one table.
type tableLoad struct {
	sink.Load
	table *table
}

// writeLoads writes some loads of the pool's tables in one transaction, which is begun again after a transient fault.
func (p *Pool) writeLoads(ctx context.Context, loads []tableLoad) error {
	values := batchValues
	return p.retry(ctx, func() error {
		err := p.fill(ctx, loads, values)
		if values > 1 && p.inspect(err).SameRow { // keys that differ here are equal there, as in another collation
			values = 1
			return p.fill(ctx, loads, values)
		}
		return err
	})
}

func (p *Pool) fill(outer context.Context, loads []tableLoad, values int) error {
	ctx, cancel := context.WithCancel(outer) // ending it rolls back
	defer cancel()
	deadline := time.AfterFunc(p.login.Timeout, cancel) // BEGIN and COMMIT take no context of their own
	tx, err := p.db.BeginTx(ctx, nil)
	deadline.Stop()
	if err != nil {
		return fmt.Errorf("%s: %w", loads[0].Owner, p.failed("cannot begin a transaction", p.orTimeout(ctx, outer, err)))
	}
	defer func() { _ = tx.Rollback() }() // after a fault the first error is the one to tell
	for _, load := range loads {
		b := newBatch(load.table, tx, values)
		err := load.Records(func(record []byte) error { return b.add(ctx, string(record)) })
		if err == nil {
			err = b.flush(ctx)
		}
		if err != nil {
			what := "cannot write table " + load.table.name
			if b.refused && ctx.Err() == nil && !p.transient(err) && (values == 1 || !p.inspect(err).SameRow) {
				_ = tx.Rollback() // frees the connection
				what += ": " + b.locateFault(ctx, err)
			}
			return fmt.Errorf("%s: %w", load.Owner, p.failed(what, err))
		}
	}
	deadline.Reset(p.login.Timeout)
	defer deadline.Stop()
	if err := tx.Commit(); err != nil {
		err = fmt.Errorf("%s: %w", loads[0].Owner, p.failed("the commit failed", p.orTimeout(ctx, outer, err)))
		if p.reporter != nil || p.inspect(err).Contended {
			return err
		}
		// The rows may be there although the answer was lost. Only a live job, which writes at least once, may repeat them,
		// so hide the cause from retry.
		return errors.New(err.Error())
	}
	return nil
}

// batch gathers rows for one INSERT. Of rows with one key it keeps the last, since PostgreSQL refuses more.
// The keys of the rows that retract are deleted before it.
type batch struct {
	*table
	tx      *sql.Tx
	size    int       // the most rows of one INSERT
	full    *sql.Stmt // the INSERT of size rows, prepared on demand
	binders []binder
	cells   *block.Block // one row

	written     int     // the stream's rows before these
	rows        [][]any // nil for a row that has been replaced
	refused     bool    // rows are those of a statement that the database has turned down
	live, bytes int
	byKey       map[string]int // index in rows
	deleted     []any          // the values of one key after another
}

func newBatch(t *table, tx *sql.Tx, values int) *batch {
	b := &batch{
		table: t, tx: tx, size: max(values/len(t.declared), 1), binders: t.pool.login.binders(t.declared),
		cells: block.New(t.declared), byKey: map[string]int{},
	}
	b.cells.Resize(1)
	return b
}

func (b *batch) add(ctx context.Context, record string) error {
	b.bytes += len(record)
	row, kind := make([]any, len(b.binders)), block.Kind(record[0])
	record = record[1:]
	for i, v := range b.cells.Columns {
		record = v.ReadValue(0, record)
		row[i] = b.binders[i](v, 0)
	}
	if err := b.checkClockKeys(b.cells); err != nil {
		return err
	}
	if len(b.key) > 0 {
		key := string(b.cells.AppendKeys(nil, b.key, 0))
		if earlier, ok := b.byKey[key]; ok && b.rows[earlier] != nil {
			b.rows[earlier] = nil
			b.live--
		}
		b.byKey[key] = len(b.rows)
	}
	if kind.Retracts() {
		for _, column := range b.key {
			b.deleted = append(b.deleted, row[column])
		}
		b.rows = append(b.rows, nil)
	} else {
		b.rows, b.live = append(b.rows, row), b.live+1
	}
	if b.live < b.size && b.bytes < batchBytes {
		return nil
	}
	return b.flush(ctx)
}

func (b *batch) flush(ctx context.Context) error {
	for keys := range slices.Chunk(b.deleted, deleteKeys*max(len(b.key), 1)) {
		if err := b.pool.timed(ctx, func(ctx context.Context) error {
			_, err := b.tx.ExecContext(ctx, b.delete(len(keys)/len(b.key)), keys...)
			return err
		}); err != nil {
			return err
		}
	}
	b.deleted = b.deleted[:0]
	args, n := slices.Concat(b.rows...), b.live
	err := b.pool.timed(ctx, func(ctx context.Context) (err error) {
		if n == b.size && b.full == nil {
			b.full, err = b.tx.PrepareContext(ctx, b.insert(n)) // the transaction closes it
		}
		switch {
		case n == 0 || err != nil:
		case n == b.size:
			_, err = b.full.ExecContext(ctx, args...)
		default:
			_, err = b.tx.ExecContext(ctx, b.insert(n), args...)
		}
		b.refused = err != nil && ctx.Err() == nil
		return err
	})
	if err == nil {
		b.written += len(b.rows)
		b.rows = b.rows[:0]
		b.live = 0
		b.bytes = 0
		clear(b.byKey)
	}
	return err
}

// locateFault names the row and the column for which the database refused the batch, as closely as can be told.
func (b *batch) locateFault(ctx context.Context, refusal error) string {
	var sent []int // indexes of rows
	for i, row := range b.rows {
		if row != nil {
			sent = append(sent, i)
		}
	}
	info, column := b.pool.inspect(refusal), ""
	tuple := info.Row - 1
	switch {
	case info.Parameter > 0:
		tuple = (info.Parameter - 1) / len(b.columns)
		column = ", column " + b.columns[(info.Parameter-1)%len(b.columns)]
	case len(sent) == 1:
		tuple = 0
	case b.pool.login.Dialect != MySQL: // where a table may be unable to roll back
		tuple = b.firstRefused(ctx, sent, refusal)
	}
	if tuple < 0 || tuple >= len(sent) {
		return fmt.Sprintf("rows %d to %d", b.written+1, b.written+len(b.rows))
	}
	var values []string
	for _, value := range b.rows[sent[tuple]] {
		values = append(values, diag.Shorten(fmt.Sprint(cmp.Or[any](value, "NULL")), 30))
	}
	return fmt.Sprintf("row %d %q%s", b.written+sent[tuple]+1, diag.Shorten(list(values), 120), column)
}

// firstRefused sends rows one by one in a transaction that it rolls back, and returns which gets the same refusal, or -1.
func (b *batch) firstRefused(ctx context.Context, sent []int, refusal error) int {
	ctx, cancel := context.WithTimeout(ctx, b.pool.login.Timeout)
	defer cancel()
	tx, err := b.pool.db.BeginTx(ctx, nil)
	if err != nil {
		return -1
	}
	defer func() { _ = tx.Rollback() }() // the refusal is the error to tell
	for tuple, i := range sent {
		if _, err := tx.ExecContext(ctx, b.insert(1), b.rows[i]...); err != nil {
			if err.Error() == refusal.Error() && b.pool.inspect(err) == b.pool.inspect(refusal) {
				return tuple
			}
			break
		}
	}
	return -1
}
