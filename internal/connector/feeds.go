package connector

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/beamcql/beamcql/internal/extension/property"
	"github.com/beamcql/beamcql/internal/format"
)

// The names of the sources that package live reads.
const (
	KafkaInput     = "KafkaInput"
	PubSubInput    = "PubSubInput"
	TCPClientInput = "TCPClientInput"
	RandomGen      = "RandomGen"
)

// IsFeed reports whether package live reads the source: all that are built in, but for files that are read once.
func (s Source) IsFeed() bool { return s.Follow || s.HasMessages() || s.Name == RandomGen }

// HasMessages reports whether each of the source's records comes on its own.
func (s Source) HasMessages() bool { return s.HasBroker() || s.Name == TCPClientInput }

// HasBroker reports whether the source's records have timestamps.
func (s Source) HasBroker() bool { return s.Name == KafkaInput || s.Name == PubSubInput }

// Commits reports whether a later job can take up the source where this one leaves it.
func (s Source) Commits() bool {
	return s.Kafka.Group != "" && !s.Kafka.Bounded || s.PubSub.Subscription != ""
}

// Readers returns how many readers share the source's partitions.
func (s Source) Readers() int { return int(max(s.Kafka.Readers, 1)) }

// CheckFeed says which of a feed's properties do not go together.
func (s Source) CheckFeed() error {
	switch {
	case s.PubSub.Project != "" && (s.PubSub.Topic == "") == (s.PubSub.Subscription == ""):
		return errors.New("needs either a subscription or a topic")
	case s.PubSub.FloorFile != "" && s.PubSub.Subscription == "":
		return errors.New("keeps a floorFile only for a subscription")
	case s.Kafka.FromBeginning && s.Kafka.FromTimestamp != "":
		return errors.New("can start either fromBeginning or fromTimestamp")
	}
	if err := s.Kafka.CheckLogin(); err != nil {
		return fmt.Errorf("cannot log in: %w", err)
	}
	return nil
}

// PubSubLease is how long a message is kept from being delivered again while it waits for its windows.
const PubSubLease = 2 * time.Hour

// CheckReach says why the source cannot keep so many milliseconds of its records for a restart.
func (s Source) CheckReach(millis int64) error {
	if s.PubSub.Subscription != "" && millis+s.EventDelay > PubSubLease.Milliseconds()*3/4 {
		return errors.New("its windows and event.delay span over 90 minutes, and its messages cannot stay unacknowledged for so long\n" +
			"  hint: shorten them; or read the topic in place of a subscription, which gives up resuming")
	}
	return nil
}

func feed[P any](spec Spec[Source], part func(*Source) *P, own []Property[P], envelope ...Property[Envelope]) *Spec[Source] {
	spec.Properties = slices.Concat(within(part, own...), within(func(s *Source) *Envelope { return &s.Envelope }, envelope...), eventProperties)
	return &spec
}

var (
	valueColumn = text("value.column", "", "A STRING or BYTES column that takes the whole value.", func(e *Envelope) *string { return &e.Value })
	timeColumn  = text("timestamp.column", "", "A TIMESTAMP column that takes the broker's timestamp.", func(e *Envelope) *string { return &e.Timestamp })
)

