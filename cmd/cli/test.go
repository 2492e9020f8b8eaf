package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/beamcql/beamcql/internal/diag"
	"github.com/beamcql/beamcql/internal/run/launch"
	"github.com/beamcql/beamcql/testing/cqltest"
)

func testCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "test PATH...", Short: "Run the .txtar cases in files and folders", Args: someArgs,
		Long: "Run test cases. A case is a txtar archive of query.cql, its input files, and want/NAME for each output file\n" +
			"(want/stdout for what it prints), or want/error if the script must not compile.",
	}
	var options cqltest.Options
	runnerFlags(command, &options.Runner, &options.Endpoint)
	command.Flags().BoolVar(&options.Live, "live", false, "replay the inputs as live streams, out of order within event.delay")
	command.Flags().BoolVar(&options.Update, "update", false, "rewrite the want/ files from what the scripts give")
	command.RunE = func(command *cobra.Command, paths []string) error {
		if err := (launch.Options{Runner: options.Runner, Endpoint: options.Endpoint, Live: options.Live}).Check(); err != nil {
			return err
		}
		cases, err := cqltest.Find(paths...)
		if err != nil {
			return fault{err}
		}
		failed := 0
		for _, path := range cases {
			err := cqltest.RunCase(command.Context(), path, options)
			if command.Context().Err() != nil {
				return fault{errors.New("interrupted")}
			}
			if err != nil {
				failed++
				fmt.Printf("FAIL %s\n  %s\n", diag.Visible(path), strings.ReplaceAll(diag.VisibleLines(err.Error()), "\n", "\n  "))
			}
		}
		fmt.Printf("%d passed, %d failed\n", len(cases)-failed, failed)
		if failed > 0 {
			return errReported
		}
		return nil
	}
	return command
}
