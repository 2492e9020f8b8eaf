package cli

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/beamcql/beamcql/internal/diag"
	"github.com/beamcql/beamcql/internal/format/infer"
)

func inferCommand() *cobra.Command {
	return &cobra.Command{
		Use: "infer FILE", Short: "Print a CREATE INPUT STREAM that reads a file",
		Long: fmt.Sprintf("Print a CREATE INPUT STREAM for a CSV, JSON, Parquet or Avro file, judging by its first %d MiB or its schema.\n"+
			"Comments above it tell of each choice that the file left open.", infer.SampleBytes>>20),
		Args: func(command *cobra.Command, args []string) error {
			if len(args) > 1 {
				return fmt.Errorf("infer takes one file, and was given %d; put a glob in quotes", len(args))
			}
			return someArgs(command, args)
		},
		RunE: func(_ *cobra.Command, args []string) error {
			statement, err := infer.Statement(args[0])
			if err == nil {
				if isTerminal(os.Stdout) {
					statement = diag.VisibleLines(statement) // it has the file's name and header
				}
				_, err = fmt.Print(statement)
			}
			if err != nil {
				return fault{err}
			}
			return nil
		},
	}
}
