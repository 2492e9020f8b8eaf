package tablefunc

import (
	"context"
	"fmt"
	"io"
	"reflect"
	"slices"

	"github.com/beamcql/beamcql/internal/connector"
	"github.com/beamcql/beamcql/internal/data/block"
	"github.com/beamcql/beamcql/internal/data/gotype"
	"github.com/beamcql/beamcql/internal/data/types"
	"github.com/beamcql/beamcql/internal/expr/function"
	"github.com/beamcql/beamcql/internal/extension"
)

// Function is a user's Go function that returns a slice of rows. It serves as a table function or as a data source.
type Function struct {
	*function.Func
	Row *gotype.Record

	registry *extension.Registry[*Function]
}

// NewFunction checks the signature of a table function or of its factory.
func NewFunction(fn any) (*Function, error) { return newFunction(Functions, fn, wholeRecord) }

// RegisterDataSource checks the function that opens a data source, and registers it for both the compiler and the
// workers.
func RegisterDataSource(name string, open any) error {
	var described extension.User
	f, fault := newFunction(DataSources, open, gotype.RecordOf)
	if fault == nil {
		described.Config = f.Config
	}
	if err := connector.AddDataSource(name, &described, fault); err != nil {
		return err
	}
	return DataSources.Add(name, f, nil)
}

func newFunction(registry *extension.Registry[*Function], fn any, recordOf func(reflect.Type) (*gotype.Record, error)) (*Function, error) {
	checked, err := function.NewFunc(fn, registry == DataSources)
	if err != nil {
		return nil, err
	}
	if checked.Returns.Kind() != reflect.Slice {
		return nil, fmt.Errorf("it must return a slice of rows, not %s", checked.Returns)
	}
	row, err := recordOf(checked.Returns.Elem())
	if err != nil {
		return nil, fmt.Errorf("its rows: %w", err)
	}
	return &Function{checked, row, registry}, nil
}

// Check returns an error if f cannot take these arguments, or cannot give these columns.
func (f *Function) Check(name string, args, columns types.Schema) error {
	suits := func(arg types.Column, param types.Type) bool {
		return arg.Type.Wide() == param.Wide()
	}
	if params, ok := f.Params(len(args)); !ok || !slices.EqualFunc(args, params, suits) {
		return fmt.Errorf("the plan was made for another %s than %s", f.registry.Role, f.Usage(name))
	}
	if mismatch := f.Row.Check(columns, false); mismatch != nil {
		return fmt.Errorf("the plan was made for another %s %s: %s", f.registry.Role, name, mismatch.Message)
	}
	return nil
}

// Instance is a Function that has been opened with its properties.
type Instance struct {
	guard
	function *Function
	fn       reflect.Value
	closer   io.Closer
}

// Open runs the factory, if there is one, of a Function that a plan names.
func Open(registry *extension.Registry[*Function], use Use, files extension.Files) (*Instance, error) {
	f, err := registry.OnWorker(use.Name)
	if err != nil {
		return nil, err
	}
	i := &Instance{guard: guard{registry.Call, f.Config, use}, function: f}
	return i, i.run(func() (err error) {
		i.fn, i.closer, err = f.Make(use.Properties, files)
		return err
	})
}

// Close releases what the factory has opened.
func (i *Instance) Close() error {
	if i.closer == nil {
		return nil
	}
	return i.run(func() error {
		if err := i.closer.Close(); err != nil {
			return fmt.Errorf("closing it: %w", err)
		}
		return nil
	})
}

// Call appends the function's rows for one row of arguments, or none if it fails. If an argument is NULL and its
// parameter is not a pointer, the function is not called and gives no rows. A Call is safe for concurrent use if the
// user's function is.
type Call func(ctx context.Context, args []*block.Vector, row int, to *Rows) error

// Bind returns a Call that fills the given columns, and fails if the function gives more rows than the limit. advice is
// added to that error.
func (i *Instance) Bind(args, columns types.Schema, most int, advice string) (Call, error) {
	f := i.function
	if err := f.Check(i.use.Name, args, columns); err != nil {
		return nil, err
	}
	encode, loads := f.Row.NewEncoder(columns), make([]gotype.Load, len(args))
	for n, arg := range args {
		loads[n] = gotype.NewLoad(f.GoParam(n), arg.Type)
	}
	return func(ctx context.Context, args []*block.Vector, row int, to *Rows) error {
		for n, arg := range args {
			if arg.IsNull(row) && f.GoParam(n).Kind() != reflect.Pointer {
				return nil
			}
		}
		return i.fill(to, func() error {
			rows, err := i.invoke(ctx, loads, args, row)
			if err != nil {
				return err
			}
			if rows.Len() > most {
				return fmt.Errorf("it gave %d rows for one, and the limit is %d; %s", rows.Len(), most, advice)
			}
			first := to.N
			to.Resize(first + rows.Len())
			for n := range rows.Len() {
				if err := encode(rows.Index(n), to.Columns, first+n); err != nil {
					return fmt.Errorf("row %d of its result: %w", n+1, err)
				}
			}
			return nil
		})
	}, nil
}

func (i *Instance) invoke(ctx context.Context, loads []gotype.Load, args []*block.Vector, row int) (rows reflect.Value, err error) {
	values := make([]reflect.Value, 0, 4)
	if i.function.TakesContext {
		values = append(values, reflect.ValueOf(ctx))
	}
	for n, load := range loads {
		value := reflect.New(i.function.GoParam(n)).Elem()
		if err := load(args[n], row, value); err != nil {
			return rows, fmt.Errorf("argument %d: %w", n+1, err)
		}
		values = append(values, value)
	}
	results := i.fn.Call(values)
	return results[0], function.ErrorOf(results)
}
