package rdb

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/beamcql/beamcql/internal/connector"
	"github.com/beamcql/beamcql/internal/data/block"
	"github.com/beamcql/beamcql/internal/data/types"
	"github.com/beamcql/beamcql/internal/diag"
)

// query is a prepared lookup. It is safe for concurrent use, and lasts until its pool is closed.
type query struct {
	connector.Question
	pool       *Pool
	statement  *sql.Stmt
	binders    []binder
	converters []converter // for each of Used
}

// Prepare connects, and has the database check the query.
func (p *Pool) Prepare(ctx context.Context, question connector.Question) (connector.Query, error) {
	if question.Table != "" {
		found, err := p.findTable(ctx, question.Table, question.Declared)
		if err != nil {
			return nil, err
		}
		question.SQL = found.selectBy(question.Match)
	}
	q := &query{Question: question, pool: p, binders: p.login.binders(question.Args)}
	withZone := append(types.Schema{}, q.Args...)
	for _, column := range q.Used {
		q.converters = append(q.converters, newConverter(q.Declared[column].Type, p.login))
		withZone = append(withZone, q.Declared[column])
	}
	text, err := q.inDialect()
	if err != nil {
		return nil, err
	}
	err = q.prepare(ctx, text)
	if err == nil && p.login.Dialect == SQLite {
		err = q.prepareUntyped(ctx)
	}
	if err != nil {
		return nil, err
	}
	return q, p.checkZone(ctx, withZone)
}

func (q *query) prepare(ctx context.Context, text string) error {
	return q.pool.do(ctx, func(ctx context.Context) (err error) {
		q.statement, err = q.pool.db.PrepareContext(ctx, text)
		return q.pool.failed("the query is refused", err)
	})
}

func (q *query) inDialect() (string, error) {
	dialect := q.pool.login.Dialect
	if n, known := dialect.Placeholders(q.SQL); known && n != len(q.Args) {
		return "", fmt.Errorf("the query has %s, and QUERY gives %s", diag.Plural(n, "placeholder"), diag.Plural(len(q.Args), "value"))
	}
	if dialect != PostgreSQL {
		return q.SQL, nil
	}
	parts := dialect.Split(q.SQL)
	for i, arg := range q.Args {
		parts[i] += fmt.Sprintf(" $%d%s ", i+1, postgresTypes[arg.Type.Kind])
	}
	return strings.Join(parts, ""), nil
}

var otherColumnCount = regexp.MustCompile(`table beamcql_result has (\d+) values`)

// prepareUntyped hides the declared types of a SQLite query's columns behind a unary plus. The driver would parse the
// text of a DATETIME column itself, and then a time without an offset could not be told from one in UTC.
func (q *query) prepareUntyped(ctx context.Context) error {
	if err := q.statement.Close(); err != nil {
		return err
	}
	names := make([]string, len(q.Declared))
	for i := range names {
		names[i] = "c" + strconv.Itoa(i)
	}
	err := q.prepare(ctx, fmt.Sprintf("WITH beamcql_result(%s) AS (%s\n) SELECT +%s FROM beamcql_result",
		strings.Join(names, ", "), strings.TrimRight(q.SQL, "; \t\r\n"), strings.Join(names, ", +")))
	if err == nil {
		return nil
	}
	if m := otherColumnCount.FindStringSubmatch(err.Error()); m != nil {
		n, _ := strconv.Atoi(m[1]) // the pattern has only digits
		return q.columnCount(n)
	}
	return fmt.Errorf("%w; it must be one SELECT", err)
}

func (q *query) columnCount(n int) error {
	return fmt.Errorf("the query returns %s, and SCHEMA has %d", diag.Plural(n, "column"), len(q.Declared))
}

// Ask runs the query with one row of its arguments' columns.
func (q *query) Ask(ctx context.Context, columns []*block.Vector, row int) (answer connector.Answer, err error) {
	args := make([]any, len(columns))
	for i, bind := range q.binders {
		args[i] = bind(columns[i], row)
	}
	err = q.pool.do(ctx, func(ctx context.Context) error {
		statement := q.statement
		// The setting is local to a transaction: a connection pooler refuses it at start-up, and shares sessions
		// between clients.
		if q.pool.login.Dialect == PostgreSQL {
			tx, err := q.pool.db.BeginTx(ctx, &sql.TxOptions{ReadOnly: true})
			if err != nil {
				return q.pool.failed("the query failed", err)
			}
			defer func() { _ = tx.Rollback() }() // it has changed nothing
			statement = tx.StmtContext(ctx, statement)
		}
		rows, err := statement.QueryContext(ctx, args...)
		if err != nil {
			return q.pool.failed("the query failed", err)
		}
		answer, err = q.read(rows)
		return cmp.Or(q.pool.failed("the query failed", rows.Err()), err, rows.Close())
	})
	return answer, err
}

func (q *query) read(rows *sql.Rows) (connector.Answer, error) {
	columns, err := rows.ColumnTypes()
	if err != nil {
		return connector.Answer{}, err
	}
	if len(columns) != len(q.Declared) {
		return connector.Answer{}, q.columnCount(len(columns))
	}
	values, targets := make([]any, len(columns)), make([]any, len(columns))
	for i := range values {
		targets[i] = &values[i]
	}
	var n int
	var encoded []byte
	var cells [block.Decimals + 1]*block.Vector // one of each class, made on demand
	for ; rows.Next(); n++ {
		if int64(n) == q.MaxRows {
			return connector.Answer{}, fmt.Errorf("the query returns more than %s for one row; narrow it, or raise rows.max", diag.Plural(n, "row"))
		}
		if err := rows.Scan(targets...); err != nil {
			return connector.Answer{}, err
		}
		for i, column := range q.Used {
			c, sqlType := q.converters[i], columns[column].DatabaseTypeName()
			class := block.ClassOf(c.t.Kind)
			if cells[class] == nil {
				cells[class] = block.NewVector(class, 1)
			}
			if !c.convert(values[column], sqlType, cells[class]) {
				return connector.Answer{}, fmt.Errorf("column %d of the result is %s, which does not fit %s %s in SCHEMA",
					column+1, c.show(values[column], sqlType), q.Declared[column].Name, c.t)
			}
			encoded = cells[class].AppendValue(encoded, 0)
		}
	}
	return connector.Answer{Rows: n, Values: string(encoded)}, nil
}
