package cli

import (
	"fmt"
	"os"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/beamcql/beamcql/internal/diag"
	"github.com/beamcql/beamcql/sdk"
)

func stateCommand() *cobra.Command {
	return &cobra.Command{
		Use: "state DIR", Short: "Show the applications whose state is in a folder",
		Long: "Show the applications that have kept their state in a folder through run --state, and the last checkpoint of each.",
		Args: cobra.ExactArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			err := printState(args[0])
			if err != nil {
				return fault{err}
			}
			return nil
		},
	}
}

func printState(dir string) error {
	all, err := sdk.ListState(dir)
	if err != nil {
		return err
	}
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "application\tcheckpoint\ttaken\tMB\tstatus")
	for _, a := range all {
		details := "\t\t"
		if a.Checkpoint > 0 {
			details = fmt.Sprintf("%d\t%s\t%.1f", a.Checkpoint, a.Time.Local().Format(time.DateTime), float64(a.Bytes)/1e6)
		}
		fmt.Fprintf(table, "%s\t%s\t%s\n", diag.VisibleLines(a.Name), details, diag.VisibleLines(a.Status))
	}
	return table.Flush()
}
