package csv

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/beamcql/beamcql/internal/format"
	"github.com/beamcql/beamcql/internal/format/formattest"
)

const (
	bidColumns = "auction LONG, bidder LONG, price INT, channel STRING, url STRING, at TIMESTAMP"
	bidForm    = "%d,%d,%d,%s,https://example.com/%s,2024-03-%02d 12:%02d:07.250\n"
)

var quotedBidForm = `"` + strings.NewReplacer(",", `","`, "\n", "\"\n").Replace(bidForm)

// bids returns rows of about 85 bytes, whose fields vary in length as real ones do.
func bids(form string, rows int) []byte {
	random := rand.New(rand.NewPCG(1, 2))
	var data []byte
	for range rows {
		data = fmt.Appendf(data, form, random.IntN(2_000_000), random.IntN(200_000), random.IntN(int(math.Pow10(2+random.IntN(6)))),
			[]string{"web", "mobile", "partner"}[random.IntN(3)], strings.Repeat("x", 8+random.IntN(14)), 1+random.IntN(28), random.IntN(60))
	}
	return data
}

func BenchmarkRead(b *testing.B) {
	for _, c := range []struct {
		name, form string
		used       []int
	}{
		{"integers", bidForm, []int{0, 1, 2}},
		{"all", bidForm, []int{0, 1, 2, 3, 4, 5}},
		{"quoted", quotedBidForm, []int{0, 1, 2}},
	} {
		b.Run(c.name, func(b *testing.B) {
			data := bids(c.form, formattest.BenchRows)
			for b.Loop() {
				r, err := formattest.NewReader(format.Config{Name: Name}, formattest.SchemaOf(bidColumns), c.used, bytes.NewReader(data))
				for err == nil {
					_, err = r.Read(4096, math.MaxInt64)
				}
				if !errors.Is(err, io.EOF) {
					b.Fatal(err)
				}
			}
			formattest.PerRow(b, len(data))
		})
	}
}

func BenchmarkSkip(b *testing.B) {
	for _, c := range []struct{ name, form string }{
		{"lf", bidForm}, {"crlf", strings.ReplaceAll(bidForm, "\n", "\r\n")}, {"quoted", quotedBidForm},
	} {
		b.Run(c.name, func(b *testing.B) {
			data := bids(c.form, formattest.BenchRows)
			for b.Loop() {
				if err := formattest.Open(b, format.Config{Name: Name}, bidColumns, bytes.NewReader(data)).Skip(math.MaxInt64); err != nil {
					b.Fatal(err)
				}
			}
			formattest.PerRow(b, len(data))
		})
	}
}

func BenchmarkWrite(b *testing.B) {
	rows, err := formattest.Open(b, format.Config{Name: Name}, bidColumns, bytes.NewReader(bids(bidForm, 1000))).Read(1000, math.MaxInt64)
	if err != nil {
		b.Fatal(err)
	}
	w := formattest.NewWriter(b, format.Config{Name: Name}, bidColumns)
	var data []byte
	for b.Loop() {
		data = data[:0]
		for row := range formattest.BenchRows {
			if data, err = w.AppendRow(data, rows.Columns, row%1000); err != nil {
				b.Fatal(err)
			}
		}
	}
	formattest.PerRow(b, len(data))
}
