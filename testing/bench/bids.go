//go:build unix

package main

import (
	"fmt"
	"math/rand/v2"
)

// A variant changes the bids, or what is asked of beamcql. The zero variant changes nothing.
type variant struct {
	name    string
	ordered bool
	tenfold bool
	bidShape
}

type bidShape struct{ nulls, stringKeys, decimals, json bool }

var variants = []variant{
	{name: "ordered", ordered: true},
	{name: "nulls", bidShape: bidShape{nulls: true}},
	{name: "strings", bidShape: bidShape{stringKeys: true}},
	{name: "decimals", bidShape: bidShape{decimals: true}},
	{name: "json", bidShape: bidShape{json: true}},
	{name: "tenfold", tenfold: true},
}

const bidsStart = 1_700_000_000_000

var largeChannels = []string{"Apple", "Google", "Facebook", "Baidu"}

// bidData returns a dataset with a number of bids, and their auctions.
func bidData(bids int64, v variant) dataset {
	d := dataset{name: "bids", format: "csv", keyType: "BIGINT", moneyType: "BIGINT"}
	if v.tenfold || v.bidShape != (bidShape{}) {
		d.name += "-" + v.name
	}
	if v.tenfold {
		bids *= 10
	}
	if v.json {
		d.format = "json"
	}
	if v.stringKeys {
		d.keyType = "STRING"
	}
	if v.decimals {
		d.moneyType = "DECIMAL(18, 2)"
	}
	const clock = "t AS TO_TIMESTAMP_LTZ(ts, 3), WATERMARK FOR t AS t - INTERVAL '4' SECOND"
	d.tables = []table{
		{
			name: "bids", clock: clock, files: 2, generate: func(w *rowWriter) { v.writeBids(w, bids) },
			columns: fmt.Sprintf("ts BIGINT, auction %s, bidder %[1]s, price %s, channel STRING, url STRING", d.keyType, d.moneyType),
		},
		{
			name: "auctions", clock: clock, files: 1, generate: func(w *rowWriter) { v.writeAuctions(w, bids*6/100) },
			columns: fmt.Sprintf("ts BIGINT, id %s, seller %[1]s, category BIGINT, reserve %s", d.keyType, d.moneyType),
		},
	}
	return d
}

// writeAuctions writes 600 auctions for each second, in order.
func (s bidShape) writeAuctions(w *rowWriter, rows int64) {
	random := rand.New(rand.NewPCG(2, 2))
	for i := range rows {
		w.number(bidsStart + i*10/6)
		s.key(w, "auction-", 1000+i)
		s.key(w, "person-", 2000+i/3-random.Int64N(1000))
		w.number(10 + random.Int64N(5))
		s.money(w, random.Int64N(1_000_000))
		w.end(i)
	}
}

// writeBids writes bids of about 85 bytes, 10,000 for each second. A tenth are up to 2 s out of order.
// 600 auctions and 200 bidders are new each second; half of the bids go to the hot auction of the moment.
func (s bidShape) writeBids(w *rowWriter, rows int64) {
	random := rand.New(rand.NewPCG(1, 1))
	// With nulls, a twentieth of the values in each column but the time and the URL are missing.
	present := func() bool {
		if s.nulls && random.IntN(20) == 0 {
			w.null()
			return false
		}
		return true
	}
	for i := range rows {
		time, newestAuction := bidsStart+i/10, 1000+i*6/100
		if random.IntN(10) == 0 {
			time -= random.Int64N(2000)
		}
		auction := newestAuction / 100 * 100
		if random.IntN(2) == 0 {
			auction = newestAuction - random.Int64N(100)
		}
		w.number(time)
		var fileKey int64
		if present() {
			s.key(w, "auction-", auction)
			fileKey = auction
		}
		if present() {
			s.key(w, "person-", 2000+i/50-random.Int64N(1000))
		}
		if present() {
			s.money(w, 100+random.Int64N(10_000_000))
		}
		if present() {
			w.text(largeChannels[random.IntN(len(largeChannels))])
		}
		w.text("https://auctions.example/item/", itoa(auction), "?r=", itoa(1000+random.Int64N(9000)))
		w.end(fileKey)
	}
}

func (s bidShape) key(w *rowWriter, prefix string, id int64) {
	if s.stringKeys {
		w.text(prefix, itoa(id))
	} else {
		w.number(id)
	}
}

func (s bidShape) money(w *rowWriter, amount int64) {
	if s.decimals {
		w.cents(amount*100 + amount%97)
	} else {
		w.number(amount)
	}
}
