// Package cli is the beamcql command, for a program that adds extensions of its own to it.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"runtime"
	"runtime/debug"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/beamcql/beamcql/cql"
	"github.com/beamcql/beamcql/internal/diag"
	"github.com/beamcql/beamcql/sdk"
)

// The exit statuses.
const (
	exitFault = 1 // in the script, the data or the job
	exitUsage = 2
)

// Main runs the command that os.Args name, and exits. It takes over the default logger and the interrupt signals.
//
// Scripts can use whatever the program has registered with package sdk, and the databases whose drivers it imports. If
// a cluster starts the program as a worker, Main serves as that.
func Main() {
	sdk.ServeWorker()
	slog.SetDefault(slog.New(slog.DiscardHandler)) // prism logs each failure, which we report ourselves
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// A second signal ends the process at once. Signals that arrive together count as one, since the timeout command
	// sends two.
	context.AfterFunc(ctx, func() { time.AfterFunc(250*time.Millisecond, stop) })
	os.Exit(execute(ctx, os.Args[1:]))
}

// fault wraps an error in the script, the data or the job, as opposed to one in the arguments.
type fault struct{ error }

func (f fault) Unwrap() error { return f.error }

// errReported is a fault that has been shown already.
var errReported = fault{errors.New("reported")}

func execute(ctx context.Context, args []string) (status int) {
	root := &cobra.Command{
		Use: "beamcql", Short: "Streaming SQL on Apache Beam, without a JVM", Version: version(),
		SilenceUsage: true, SilenceErrors: true, CompletionOptions: cobra.CompletionOptions{HiddenDefaultCmd: true},
	}
	root.SetVersionTemplate("{{.Version}}\n")
	root.AddCommand(runCommand(), shellCommand(), checkCommand(), explainCommand(), inferCommand(), stateCommand(), fmtCommand(), testCommand(), &cobra.Command{
		Use: "version", Short: "Print the versions of beamcql, Beam and Go", Args: cobra.NoArgs,
		Run: func(*cobra.Command, []string) { fmt.Println(version()) },
	})
	if len(args) == 0 {
		fmt.Fprint(os.Stderr, root.UsageString())
		return exitUsage
	}
	root.SetArgs(args)
	command, err := root.ExecuteContextC(ctx)
	switch {
	case err == nil:
		return 0
	case errors.As(err, &fault{}):
		report(os.Stderr, err)
		return exitFault
	}
	if strings.HasSuffix(args[0], ".cql") {
		err = fmt.Errorf("to run a script, write: beamcql run %s", args[0])
	}
	fmt.Fprintf(os.Stderr, "beamcql: %s\nusage: %s\nSee '%s --help'.\n", diag.VisibleLines(usageMessage(err)), command.UseLine(), command.CommandPath())
	return exitUsage
}

func report(to io.Writer, err error) {
	var refusal *cql.Error
	switch {
	case errors.Is(err, errReported):
	case errors.As(err, &refusal):
		fmt.Fprintln(to, diag.VisibleLines(refusal.Error()))
	default:
		fmt.Fprintln(to, "beamcql:", diag.VisibleLines(err.Error()))
	}
}

func version() string {
	own, beam := "(unknown)", "(unknown)"
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, module := range append(info.Deps, &info.Main) {
			switch module.Path {
			case "github.com/beamcql/beamcql":
				own = module.Version
			case "github.com/apache/beam/sdks/v2":
				beam = module.Version
			}
		}
	}
	return fmt.Sprintf("beamcql %s, Apache Beam %s, %s", own, beam, runtime.Version())
}
