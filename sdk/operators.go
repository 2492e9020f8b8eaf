package sdk

import (
	"cmp"

	"github.com/beamcql/beamcql/internal/expr/agg"
	"github.com/beamcql/beamcql/internal/expr/function"
	"github.com/beamcql/beamcql/internal/expr/tablefunc"
)

// RegisterTableFunction lets scripts pair each row with the rows that a Go function gives for it, by
// FROM s, LATERAL TABLE(name(x)). Call it from init, so that workers do too. The name may be that of a built-in function.
//
// fn is a func(A, B, ...) []Row or a func(A, B, ...) ([]Row, error), or a factory of one; parameters and factories are as for
// [RegisterFunction]. Row is a struct, whose fields are the columns, or a single value, whose column is named value.
// A NULL for a parameter that is not a pointer gives no rows, without a call.
// An error, a panic or more than a million rows makes a bad row.
//
// If registration fails, a script that uses the name gets the same error.
func RegisterTableFunction(name string, fn any) error {
	table, err := tablefunc.NewFunction(fn)
	return tablefunc.Functions.Add(name, table, cmp.Or(takenIn(function.Users, name), takenIn(agg.Users, name), err))
}

// RegisterDataSource lets scripts look rows up through Go code, by CREATE DATASOURCE d SOURCE name. Call it from init.
//
// open is a func(Config) (F, error), with a Config as for [RegisterFunction], or a func(Config) (F, io.Closer, error), whose
// Closer is closed when the job ends. A worker process calls it once for each CREATE DATASOURCE, and an error fails the job.
//
// F is a table function, as for [RegisterTableFunction], that may take a [context.Context] first. It gets the values of
// QUERY, and SCHEMA picks fields of its rows by name. It is called from several goroutines at once, and rows with equal
// values may share one call. The properties rows.max, cache.size and cache.ttl are added to those of Config.
func RegisterDataSource(name string, open any) error {
	return tablefunc.RegisterDataSource(name, open)
}

// RegisterOperator lets scripts pass a stream through Go code that keeps state, by CREATE OPERATOR op AS name and
// INSERT INTO o USING OPERATOR op FROM s. Call it from init.
//
// open gets a Config as for [RegisterFunction], and an error fails the job. A worker may call it many times, and uses each
// function that it returns on one goroutine at a time. INPUT must fill every field of In, and OUTPUT picks fields of Out, by name.
//
// There is a State for each value of DISTRIBUTE BY, or else one in all, and rows reach it in the stream's order. It starts as
// its zero value, takes no room whenever it is that again, and is saved as that of an [Aggregate] is. If State is struct{},
// rows are not shuffled and come in any order. A live job may run rows again to rebuild a State, so the function must
// depend on nothing but its arguments, and change nothing else.
//
// emit copies its row, and must not be called once the function has returned. An error, a panic or more than a million
// rows makes a bad row: what was emitted for it is dropped, and what was done to the State stays.
func RegisterOperator[Config, State, In, Out any](name string, open func(Config) (func(state *State, row In, emit func(Out)) error, error)) error {
	operator, err := tablefunc.NewOperator(open)
	return tablefunc.Operators.Add(name, operator, err)
}
