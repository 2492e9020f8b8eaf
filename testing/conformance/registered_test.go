package conformance

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"log"
	"net/netip"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/ext"

	"github.com/beamcql/beamcql/sdk"
)

// registerFunctions registers what the cases in the folder functions call.
func registerFunctions() {
	var faults []error
	for name, fn := range scalars {
		faults = append(faults, sdk.RegisterFunction(name, fn))
	}
	err := errors.Join(append(faults,
		sdk.RegisterAggregate("total", total), sdk.RegisterAggregate("peak", peak), sdk.RegisterAggregate("weighted", weighted),
		sdk.RegisterAggregate("tags", tags), sdk.RegisterAggregate("fussy", fussy), sdk.RegisterCELLibrary("extras", extras...),
	)...)
	if err != nil {
		log.Fatal(err)
	}
}

type labelling struct {
	Prefix string        `cql:"prefix,required" doc:"What comes first."`
	Times  uint8         `default:"1"`
	Pause  time.Duration `cql:"pause.for"`
	Parts  []float64
	Token  string `cql:"token,secret"`
	Files  fs.FS
	File   string
}

func newLabel(c labelling) (func(string) string, error) {
	var text []byte
	var err error
	if c.File != "" {
		text, err = fs.ReadFile(c.Files, c.File+c.Token)
	}
	return func(s string) string {
		return fmt.Sprint(c.Prefix, strings.Repeat(s, int(c.Times)), c.Token, strings.TrimSpace(string(text)), " ", c.Pause, c.Parts)
	}, err
}

var scalars = map[string]any{
	"twice":     func(n int64) int64 { return 2 * n },
	"half":      func(f float64) float64 { return f / 2 },
	"tiny":      func(n int8) int8 { return n },
	"shout":     strings.ToUpper,
	"words":     strings.Fields,
	"glue":      func(separator string, parts ...string) string { return strings.Join(parts, separator) },
	"later":     func(t time.Time, seconds int) time.Time { return t.Add(time.Duration(seconds) * time.Second) },
	"isPrivate": netip.Addr.IsPrivate,
	"longest": func(words []string) string {
		return slices.MaxFunc(words, func(a, b string) int { return len(a) - len(b) })
	},
	"flip": func(n *int32) *int32 {
		if n == nil {
			return new(int32)
		}
		return nil
	},
	"picky": func(n int) (float64, error) {
		switch n {
		case 1:
			return 0, errors.New("one will not do")
		case 2:
			panic("two is worse")
		}
		return float64(n), nil
	},
	"pid":            os.Getpid,
	"com.acme.Label": newLabel,
	"label":          newLabel,
	"calls": func(struct{}) (func() int, error) {
		n := 0
		return func() int { n++; return n }, nil
	},
}

var total = sdk.Aggregate[int64, int64, int64]{
	Add:    func(sum *int64, n int64) error { *sum += n; return nil },
	Merge:  func(sum *int64, n int64) error { *sum += n; return nil },
	Remove: func(sum *int64, n int64) error { *sum -= n; return nil },
	Result: func(sum int64) (int64, error) { return sum, nil },
}

// fussy sums like total, but fails on 13 and leaves its state corrupt.
var fussy = sdk.Aggregate[int64, int64, int64]{
	Add: func(sum *int64, n int64) error {
		*sum += n
		if n == 13 {
			*sum = -1000
			panic("unlucky")
		}
		return nil
	},
	Merge: total.Merge, Remove: total.Remove, Result: total.Result,
}

// highest has a field that JSON would lose.
type highest struct{ n int64 }

func (h *highest) MarshalBinary() ([]byte, error) { return binary.AppendVarint(nil, h.n), nil }

func (h *highest) UnmarshalBinary(data []byte) error {
	h.n, _ = binary.Varint(data)
	return nil
}

var peak = sdk.Aggregate[highest, int32, int32]{
	Add:    func(h *highest, n int32) error { h.n = max(h.n, int64(n)); return nil },
	Merge:  func(h *highest, other highest) error { h.n = max(h.n, other.n); return nil },
	Result: func(h highest) (int32, error) { return int32(h.n), nil },
}

type weighing struct{ Value, Weight int }

var weighted = sdk.Aggregate[int64, weighing, int64]{
	Add:   func(sum *int64, w weighing) error { *sum += int64(w.Value * w.Weight); return nil },
	Merge: total.Merge, Result: total.Result,
}

var tags = sdk.Aggregate[[]string, string, []string]{
	Add:    func(all *[]string, s string) error { *all = append(*all, s); return nil },
	Merge:  func(all *[]string, more []string) error { *all = append(*all, more...); return nil },
	Result: func(all []string) ([]string, error) { return slices.Sorted(slices.Values(all)), nil },
}

var extras = []cel.EnvOption{
	ext.Math(), ext.Bindings(), cel.OptionalTypes(), cel.Constant("dozen", cel.IntType, types.Int(12)),
	cel.Function("share", cel.Overload("share_int", []*cel.Type{cel.IntType}, cel.IntType, cel.UnaryBinding(func(n ref.Val) ref.Val {
		divisor, _ := n.(types.Int)
		return 100 / divisor
	}))),
}