var kafkaInput = feed(
	Spec[Source]{
		Name: KafkaInput, Class: "operator.inputstream.KafkaSourceOp",
		Doc: "Reads the committed records of all a Kafka topic's partitions, and of those that are added later. See [live jobs](live.md).",
	},
	func(s *Source) *Kafka { return &s.Kafka },
	kafkaProperties(
		text("groupId", "operator.kafka.groupid", "The consumer group under which positions are committed. A job starts at those, if there are any. "+
			"The job reads every partition itself, so nothing else may use the group.", func(k *Kafka) *string { return &k.Group }),
		flag("fromBeginning", "operator.kafka.read.frombeginning", "Whether to start at the oldest record, and not after the newest.",
			func(k *Kafka) *bool { return &k.FromBeginning }),
		Property[Kafka]{
			Name: "fromTimestamp", Doc: "Starts at the first record from this TIMESTAMP on.",
			Set: func(k *Kafka, value string) error { return setTimestamp(&k.FromTimestamp, value) },
		},
		Property[Kafka]{
			Name: "resume", Default: "true", Doc: "`false` ignores the group's positions at the start, and then replaces them.",
			Set: func(k *Kafka, value string) error { return setOpposite(&k.Afresh, value) },
		},
		flag("bounded", "", "Whether to read the topic like a file: from its oldest record, or `fromTimestamp`, to where it ended when the job started. The group is not used.",
			func(k *Kafka) *bool { return &k.Bounded }),
		integer("readers", "", "", "How many readers share the partitions; one unless given. Each can use one core.", 1, 256, func(k *Kafka) *int64 { return &k.Readers }),
	),
	text("key.column", "", "The column that takes a record's key, or several with commas between them. A tombstone is then a row that is NULL but for its key; "+
		"otherwise it is skipped with a warning.", func(e *Envelope) *string { return &e.Key }),
	Property[Envelope]{
		Name: "key.format", Doc: "`JsonSerDe`, `CsvSerDe`, `SimpleSerDe` or `AvroSerDe`. Without it the key is one column's text, or its bytes.",
		Set: func(e *Envelope, value string) error {
			return setChoice(&e.KeyFormat, value, format.JSON, format.CSV, format.Simple, format.Avro)
		},
	},
	flag("key.inValue", "", "Whether the value has the key's columns too.", func(e *Envelope) *bool { return &e.KeyInValue }),
	valueColumn,
	text("partition.column", "", "An INT column that takes the partition.", func(e *Envelope) *string { return &e.Partition }),
	text("offset.column", "", "A LONG column that takes the offset.", func(e *Envelope) *string { return &e.Offset }),
	timeColumn,
	text("headers.column", "", "A MAP column, from STRING to STRING or BYTES, that takes the headers.", func(e *Envelope) *string { return &e.Headers }),
)

var pubSubInput = feed(
	Spec[Source]{Name: PubSubInput, Doc: "Reads Google Cloud Pub/Sub. It honours `PUBSUB_EMULATOR_HOST`. See [live jobs](live.md#pubsub)."},
	func(s *Source) *PubSub { return &s.PubSub },
	[]Property[PubSub]{
		pubSubProject,
		text("subscription", "", "The subscription. Nothing else may read it.", func(p *PubSub) *string { return &p.Subscription }),
		text("topic", "", "In place of a subscription: the job makes one of its own, and deletes it when it ends.", func(p *PubSub) *string { return &p.Topic }),
		text("floorFile", "", "Where the job notes how far its results are complete; by default `.beamcql/PROJECT.SUBSCRIPTION.floor`.",
			func(p *PubSub) *string { return &p.FloorFile }),
	},
	valueColumn,
	text("id.column", "", "A STRING column that takes the message's ID.", func(e *Envelope) *string { return &e.ID }),
	timeColumn,
	text("attributes.column", "", "A MAP<STRING, STRING> column that takes the attributes.", func(e *Envelope) *string { return &e.Attributes }),
)

var tcpInput = feed(
	Spec[Source]{
		Name: TCPClientInput, Class: "operator.inputstream.TCPClientInputOperator",
		Doc: "Connects to a server and reads a row from each line. It connects again whenever the connection ends. See [live jobs](live.md).",
	},
	func(s *Source) *TCP { return &s.TCP }, tcpProperties,
)

var randomGen = feed(
	Spec[Source]{
		Name: RandomGen, Class: "operator.inputstream.HeadStreamSourceOp",
		Doc: "Makes live rows: numbers from 0 to under 100, strings of one to four letters, and the clock's dates and times.",
	},
	func(s *Source) *Random { return &s.Random }, randomProperties,
)

