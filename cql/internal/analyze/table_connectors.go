package analyze

import (
	"errors"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/beamcql/beamcql/internal/connector"
	"github.com/beamcql/beamcql/internal/extension/property"
	"github.com/beamcql/beamcql/internal/format"
)

// use is a set of the things that a script does with a table.
type use uint8

const (
	reading use = 1 << iota
	writing
	lookingUp

	// scanning is how a table that has no source is read: by one lookup, of all its rows.
	scanning = reading | lookingUp
)

// Option is one of Flink's options for a connector or a format.
// One that has neither a Property nor Absent is read by the connector's own code, if it has Own, and otherwise tunes what needs no tuning here.
type Option struct {
	Key      string // a # stands for any text
	Property string // the property that it sets
	Required bool
	Own      bool
	// Absent means that the option is refused, unless its value is Allowed.
	Absent  bool
	Allowed []string

	only    use // 0 for every use
	convert func(value string) (string, error)
	hint    string
}

func (o Option) matches(key string) bool {
	before, after, varies := strings.Cut(strings.ToLower(o.Key), "#")
	key = strings.ToLower(key)
	return key == before && !varies || varies && len(key) > len(before)+len(after) && strings.HasPrefix(key, before) && strings.HasSuffix(key, after)
}

func each(like Option, keys string) (options []Option) {
	for _, like.Key = range strings.Fields(keys) {
		options = append(options, like)
	}
	return options
}

func tuning(keys string) []Option { return each(Option{}, keys) }
func own(keys string) []Option    { return each(Option{Own: true}, keys) }

func absent(only use, keys, hint string, allowed ...string) []Option {
	return each(Option{Absent: true, Allowed: allowed, only: only, hint: hint}, keys)
}

// TableConnector is a value of the option connector.
type TableConnector struct {
	Name string
	// The connectors that do its work. Each is empty if the table cannot be used in that way, except that a DataSource can stand in for a Source.
	Source, Sink, DataSource string
	Options                  []Option
	// Formats are the options that name the format of its records, of which one must be given.
	Formats []string
	// Metadata has, for each key of a METADATA column, the property that names that column.
	Metadata map[string]string

	native bool               // it is a source or sink under its own name, whose format may be left out
	finish func(*translation) // sets the properties that no one option gives
}

const (
	filesystem  = "filesystem"
	upsertKafka = "upsert-kafka"
	jdbc        = "jdbc"
	datagen     = "datagen"

	printConnector = "print"
)

var (
	kafkaMetadata = map[string]string{
		"partition": "partition.column", "offset": "offset.column", "timestamp": "timestamp.column", "headers": "headers.column",
	}
	kafkaOptions = slices.Concat(
		[]Option{
			{Key: "topic", Property: "topic", Required: true, convert: oneTopic},
			{Key: "properties.bootstrap.servers", Property: "brokers", Required: true},
			{Key: "properties.group.id", Property: "groupId", only: reading},
			{Key: "properties.sasl.mechanism", Property: "sasl.mechanism"},
			{Key: "properties.ssl.truststore.location", Property: "tls.ca", convert: pemFile},
			{Key: "properties.ssl.keystore.location", Property: "tls.certificate", convert: pemFile},
			{Key: "scan.bounded.mode", Property: "bounded", only: reading, convert: choice("unbounded", "false", "latest-offset", "true")},
			{Key: "scan.watermark.idle-timeout", Property: "event.idle", only: reading, convert: flinkDuration},
		},
		own("key.format value.fields-include properties.security.protocol properties.sasl.jaas.config"),
		absent(reading, "topic-pattern", "declare a table for each topic, and read them with UNION ALL"),
		absent(reading, "properties.isolation.level", "only committed records are read", "read_committed"),
		absent(0, "key.fields-prefix", "a key's fields have the names of their columns"),
		absent(0, "properties.ssl.truststore.type properties.ssl.keystore.type", pemHint, "PEM"),
		absent(writing, "sink.delivery-guarantee sink.semantic", "after a failure, records may be written again", "at-least-once", "none"),
		absent(writing, "sink.partitioner", "records are spread by their keys", "default"),
		tuning(`scan.parallelism scan.topic-partition-discovery.interval scan.watermark.emit.strategy scan.watermark.alignment.#
			sink.parallelism sink.transactional-id-prefix sink.buffer-flush.#`),
	)
)

