package connector

import (
	"cmp"
	"errors"
	"math"
	"slices"
	"strings"

	"github.com/beamcql/beamcql/internal/extension"
	"github.com/beamcql/beamcql/internal/extension/property"
)

// The names of the sinks.
const (
	FileOutput    = "FileOutput"
	ConsoleOutput = "ConsoleOutput"
	RDBOutput     = "RDBOutput"
	Blackhole     = "BlackholeOutput"
)

// The limits of a live job's file, unless its sink has others.
const RollMillis, RollBytes = 60_000, 128 << 20

// Insert is the statement that fills a filesystem table. It is empty for a stream, whose file is replaced.
type Insert string

// The statements.
const (
	InsertInto      Insert = "into"
	CreateTableAs   Insert = "create"
	InsertOverwrite Insert = "overwrite" // or CREATE OR REPLACE TABLE ... AS
)

// Sink is a configured sink.
type Sink struct {
	Name       string `json:"name"`
	Path       string `json:"path,omitzero"` // "-" is standard output
	Unordered  bool   `json:"unordered,omitzero"`
	Shards     int64  `json:"shards,omitzero"`      // the number of files
	PrintEvery int64  `json:"print_every,omitzero"` // 1 writes every row
	RollMillis int64  `json:"roll_ms,omitzero"`     // 0 is the constant of that name
	RollBytes  int64  `json:"roll_bytes,omitzero"`  // likewise

	// Insert and Keyed say what becomes of the rows that a filesystem table has. No property sets them.
	Insert Insert `json:"insert,omitzero"`
	Keyed  bool   `json:"keyed,omitzero"` // the table has a PRIMARY KEY

	Database Database `json:"database,omitzero"`
	Table    string   `json:"table,omitzero"`
	Key      string   `json:"key,omitzero"` // columns, with commas between them

	Properties extension.Values `json:"properties,omitempty"` // of a user's sink

	Kafka  Kafka  `json:"kafka,omitzero"`
	PubSub PubSub `json:"pubsub,omitzero"`
	TCP    TCP    `json:"tcp,omitzero"`
}

// Target returns what the sink writes, for a plan's description.
func (s Sink) Target() string {
	return cmp.Or(s.Path, s.Table, s.Kafka.Topic, s.PubSub.Topic, s.TCP.Address())
}

// KeyColumns returns the names in Key.
func (s Sink) KeyColumns() (names []string) {
	for name := range strings.SplitSeq(s.Key, ",") {
		if s.Key != "" {
			names = append(names, strings.TrimSpace(name))
		}
	}
	return names
}

// Console is the sink that prints every row.
var Console = Sink{Name: ConsoleOutput, Path: "-", Shards: 1, PrintEvery: 1}

// Sinks is the registry of sinks.
var Sinks = Registry[Sink]{
	Role: "sink", Users: &extension.Registry[*Spec[Sink]]{Role: "sink"},
	Specs: []*Spec[Sink]{
		{
			Name: FileOutput,
			Doc: "Writes a file in the stream's order. The files of an application appear when all of them are complete; " +
				"if the job fails, existing files stay as they were. An empty result still makes a file. A file that the application reads cannot be its output. " +
				"A live job writes a [folder of files](#rolled-files).",
			Properties: []Property[Sink]{
				{
					Name: "path", Required: true,
					Doc: "The file, in a folder that exists, or a [remote](#remote-files) one, or `-` for standard output. `.gz` and `.zst` files are compressed.",
					Set: func(s *Sink, value string) error { return setPath(&s.Path, value) },
				},
				orderedProperty,
				{
					Name: "shards", Default: "1",
					Doc: "Cuts the rows into this many files of equal length, named like `out-00000-of-00003.csv`. " +
						"The files that another number has left are deleted, unless the job reads them.",
					Set: func(s *Sink, value string) error { return property.SetInt(&s.Shards, value, 1, 10_000) },
				},
				{
					Name: "roll.interval", Doc: "In a live job, how long after its first row a file is completed; `1m` unless given.",
					Set: func(s *Sink, value string) error { return setPositiveDuration(&s.RollMillis, value) },
				},
				integer("roll.size", "", "", "In a live job, the bytes, before compression, at which a file is completed sooner; 128 MiB unless given.",
					1, math.MaxInt64, func(s *Sink) *int64 { return &s.RollBytes }),
			},
		},
		{
			Name: ConsoleOutput, Class: "operator.outputstream.ConsolePrintOp",
			Doc: "Prints rows to standard output, in the stream's order, when the job has succeeded or, in a [live job](#sinks-in-a-live-job), as they come. " +
				"Without SERDE they form a table on a terminal, and otherwise CSV without a header, one output after another. A SELECT that stands alone prints in this way.",
			Properties: []Property[Sink]{{
				Name: "printFrequence", Long: "operator.consoleprint.frequence", Default: "1", Doc: "Prints only every nth row.",
				Set: func(s *Sink, value string) error { return property.SetInt(&s.PrintEvery, value, 1, math.MaxInt32) },
			}},
		},
		{
			Name: RDBOutput,
			Doc: "Writes to a table of PostgreSQL, MySQL, MariaDB or SQLite, in the stream's order and in one transaction, when the job has succeeded. " +
				"A [live job](#sinks-in-a-live-job) commits rows as they come. " +
				"The table must exist, with columns of the stream's names. It takes no SERDE. See [writing a table](databases.md#writing-a-table).",
			Properties: slices.Concat(within(func(s *Sink) *Database { return &s.Database }, databaseProperties("")...), tableProperties, []Property[Sink]{orderedProperty}),
		},
		kafkaOutput, pubSubOutput, tcpOutput,
		{Name: Blackhole, Doc: "Counts its rows and drops them, which shows what a job costs without its output. It takes no SERDE and no properties."},
	},
}

var tableProperties = []Property[Sink]{
	{
		Name: "table", Required: true, Doc: "`name` or `schema.name`, without quotes.",
		Set: func(s *Sink, value string) error {
			if parts := strings.Split(value, "."); len(parts) > 2 || slices.Contains(parts, "") || strings.ContainsRune(value, 0) {
				return errors.New("must be a name or schema.name")
			}
			s.Table = value
			return nil
		},
	},
	sinkKey("Columns, separated by commas, that are a primary or unique key of the table. A row then replaces the one with its key."),
}
