package planfile_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/beamcql/beamcql/sdk"
	"github.com/beamcql/beamcql/testing/cqltest"
)

type scaling struct{ By int }

var errRegistering = errors.Join(
	sdk.RegisterTableFunction("words", strings.Fields),
	sdk.RegisterDataSource("lengths", func(c scaling) (func(string) []int, error) {
		return func(word string) []int { return []int{c.By * len(word)} }, nil
	}),
	sdk.RegisterOperator("adder", func(c scaling) (func(*int, int, func(int)) error, error) {
		return func(sum *int, n int, emit func(int)) error {
			*sum += c.By * n
			emit(*sum)
			return nil
		}, nil
	}),
)

func TestVersion1RunsUsersTables(t *testing.T) {
	if err := errors.Join(errRegistering, cqltest.RunCase(t.Context(), "testdata/v1_tables.txtar", cqltest.Options{Runner: "direct"})); err != nil {
		t.Error(err)
	}
}
