package conformance

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log"
	"math"
	"strings"
	"sync"
	"time"

	"github.com/beamcql/beamcql/sdk"
)

// registerTables registers what the cases in the folder tables call.
func registerTables() {
	if err := errors.Join(
		sdk.RegisterTableFunction("split", splitWords), sdk.RegisterTableFunction("countdown", countdown),
		sdk.RegisterTableFunction("cut", newCutter), sdk.RegisterTableFunction("each", func(values ...*string) []*string { return values }),
		sdk.RegisterDataSource("stock", openStock),
		sdk.RegisterOperator("bursts", newBursts), sdk.RegisterOperator("echo", newEcho),
	); err != nil {
		log.Fatal(err)
	}
}

type placedWord struct {
	Word string `cql:"word"`
	At   int32  `cql:"at"`
}

func splitWords(text string) (words []placedWord) {
	for i, word := range strings.Fields(text) {
		words = append(words, placedWord{word, int32(i + 1)})
	}
	return words
}

// countdown gives the numbers from n to 1, and fails in a way of its own for -1, -2 and -3.
func countdown(n int) (numbers []uint64, err error) {
	switch n {
	case -1:
		return []uint64{7}, errors.New("too low")
	case -2:
		panic("far too low")
	case -3:
		return []uint64{7, math.MaxUint64}, nil
	}
	for ; n > 0; n-- {
		numbers = append(numbers, uint64(n))
	}
	return numbers, nil
}

// checkKey makes a factory fail, and quote a secret, unless that is right or left out.
func checkKey(key string) error {
	if key != "" && key != "known-there" {
		return fmt.Errorf("the key %s is wrong", key)
	}
	return nil
}

type cutting struct {
	At    string `cql:"at,required"`
	Key   string `cql:"cut.key,secret"`
	Files fs.FS
}

// newCutter puts the words of the added file extra.txt after the parts of each text.
func newCutter(c cutting) (func(string) []string, error) {
	extra, _ := fs.ReadFile(c.Files, "extra.txt") // a script need not add it
	return func(text string) []string { return append(strings.Split(text, c.At), strings.Fields(string(extra))...) }, checkKey(c.Key)
}

type stocking struct {
	Depot string `cql:"depot" default:"main"`
	Path  string `cql:"path"` // a built-in has one too
	Key   string `cql:"stock.key,secret"`
}

type shelf struct {
	Depot     string
	ShelfName string
	Count     *int
	Checked   time.Time
	Labels    []string
	Unusable  chan int
}

// stockLog holds what has happened to each depot in this process.
var stockLog struct {
	sync.Mutex
	events map[string][]string
}

type depot string

func (d depot) note(event string) {
	stockLog.Lock()
	defer stockLog.Unlock()
	if stockLog.events == nil {
		stockLog.events = map[string][]string{}
	}
	stockLog.events[string(d)] = append(stockLog.events[string(d)], event)
}

func (d depot) Close() error {
	d.note("close")
	if d == "jammed" {
		return errors.New("the door is stuck")
	}
	return nil
}

// openStock has item n on n shelves, the last of which has no count.
func openStock(c stocking) (func(context.Context, int) ([]shelf, error), io.Closer, error) {
	d := depot(c.Depot)
	d.note("open")
	return func(ctx context.Context, item int) ([]shelf, error) {
		d.note(fmt.Sprint(item))
		numbers, err := countdown(item)
		shelves := make([]shelf, len(numbers))
		for i, n := range numbers {
			shelves[i] = shelf{Depot: c.Depot + c.Path, ShelfName: fmt.Sprint("s", n), Checked: time.UnixMilli(int64(item)), Labels: []string{"x", "y"}}
			if n > 1 {
				shelves[i].Count = new(10 * i)
			}
		}
		return shelves, errors.Join(err, ctx.Err())
	}, d, checkKey(c.Key)
}

type bursting struct {
	Size int    `cql:"size" default:"2"`
	Key  string `cql:"burst.key,secret"`
}

type reading struct {
	Name *string
	N    int
}

type burst struct {
	Name *string
	N    int
	Rank int32
}

// newBursts holds numbers back until it has Size of them, and then emits them newest first. A negative one fails after that.
func newBursts(c bursting) (func(*[]int, reading, func(*burst)) error, error) {
	return func(held *[]int, r reading, emit func(*burst)) error {
		*held = append(*held, r.N)
		if len(*held) == c.Size {
			out := burst{Name: r.Name}
			for i := range *held {
				out.N, out.Rank = (*held)[c.Size-1-i], int32(i+1)
				emit(&out)
			}
			*held = nil
		}
		_, err := countdown(min(r.N, 0))
		return err
	}, checkKey(c.Key)
}

// newEcho emits what countdown gives, and for -4 never stops.
func newEcho(c bursting) (func(*struct{}, int, func(uint64)) error, error) {
	return func(_ *struct{}, n int, emit func(uint64)) error {
		numbers, err := countdown(n)
		for _, number := range numbers {
			emit(number)
		}
		for n == -4 {
			emit(0)
		}
		return err
	}, checkKey(c.Key)
}
