//go:build unix

package main

import (
	"math"
	"math/rand/v2"
)

// Of every 50 events in Nexmark, the first is a person, the next 3 are auctions and the rest are bids.
const (
	cycleEvents   = 50
	cycleAuctions = 3
	firstID       = 1000
	openAuctions  = 100  // the newest, which get the bids
	activePersons = 1000 // the newest, who do most of the selling and bidding
	sideInputRows = 10_000

	nexmarkStart = 1_700_006_370_000 // 30 s before a midnight
)

// nexmark generates so many events. Ten share each instant, and the instants are tick milliseconds apart.
type nexmark struct {
	events, tick int64
	letters      string
}

// nexmarkData has 10,000 events for each second, or fewer if they would then not fill a minute.
func nexmarkData(events int64, _ variant) dataset {
	n := nexmark{events: events, tick: 1}
	for n.tick < 100 && events/10*n.tick < 60_000 {
		n.tick *= 10
	}
	letters, random := make([]byte, 1<<16), rand.New(rand.NewPCG(3, 0))
	for i := range letters {
		letters[i] = byte('a' + random.IntN(26))
	}
	n.letters = string(letters)

	const clock = "WATERMARK FOR date_time AS date_time - INTERVAL '4' SECOND"
	return dataset{name: "nexmark", format: "csv", tables: []table{
		{
			name: "person", clock: clock, files: 1, generate: n.writePersons,
			columns: "id BIGINT, name STRING, email STRING, credit_card STRING, city STRING, state STRING, date_time TIMESTAMP(3), extra STRING",
		},
		{
			name: "auction", clock: clock, files: 1, generate: n.writeAuctions,
			columns: "id BIGINT, item STRING, description STRING, initial_bid BIGINT, reserve BIGINT, date_time TIMESTAMP(3), expires TIMESTAMP(3), " +
				"seller BIGINT, category BIGINT, extra STRING",
		},
		{
			name: "bid", clock: clock, files: 2, generate: n.writeBids,
			columns: "auction BIGINT, bidder BIGINT, price BIGINT, channel STRING, url STRING, date_time TIMESTAMP(3), extra STRING",
		},
		{name: "side_input", files: 1, generate: writeSideInput, columns: "id BIGINT, label STRING"},
	}}
}

func (n nexmark) time(event int64) int64 { return nexmarkStart + event/10*n.tick }

// word returns letters, about so many.
func (n nexmark) word(random *rand.Rand, length int) string {
	length += random.IntN(length*2/5+1) - length/5
	from := random.IntN(len(n.letters) - length)
	return n.letters[from : from+length]
}

func pick(random *rand.Rand, choices ...string) string { return choices[random.IntN(len(choices))] }

// price returns a number between 100 and 100 million, uniform in its logarithm.
func price(random *rand.Rand) int64 { return int64(math.Pow(10, 2+6*random.Float64())) }

// person picks the person of an event. Three times in four that is the current hot person, and now and then one who has
// long been inactive.
func person(random *rand.Rand, event int64) int64 {
	newest := event / cycleEvents
	switch chance := random.IntN(100); {
	case chance < 75:
		return firstID + newest/100*100
	case chance < 77:
		return firstID + random.Int64N(newest+1)
	}
	return firstID + newest - random.Int64N(min(newest+1, activePersons))
}

func (n nexmark) writePersons(w *rowWriter) {
	random := rand.New(rand.NewPCG(3, 1))
	for event := int64(0); event < n.events; event += cycleEvents {
		w.number(firstID + event/cycleEvents)
		w.text(pick(random, "Ada", "Bo", "Chen", "Dara", "Emil", "Farah", "Gus", "Hana"), " ", pick(random, "Ito", "Jones", "Kaur", "Lind", "Moss", "Nunez"))
		w.text(n.word(random, 7), "@", n.word(random, 5), ".example")
		w.text(itoa(1e15 + random.Int64N(9e15)))
		w.text(pick(random, "Boise", "Bend", "Casper", "Fresno", "Mesa", "Salem", "San Jose", "Tacoma"))
		w.text(pick(random, "AZ", "CA", "ID", "OR", "WA", "WY"))
		w.timestamp(n.time(event))
		w.text(n.word(random, 110))
		w.end(event)
	}
}

func (n nexmark) writeAuctions(w *rowWriter) {
	const openFor = openAuctions * cycleEvents / cycleAuctions // events
	random := rand.New(rand.NewPCG(3, 2))
	for i := int64(0); ; i++ {
		event := i/cycleAuctions*cycleEvents + 1 + i%cycleAuctions
		if event >= n.events {
			return
		}
		initialBid := price(random)
		w.number(firstID + i)
		w.text(n.word(random, 15))
		w.text(n.word(random, 60))
		w.number(initialBid)
		w.number(initialBid + price(random))
		w.timestamp(n.time(event))
		w.timestamp(n.time(event + 10 + random.Int64N(2*openFor)))
		w.number(person(random, event))
		w.number(10 + random.Int64N(5))
		w.text(n.word(random, 340))
		w.end(event)
	}
}

// writeBids gives half of the bids to the hot auction of the moment, and puts a tenth up to 2 s out of order.
func (n nexmark) writeBids(w *rowWriter) {
	// An auction gets its bids within fewer events than this. So no two have one price, and every ranking has one answer.
	const priceStep = 2048
	random := rand.New(rand.NewPCG(3, 3))
	for event := range n.events {
		if event%cycleEvents <= cycleAuctions {
			continue
		}
		newest := (event/cycleEvents+1)*cycleAuctions - 1
		auction := newest / openAuctions * openAuctions
		if random.IntN(2) == 0 {
			auction = newest + 10 - random.Int64N(min(newest+1, openAuctions)+10) // a few come before their auction
		}
		time := n.time(event)
		if random.IntN(10) == 0 {
			time -= random.Int64N(2000/n.tick) * n.tick
		}
		channel, query := pick(random, largeChannels...), ""
		if random.IntN(2) == 0 {
			id := itoa(random.Int64N(10_000))
			channel = "channel-" + id
			if random.IntN(10) > 0 {
				query = "&channel_id=" + id
			}
		}
		w.number(firstID + auction)
		w.number(person(random, event))
		w.number(price(random)/priceStep*priceStep + event%priceStep)
		w.text(channel)
		w.text("https://auctions.example/", n.word(random, 5), "/", n.word(random, 5), "/", n.word(random, 5), "/item?query=1", query)
		w.timestamp(time)
		w.text(n.word(random, 68))
		w.end(auction)
	}
}

func writeSideInput(w *rowWriter) {
	for id := range int64(sideInputRows) {
		w.number(id)
		w.text("label-", itoa(id*7))
		w.end(id)
	}
}