var timeUnits = map[string]time.Duration{
	"NANOSECONDS": time.Nanosecond, "MICROSECONDS": time.Microsecond, "MILLISECONDS": time.Millisecond,
	"SECONDS": time.Second, "MINUTES": time.Minute, "HOURS": time.Hour, "DAYS": 24 * time.Hour,
}

// Times returns the length of so many of the generator's units, or a century if that is less.
func (r Random) Times(n int64) time.Duration {
	const century = 100 * 365 * 24 * time.Hour
	unit := cmp.Or(timeUnits[r.Unit], time.Second)
	return time.Duration(min(n, int64(century/unit))) * unit
}

var randomProperties = []Property[Random]{
	{
		Name: "timeUnit", Long: "operator.headstream.timeUnit", Default: "SECONDS", Doc: "The unit of `period` and `delayTime`, from `NANOSECONDS` to `DAYS`.",
		Set: func(r *Random, value string) error {
			return setChoice(&r.Unit, value, "NANOSECONDS", "MICROSECONDS", "MILLISECONDS", "SECONDS", "MINUTES", "HOURS", "DAYS")
		},
	},
	integer("period", "operator.headstream.period", "1", "The length of a period.", 1, math.MaxInt32, func(r *Random) *int64 { return &r.Period }),
	integer("eventNumPerPeriod", "operator.headstream.eventNumPerPeriod", "1", "The rows in a period.",
		1, math.MaxInt32, func(r *Random) *int64 { return &r.Rows }),
	flag("isSchedule", "operator.headstream.isSchedule", "Whether to keep to that rate. Otherwise rows come as fast as the job takes them.",
		func(r *Random) *bool { return &r.Paced }),
	integer("totalNumber", "operator.headstream.totalNumber", "0", "How many rows to make; 0 is no end.",
		0, math.MaxInt64, func(r *Random) *int64 { return &r.Total }),
	integer("delayTime", "operator.headstream.delayTime", "0", "The wait before the first row.", 0, math.MaxInt32, func(r *Random) *int64 { return &r.Delay }),
	{
		Name: "seed", Doc: "Makes the rows the same on every run, but for their times.",
		Set: func(r *Random, value string) error {
			r.Deterministic = true
			return property.SetInt(&r.Seed, value, math.MinInt64, math.MaxInt64)
		},
	},
}

// addFeed gives the properties of a feed.
func (s *Source) addFeed(given values) {
	k, r := s.Kafka, s.Random
	s.Kafka.addTo(given)
	s.TCP.addTo(given)
	given["follow"], given["fromBeginning"], given["resume"], given["bounded"] = s.Follow, k.FromBeginning, !k.Afresh, k.Bounded
	given["timeUnit"], given["period"], given["eventNumPerPeriod"] = r.Unit, r.Period, r.Rows
	given["isSchedule"], given["totalNumber"], given["delayTime"], given["key.inValue"] = r.Paced, r.Total, r.Delay, s.Envelope.KeyInValue
	if k.Readers != 0 {
		given["readers"] = k.Readers
	}
	if r.Deterministic {
		given["seed"] = r.Seed
	}
	if s.Name == PubSubInput {
		delete(given, "topic")
	}
	e := s.Envelope
	given.addTexts(map[string]string{
		"groupId": k.Group, "fromTimestamp": k.FromTimestamp,
		"project": s.PubSub.Project, "topic": s.PubSub.Topic, "subscription": s.PubSub.Subscription, "floorFile": s.PubSub.FloorFile,
		"key.column": e.Key, "key.format": e.KeyFormat, "value.column": e.Value, "id.column": e.ID, "partition.column": e.Partition,
		"offset.column": e.Offset, "timestamp.column": e.Timestamp, "headers.column": e.Headers, "attributes.column": e.Attributes,
	})
}
