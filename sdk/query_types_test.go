package sdk_test

import (
	"database/sql"
	"fmt"
	"math/big"
	"net/netip"
	"reflect"
	"strings"
	"testing"
	"time"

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

func TestTheFormatOfABoundTable(t *testing.T) {
	const script = `
		CREATE TABLE i (shop STRING, n INT) WITH ('connector' = 'kafka', 'topic' = 'i', 'properties.bootstrap.servers' = 'unused:9092',
			'format' = 'csv', 'csv.field-delimiter' = ';');
		CREATE TABLE o (shop STRING, n INT) WITH ('connector' = 'kafka', 'topic' = 'o', 'properties.bootstrap.servers' = 'unused:9092', 'format' = 'json');
		INSERT INTO o SELECT shop, n + 1 FROM i;`
	got, _, err := results(t, "local", func(s beam.Scope) (o beam.PCollection, err error) {
		err = sdk.Apply(s, "q", script, sdk.Bounded("i", beam.Create(s, []byte("north;6"))), sdk.Output[string]("o", &o))
		return o, err
	})
	if want := `0 {"shop":"north","n":7}`; err != nil || got != want {
		t.Errorf("got %s, %v; want %s", got, err, want)
	}
}

// amount is like a decimal library's type: its fields are not exported, and MarshalText takes a value.
type amount struct{ rat *big.Rat }

func (a amount) MarshalText() ([]byte, error) { return []byte(a.rat.FloatString(2)), nil }

func (a *amount) UnmarshalText(text []byte) error {
	a.rat = new(big.Rat)
	return a.rat.UnmarshalText(text)
}

// payment has a field of each kind that Beam alone would turn into zero, and two that it encodes itself.
type payment struct {
	Net, Unset amount
	Tax        *amount
	Rate       big.Float
	Fee        *big.Float
	From       netip.Addr
	At         time.Time
	Due        *time.Time
}

func init() {
	beam.RegisterType(reflect.TypeFor[payment]())
	beam.RegisterType(reflect.TypeFor[gross]())
	register.Function1x1(showGross)
}

type gross struct {
	Most amount
	From netip.Addr
	Due  *time.Time
}

func showGross(g gross) string {
	return fmt.Sprint(g.Most.rat.FloatString(2), " ", g.From, " ", g.Due.Unix())
}

func TestTypesWithoutExportedFieldsSurviveBeamsCoders(t *testing.T) {
	pay := func(cents int64) payment {
		return payment{
			Net: amount{big.NewRat(cents, 100)}, Tax: &amount{big.NewRat(1, 1)}, Rate: *big.NewFloat(2), Fee: big.NewFloat(0.5),
			From: netip.MustParseAddr("10.0.0.1"), At: at(1), Due: new(at(2)),
		}
	}
	const query = "SELECT max(net * rate + tax + fee) AS most, max(`from`) AS `from`, max(due) AS due FROM p[RANGE UNBOUNDED BATCH]"
	for _, runner := range []string{"local", "prism", "flink"} {
		t.Run(runner, func(t *testing.T) {
			got, _, err := results(t, runner, func(s beam.Scope) (beam.PCollection, error) {
				most, err := sdk.Query[gross](s, query, sdk.Bounded("p", beam.Reshuffle(s, beam.Create(s, pay(950), pay(10025)))))
				if err != nil {
					return most, err
				}
				return beam.ParDo(s, showGross, beam.Reshuffle(s, most)), nil
			})
			if want := "0 202.00 10.0.0.1 2"; err != nil || got != want {
				t.Errorf("got %s, %v; want %s", got, err, want)
			}
		})
	}
}

// The MarshalText of these takes a pointer, as that of some decimal libraries does. Only the first has a coder.
type (
	codedNumber   struct{ n big.Rat }
	uncodedNumber struct{ n big.Rat }
)

func (c *codedNumber) MarshalText() ([]byte, error)      { return []byte(c.n.FloatString(2)), nil }
func (c *codedNumber) UnmarshalText(text []byte) error   { return c.n.UnmarshalText(text) }
func (u *uncodedNumber) MarshalText() ([]byte, error)    { return []byte(u.n.FloatString(2)), nil }
func (u *uncodedNumber) UnmarshalText(text []byte) error { return u.n.UnmarshalText(text) }

type numbers struct {
	Coded   codedNumber
	Uncoded []*uncodedNumber
}

func init() {
	sdk.RegisterTextCoder[codedNumber]()
	beam.RegisterType(reflect.TypeFor[numbers]())
}

func TestADecimalThatBeamWouldLoseIsRefused(t *testing.T) {
	query := func(column string) (string, error) {
		got, _, err := results(t, "local", func(s beam.Scope) (beam.PCollection, error) {
			rows := beam.Create(s, numbers{Coded: codedNumber{*big.NewRat(19, 2)}})
			return sdk.Query[string](s, "SELECT tostring("+column+") FROM n", sdk.Bounded("n", rows))
		})
		return got, err
	}
	if got, err := query("coded"); err != nil || got != "0 9.50" {
		t.Errorf("with a coder: got %s, %v", got, err)
	}
	if _, err := query("uncoded"); !strings.Contains(fmt.Sprint(err), "sdk.RegisterTextCoder[sdk_test.uncodedNumber]()") {
		t.Errorf("without: got %v", err)
	}
}
