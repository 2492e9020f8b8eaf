package sdk_test

import (
	"database/sql"
	"fmt"
	"math/big"
	"reflect"
	"testing"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/register"

	"github.com/beamcql/beamcql/sdk"
)

type account struct {
	Name    sql.NullString
	Visits  sql.Null[int64]
	Session string `json:"-"`
}

type price struct{ Amount *big.Rat }

func init() {
	beam.RegisterType(reflect.TypeFor[account]())
	beam.RegisterType(reflect.TypeFor[price]())
	register.Function1x1(parsePrice)
	register.Function1x1(showPrice)
}

func parsePrice(text string) price {
	amount, _ := new(big.Rat).SetString(text)
	return price{amount}
}

func showPrice(p price) string { return p.Amount.FloatString(2) }

func accounts(s beam.Scope) sdk.Option {
	ann := account{Name: sql.NullString{String: "ann", Valid: true}, Visits: sql.Null[int64]{V: 4, Valid: true}, Session: "s1"}
	return sdk.Bounded("accounts", beam.Create(s, ann, account{Session: "s2"}))
}

func TestSelectStarIntoTheSameType(t *testing.T) {
	got, _, err := results(t, "local", func(s beam.Scope) (beam.PCollection, error) {
		return sdk.Query[account](s, "SELECT * FROM accounts WHERE name IS NULL OR visits > 3", accounts(s))
	})
	if want := "0 {{ false} {0 false} s2}; 0 {{ann true} {4 true} s1}"; err != nil || got != want {
		t.Errorf("got %s, %v; want %s", got, err, want)
	}
}

func TestSelectStarIntoAnotherTypeLeavesOutASkippedField(t *testing.T) {
	type public struct {
		Name   *string
		Visits int64
	}
	got, _, err := results(t, "local", func(s beam.Scope) (beam.PCollection, error) {
		rows, err := sdk.Query[public](s, "SELECT * FROM accounts WHERE visits > 3", accounts(s))
		if err != nil {
			return rows, err
		}
		return sdk.Query[string](s, "SELECT name FROM p", sdk.Bounded("p", rows))
	})
	if want := "0 ann"; err != nil || got != want {
		t.Errorf("got %s, %v; want %s", got, err, want)
	}
}

func TestRatsCompareAsNumbers(t *testing.T) {
	got, _, err := results(t, "local", func(s beam.Scope) (beam.PCollection, error) {
		prices := beam.Reshuffle(s, beam.ParDo(s, parsePrice, beam.Create(s, "9.50", "100.25")))
		most, err := sdk.Query[price](s, "SELECT max(amount) AS amount FROM p[RANGE UNBOUNDED BATCH]", sdk.Bounded("p", prices))
		if err != nil {
			return most, err
		}
		return beam.ParDo(s, showPrice, beam.Reshuffle(s, most)), nil
	})
	if want := "0 100.25"; err != nil || got != want {
		t.Errorf("got %s, %v; want %s", got, err, want)
	}
}

func TestTheSerDeOfABoundStream(t *testing.T) {
	const script = `
		CREATE INPUT STREAM i (%s) SERDE JsonSerDe SOURCE KafkaInput PROPERTIES (topic = 'i');
		CREATE OUTPUT STREAM o (shop STRING, n LONG) SERDE JsonSerDe SINK KafkaOutput PROPERTIES (topic = 'o');
		INSERT INTO o SELECT shop, 7 FROM i;`
	const record = `{"shop": "north", "cents": 3}`
	for columns, element := range map[string]any{"shop STRING, cents INT": []byte(record), "shop STRING": record} {
		got, _, err := results(t, "local", func(s beam.Scope) (o beam.PCollection, err error) {
			err = sdk.Apply(s, "q", fmt.Sprintf(script, columns), sdk.Bounded("i", beam.Create(s, element)), sdk.Output[string]("o", &o))
			return o, err
		})
		if want := `0 {"shop":"north","n":7}`; err != nil || got != want {
			t.Errorf("%T: got %s, %v; want %s", element, got, err, want)
		}
	}
}
