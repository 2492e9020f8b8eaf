package connector

import "math"

// The names of the sinks.
const (
	FileOutput    = "FileOutput"
	ConsoleOutput = "ConsoleOutput"
)

// Sink is a configured sink.
type Sink struct {
	Name       string
	Path       string // "-" is standard output
	Unordered  bool
	Shards     int64 // the number of files
	PrintEvery int64 // 1 writes every row
}

// Console is the sink that prints every row.
var Console = Sink{Name: ConsoleOutput, Path: "-", Shards: 1, PrintEvery: 1}

// Sinks is the registry of sinks.
var Sinks = Registry[Sink]{
	Role: "sink",
	Specs: []*Spec[Sink]{
		{
			Name: FileOutput,
			Doc: "Writes a file in the stream's order. The files of an application appear when all of them are complete; " +
				"if the job fails, existing files stay as they were. An empty result still makes a file. A file that the application reads cannot be its output.",
			Properties: []Property[Sink]{
				{
					Name: "path", Required: true,
					Doc: "The file, in a folder that exists, or `-` for standard output. `.gz` and `.zst` files are compressed.",
					Set: func(s *Sink, value string) error { return setPath(&s.Path, value) },
				},
				{
					Name: "ordered", Default: "true", Doc: "`false` skips the sort, and writes rows in any order.",
					Set: func(s *Sink, value string) error {
						var ordered bool
						err := SetBool(&ordered, value)
						s.Unordered = !ordered
						return err
					},
				},
				{
					Name: "shards", Default: "1",
					Doc: "Cuts the rows into this many files of equal length, named like `out-00000-of-00003.csv`.",
					Set: func(s *Sink, value string) error { return SetInt(&s.Shards, value, 1, 10_000) },
				},
			},
		},
		{
			Name: ConsoleOutput, Class: "operator.outputstream.ConsolePrintOp",
			Doc: "Prints rows to standard output, in the stream's order, when the job has succeeded. " +
				"Without SERDE they form a table on a terminal, and otherwise CSV without a header, one output after another. A SELECT that stands alone prints in this way.",
			Properties: []Property[Sink]{{
				Name: "printFrequence", Long: "operator.consoleprint.frequence", Default: "1", Doc: "Prints only every nth row.",
				Set: func(s *Sink, value string) error { return SetInt(&s.PrintEvery, value, 1, math.MaxInt32) },
			}},
		},
	},
	Planned: []*Spec[Sink]{
		{Name: "KafkaOutput", Class: "operator.outputstream.KafkaFunctionOp"},
		{Name: "PubSubOutput"},
		{Name: "TCPClientOutput", Class: "operator.outputstream.TCPSenderFuncOp"},
		{Name: "RDBOutput"},
	},
}
