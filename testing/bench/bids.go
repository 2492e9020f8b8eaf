//go:build unix

package main

import (
	"bufio"
	"cmp"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
)

const bidsDeclaration = `CREATE INPUT STREAM bids (ts LONG, auction LONG, bidder LONG, price LONG, channel STRING, url STRING)
  SOURCE FileInput PROPERTIES (path = 'bids.csv', event.time = 'ts');
`

const auctionsDeclaration = `CREATE INPUT STREAM auctions (ts LONG, id LONG, seller LONG, category LONG, reserve LONG)
  SOURCE FileInput PROPERTIES (path = 'auctions.csv', event.time = 'ts');
`

const start = 1_700_000_000_000

// writeData writes so many bids, and their auctions.
func writeData(dir string, bids int64) error {
	return cmp.Or(writeBids(filepath.Join(dir, "bids.csv"), bids), writeAuctions(filepath.Join(dir, "auctions.csv"), bids*6/100))
}

// writeAuctions writes 600 auctions for each second, in order.
func writeAuctions(path string, rows int64) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	out, random := bufio.NewWriter(file), rand.New(rand.NewPCG(2, 2))
	for i := range rows {
		// Flush returns any error.
		_, _ = fmt.Fprintf(out, "%d,%d,%d,%d,%d\n", start+i*10/6, 1000+i, 2000+i/3-random.Int64N(1000), 10+random.Int64N(5), random.Int64N(1_000_000))
	}
	return cmp.Or(out.Flush(), file.Close())
}

// writeBids writes auction bids of about 85 bytes, 10,000 for each second. A tenth are up to 2 s out of order.
// 600 auctions and 200 bidders are new each second; half of the bids go to the hot auction of the moment.
func writeBids(path string, rows int64) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	out, random := bufio.NewWriterSize(file, 1<<20), rand.New(rand.NewPCG(1, 1))
	channels := []string{"Apple", "Google", "Facebook", "Baidu"}
	for i := range rows {
		time, newestAuction := start+i/10, 1000+i*6/100
		if random.IntN(10) == 0 {
			time -= random.Int64N(2000)
		}
		auction := newestAuction / 100 * 100
		if random.IntN(2) == 0 {
			auction = newestAuction - random.Int64N(100)
		}
		line := out.AvailableBuffer()
		for _, n := range []int64{time, auction, 2000 + i/50 - random.Int64N(1000), 100 + random.Int64N(10_000_000)} {
			line = append(strconv.AppendInt(line, n, 10), ',')
		}
		line = append(append(line, channels[random.IntN(len(channels))]...), ",https://auctions.example/item/"...)
		line = strconv.AppendInt(append(strconv.AppendInt(line, auction, 10), "?r="...), 1000+random.Int64N(9000), 10)
		_, _ = out.Write(append(line, '\n')) // Flush returns any error
	}
	return cmp.Or(out.Flush(), file.Close())
}
