package tablefunc_test

import (
	"fmt"
	"strings"
	"testing"

	_ "github.com/beamcql/beamcql/internal/connector/builtin" // package sdk links these for its users
	"github.com/beamcql/beamcql/internal/expr/tablefunc"
)

// The built-in connectors import tablefunc, so this test has to be outside the package.
func TestADataSourceCannotTakeABuiltInName(t *testing.T) {
	err := tablefunc.RegisterDataSource("rdbdatasource", func(struct{}) (func(int) []int, error) { return nil, nil })
	if want := "a built-in data source has that name"; !strings.Contains(fmt.Sprint(err), want) {
		t.Errorf("got %v, want %s", err, want)
	}
}
