package cli

import (
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/beamcql/beamcql/internal/diag"
	"github.com/beamcql/beamcql/internal/run/job"
	"github.com/beamcql/beamcql/internal/run/launch"
	"github.com/beamcql/beamcql/sdk"
)

func runCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "run FILE", Short: "Run a script", Args: oneScript,
		Long: "Run a script; - is standard input. Rows go to standard output, and all else to standard error.",
	}
	compiling, running := compileFlags(command), sdk.RunOptions{}
	optimizerFlag(command, compiling)
	runFlags(command, &running)
	command.Flags().BoolVar(&running.Detach, "detach", false, "leave each job to its cluster once it has started")
	address := command.Flags().String("metrics", "", "serve Prometheus metrics at this `[HOST:]PORT`; by default on loopback")
	command.RunE = func(command *cobra.Command, paths []string) error {
		if err := checkRunner(running); err != nil {
			return err
		}
		script, err := compile(paths[0], compiling)
		if err != nil {
			return err
		}
		lasting, untilLive := ballast(32<<20), ballast(64<<20) // a live job drops the larger one, since its memory matters more
		defer func() { runtime.KeepAlive([][]byte{lasting, untilLive}) }()
		signal.Ignore(syscall.SIGPIPE) // so that the job can clean up after a reader such as head
		screen := &screen{started: time.Now()}
		var exported metrics
		if *address != "" {
			url, stop, err := exported.serve(*address)
			if err != nil {
				return fault{err}
			}
			defer stop() //nolint:errcheck // The process is about to end.
			screen.notice("metrics are at " + url)
		}
		terminal := term.IsTerminal(int(os.Stderr.Fd()))
		running.Stdout, running.Progress = screen, func(summary sdk.Summary) {
			exported.latest.Store(&summary)
			if summary.Live != nil {
				untilLive = nil
			}
			screen.showWarnings(summary)
			if terminal {
				screen.showProgress(summary)
			}
		}
		summary, err := script.Run(job.WithControl(command.Context(), &job.Control{Notice: screen.notice}), running)
		screen.eraseProgress()
		if screen.readerLeft.Load() {
			return errReported
		}
		stoppedBadly := errors.Is(err, launch.ErrNotStopped) || errors.Is(err, launch.ErrStopTimeout)
		if err != nil && command.Context().Err() != nil && !stoppedBadly {
			err = errors.New("interrupted")
		}
		if err != nil {
			return fault{err}
		}
		summary.Warnings = slices.DeleteFunc(summary.Warnings, func(w string) bool { return slices.Contains(screen.warned, w) })
		fmt.Fprint(os.Stderr, closingSummary(summary, time.Since(screen.started)))
		return nil
	}
	return command
}

// ballast allocates memory that is never touched. It takes no physical memory, but the collector counts it as live
// heap, and so does not run hundreds of times a second for a job whose own heap is small. There is none if GOGC or
// GOMEMLIMIT is set.
func ballast(bytes int) []byte {
	if os.Getenv("GOGC") != "" || os.Getenv("GOMEMLIMIT") != "" {
		return nil
	}
	return make([]byte, bytes)
}

func closingSummary(summary sdk.Summary, elapsed time.Duration) string {
	var text strings.Builder
	for _, warning := range summary.Warnings {
		fmt.Fprintf(&text, "warning: %s\n", diag.VisibleLines(warning))
	}
	if len(summary.Streams) == 0 {
		return text.String()
	}
	rows := [][5]string{{"stream", "in", "out", "bad", "late"}}
	for _, s := range summary.Streams {
		rows = append(rows, [5]string{s.Name, grouped(s.In), grouped(s.Out), grouped(s.Bad), grouped(s.Late)})
	}
	widths := make([]int, 4, 5)
	if slices.ContainsFunc(summary.Streams, func(s sdk.StreamCounts) bool { return s.Late > 0 }) {
		widths = widths[:5]
	}
	for _, row := range rows {
		for i := range widths {
			widths[i] = max(widths[i], len([]rune(row[i])))
		}
	}
	for _, row := range rows {
		fmt.Fprintf(&text, "%-*s", widths[0], diag.Visible(row[0]))
		for i := 1; i < len(widths); i++ {
			fmt.Fprintf(&text, "  %*s", widths[i], row[i])
		}
		text.WriteByte('\n')
	}
	fmt.Fprintf(&text, "done in %.2f s\n", elapsed.Seconds())
	return text.String()
}

// grouped writes a count with commas between its thousands.
func grouped(n int64) string {
	digits := strconv.FormatInt(n, 10)
	for i := len(digits) - 3; i > 0; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits
}