// TableConnectors are the connectors under Flink's names.
var TableConnectors = []*TableConnector{
	{
		Name: filesystem, Source: connector.FileInput, Sink: connector.FileOutput, DataSource: connector.FileDataSource,
		Formats: []string{"format"},
		Options: slices.Concat(
			[]Option{
				{Key: "path", Property: "path", Required: true},
				{Key: "source.monitor-interval", Property: "follow", only: reading, convert: func(value string) (string, error) {
					_, err := flinkDuration(value)
					return "true", err
				}},
				{Key: "sink.rolling-policy.rollover-interval", Property: "roll.interval", only: writing, convert: flinkDuration},
				{Key: "sink.rolling-policy.file-size", Property: "roll.size", only: writing, convert: flinkSize},
			},
			absent(reading|lookingUp, "source.path.regex-pattern", "write a glob in 'path'"),
			tuning(`sink.parallelism sink.rolling-policy.check-interval sink.rolling-policy.inactivity-interval sink.shuffle-by-partition.enable
				auto-compaction compaction.# source.report-statistics sink.partition-commit.# partition.#`),
		),
	},
	{
		Name: "kafka", Source: "KafkaInput", Sink: "KafkaOutput", Formats: []string{"format", "value.format"},
		Metadata: kafkaMetadata, finish: (*translation).kafka,
		Options: slices.Concat(kafkaOptions, own("key.fields scan.startup.mode scan.startup.timestamp-millis properties.auto.offset.reset")),
	},
	{
		Name: upsertKafka, Source: "KafkaInput", Sink: "KafkaOutput", Formats: []string{"value.format"},
		Metadata: kafkaMetadata, finish: (*translation).kafka, Options: kafkaOptions,
	},
	{
		Name: "pubsub", Source: "PubSubInput", Sink: "PubSubOutput", Formats: []string{"format"},
		Metadata: map[string]string{"timestamp": "timestamp.column", "id": "id.column", "attributes": "attributes.column"},
		finish:   (*translation).pubSub,
		Options: []Option{
			{Key: "project", Property: "project", Required: true}, {Key: "topic", Property: "topic"},
			{Key: "subscription", Property: "subscription", only: reading},
		},
	},
	{
		Name: jdbc, Sink: connector.RDBOutput, DataSource: connector.RDBDataSource, finish: (*translation).jdbc,
		Options: slices.Concat(
			[]Option{
				{Key: "url", Property: "url", Required: true},
				{Key: "table-name", Property: "table", Required: true, only: writing},
				{Key: "username", Property: "userName"},
				{Key: "password", Property: "password"},
				{Key: "sink.max-retries", Property: "retries", only: writing},
				{Key: "lookup.max-retries", Property: "retries", only: lookingUp},
				{Key: "lookup.partial-cache.max-rows", Property: "cache.size", only: lookingUp},
				{Key: "lookup.partial-cache.expire-after-write", Property: "cache.ttl", only: lookingUp, convert: flinkDuration},
				{Key: "lookup.cache.max-rows", Property: "cache.size", only: lookingUp},
				{Key: "lookup.cache.ttl", Property: "cache.ttl", only: lookingUp, convert: flinkDuration},
			},
			absent(lookingUp, "lookup.cache", "", "NONE", "PARTIAL"),
			absent(lookingUp, "lookup.partial-cache.expire-after-access", "write 'lookup.partial-cache.expire-after-write'"),
			absent(lookingUp, "lookup.partial-cache.cache-missing-key lookup.cache.caching-missing-key", "an empty answer is kept like any other", "true"),
			absent(reading, "scan.partition.#", "leave it out; one query reads the table"),
			tuning("driver compatible-mode connection.max-retry-timeout scan.fetch-size scan.auto-commit sink.buffer-flush.# sink.parallelism"),
		),
	},
	{
		Name: datagen, Source: connector.RandomGen, finish: (*translation).datagen,
		Options: slices.Concat(own(`rows-per-second number-of-rows fields.#.kind fields.#.min fields.#.max fields.#.start fields.#.end
			fields.#.length fields.#.var-len fields.#.max-past fields.#.null-rate`), tuning("scan.parallelism")),
	},
	{
		Name: printConnector, Sink: connector.ConsoleOutput,
		Options: slices.Concat(own("print-identifier"), absent(writing, "standard-error", "rows go to standard output", "false"), tuning("sink.parallelism")),
	},
	{Name: "blackhole", Sink: connector.Blackhole},
}

// TableFormat is a value of the option format. The keys of its options follow its name and a dot.
type TableFormat struct {
	Name    string
	Format  string // that does its work
	Options []Option
}

const (
	rawFormat         = "raw"
	ignoreParseErrors = "ignore-parse-errors"
)

var ignoreErrors = Option{Key: ignoreParseErrors, Property: "ignore.errors", only: scanning}

