package format

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"strings"
	"testing"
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

const benchRows = 200_000

func perRow(b *testing.B, bytes int) {
	b.SetBytes(int64(bytes))
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N)/benchRows, "ns/row")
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
			data := bids(c.form, benchRows)
			for b.Loop() {
				r, err := NewReader(Config{Name: CSV}, schemaOf(bidColumns), c.used, bytes.NewReader(data))
				for err == nil {
					_, err = r.Read(4096, math.MaxInt64)
				}
				if !errors.Is(err, io.EOF) {
					b.Fatal(err)
				}
			}
			perRow(b, len(data))
		})
	}
}

func BenchmarkSkip(b *testing.B) {
	for _, c := range []struct{ name, form string }{
		{"lf", bidForm}, {"crlf", strings.ReplaceAll(bidForm, "\n", "\r\n")}, {"quoted", quotedBidForm},
	} {
		b.Run(c.name, func(b *testing.B) {
			data := bids(c.form, benchRows)
			for b.Loop() {
				if err := open(b, Config{Name: CSV}, bidColumns, bytes.NewReader(data)).Skip(math.MaxInt64); err != nil {
					b.Fatal(err)
				}
			}
			perRow(b, len(data))
		})
	}
}

func BenchmarkWrite(b *testing.B) {
	rows, err := open(b, Config{Name: CSV}, bidColumns, bytes.NewReader(bids(bidForm, 1000))).Read(1000, math.MaxInt64)
	if err != nil {
		b.Fatal(err)
	}
	w := create(b, Config{Name: CSV}, bidColumns)
	var data []byte
	for b.Loop() {
		data = data[:0]
		for row := range benchRows {
			if data, err = w.AppendRow(data, rows.Columns, row%1000); err != nil {
				b.Fatal(err)
			}
		}
	}
	perRow(b, len(data))
}