// TableFormats are the formats under Flink's names.
var TableFormats = []*TableFormat{
	{Name: "csv", Format: format.CSV, Options: slices.Concat(
		[]Option{{Key: "field-delimiter", Property: "separator", convert: unescaped}, {Key: "null-literal", Property: "null"}, ignoreErrors},
		own("disable-quote-character"),
		absent(0, "quote-character", "", `"`), absent(reading|lookingUp, "allow-comments", "", "false"),
		absent(0, "escape-character", "a quote inside a field is doubled"), absent(0, "array-element-delimiter", "declare the column STRING, and use split()"),
		tuning("write-bigdecimal-in-scientific-notation"),
	)},
	{Name: "json", Format: format.JSON, Options: slices.Concat(
		own("timestamp-format.standard"), []Option{ignoreErrors},
		absent(reading|lookingUp, "fail-on-missing-field", "a missing field is NULL", "false"),
		absent(writing, "encode.ignore-null-fields", "", "false"),
		tuning("map-null-key.# encode.decimal-as-plain-number decode.json-parser.enabled"),
	)},
	{Name: "avro", Format: format.Avro, Options: slices.Concat(
		[]Option{{Key: "codec", Property: "compression", convert: choice("null", "none", "snappy", "snappy", "deflate", "deflate", "zstandard", "zstd")}},
		absent(0, "encoding", "", "binary"), tuning("timestamp_mapping.legacy"),
	)},
	{Name: "parquet", Format: format.Parquet, Options: slices.Concat(
		[]Option{{Key: "compression", Property: "compression", convert: choice(
			"UNCOMPRESSED", "none", "SNAPPY", "snappy", "GZIP", "gzip", "ZSTD", "zstd", "LZ4", "lz4", "BROTLI", "brotli")}},
		tuning("utc-timezone batch-size block.size page.size timestamp.time.unit write.int64.timestamp"),
	)},
	{Name: rawFormat, Format: format.Simple, Options: absent(0, "charset", "", "UTF-8")},
}

// The connectors and formats that Flink or its makers have, and CQL has not.
var (
	AbsentConnectors = strings.Fields(`dynamodb elasticsearch-6 elasticsearch-7 faker firehose hbase-1.4 hbase-2.2 hive hudi iceberg kinesis
		mongodb mongodb-cdc mysql-cdc nexmark opensearch opensearch-2 oracle-cdc paimon postgres-cdc pulsar rabbitmq sqlserver-cdc`)
	AbsentFormats = strings.Fields("avro-confluent canal-json debezium-avro-confluent debezium-json maxwell-json ogg-json orc protobuf")
)

// choice returns a conversion that is given as pairs: what Flink calls a value, and what a property does.
func choice(pairs ...string) func(string) (string, error) {
	var flinks []string
	for pair := range slices.Chunk(pairs, 2) {
		flinks = append(flinks, pair[0])
	}
	return func(value string) (string, error) {
		i, err := property.OneOf(value, flinks...)
		return pairs[2*i+1], err
	}
}

func oneTopic(value string) (string, error) {
	if strings.Contains(value, ";") {
		return "", errors.New("can name only one topic; declare a table for each, and read them with UNION ALL")
	}
	return value, nil
}

const pemHint = "certificates and keys are read from PEM files"

func pemFile(path string) (string, error) {
	if lower := strings.ToLower(path); strings.HasSuffix(lower, ".jks") || strings.HasSuffix(lower, ".p12") || strings.HasSuffix(lower, ".pfx") {
		return "", errors.New("cannot be a Java key store: " + pemHint)
	}
	return path, nil
}

// unescaped reads a character that is written as \u0001.
func unescaped(value string) (string, error) {
	if c, _, rest, err := strconv.UnquoteChar(value, 0); err == nil && rest == "" {
		return string(c), nil
	}
	return value, nil
}

var quantity = regexp.MustCompile(`^\s*(\d{1,15})\s*([a-zA-Z]*)\s*$`)

// measure reads a whole number and a unit. Each key of units has the spellings of one.
func measure(value string, units map[string]int64) (int64, bool) {
	m := quantity.FindStringSubmatch(value)
	if m == nil {
		return 0, false
	}
	n, _ := strconv.ParseInt(m[1], 10, 64) // the pattern has checked the digits
	for spellings, size := range units {
		if slices.Contains(strings.Split(spellings, " "), strings.ToLower(m[2])) {
			return n * size, n <= math.MaxInt64/1_000_000/size
		}
	}
	return 0, false
}

// flinkMillis reads a duration as Flink writes one.
func flinkMillis(value string) (int64, error) {
	millis, ok := measure(value, map[string]int64{
		" ms milli millis millisecond milliseconds": 1, "s sec secs second seconds": 1000, "m min minute minutes": 60_000,
		"h hour hours": 3_600_000, "d day days": 86_400_000,
	})
	if !ok {
		return 0, errors.New("must be a duration such as '500 ms', '30 s', '10 min', '1 h' or '7 d'")
	}
	return millis, nil
}

func flinkDuration(value string) (string, error) {
	millis, err := flinkMillis(value)
	return strconv.FormatInt(millis, 10) + "ms", err
}

func flinkSize(value string) (string, error) {
	bytes, ok := measure(value, map[string]int64{" b bytes": 1, "k kb kibibytes": 1 << 10, "m mb mebibytes": 1 << 20, "g gb gibibytes": 1 << 30})
	if !ok {
		return "", errors.New("must be a size such as '512 kb' or '128 mb'")
	}
	return strconv.FormatInt(bytes, 10), nil
}
