package cli

import (
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/beamcql/beamcql/internal/launch"
	"github.com/beamcql/beamcql/sdk"
)

// runnerFlags adds the flags that choose a runner.
func runnerFlags(command *cobra.Command, runner, endpoint *string) {
	command.Flags().StringVar(runner, "runner", launch.Prism, "prism, direct or flink")
	command.Flags().StringVar(endpoint, "endpoint", "", "the `HOST:PORT` of Beam's job server, for flink")
}

func runCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "run FILE", Short: "Run a script", Args: oneScript,
		Long: "Run a script; - is standard input. Rows go to standard output, and all else to standard error.",
	}
	compiling, running := compileFlags(command), sdk.RunOptions{RunnerOptions: map[string]string{}}
	optimizerFlag(command, compiling)
	runnerFlags(command, &running.Runner, &running.Endpoint)
	command.Flags().Var(pairs(running.RunnerOptions), "runner-option", "a Beam pipeline option for the runner; may be repeated")
	command.RunE = func(command *cobra.Command, paths []string) error {
		if err := (launch.Options{Runner: running.Runner, Endpoint: running.Endpoint}).Check(); err != nil {
			return err
		}
		script, err := compile(paths[0], compiling)
		if err != nil {
			return err
		}
		defer runtime.KeepAlive(ballast())
		signal.Ignore(syscall.SIGPIPE) // so that the job can clean up after a reader such as head
		screen := &screen{started: time.Now()}
		if running.Stdout = screen; term.IsTerminal(int(os.Stderr.Fd())) {
			running.Progress = screen.showProgress
		}
		summary, err := script.Run(command.Context(), running)
		screen.eraseProgress()
		if screen.readerLeft.Load() {
			return errReported
		}
		if err != nil && command.Context().Err() != nil && running.Runner != launch.Flink { // Flink's error says what is left on the cluster
			err = errors.New("interrupted")
		}
		if err != nil {
			return fault{err}
		}
		fmt.Fprint(os.Stderr, closingSummary(summary, time.Since(screen.started)))
		return nil
	}
	return command
}

// ballast spares a job whose live heap is small from collecting garbage hundreds of times a second. It is never touched,
// so it takes no memory; but the collector counts it. A user who has tuned the collector gets none.
func ballast() []byte {
	if os.Getenv("GOGC") != "" || os.Getenv("GOMEMLIMIT") != "" {
		return nil
	}
	return make([]byte, 48<<20)
}

func closingSummary(summary sdk.Summary, elapsed time.Duration) string {
	var text strings.Builder
	for _, warning := range summary.Warnings {
		fmt.Fprintf(&text, "warning: %s\n", warning)
	}
	if len(summary.Streams) == 0 {
		return text.String()
	}
	rows := [][4]string{{"stream", "in", "out", "bad"}}
	for _, s := range summary.Streams {
		rows = append(rows, [4]string{s.Name, grouped(s.In), grouped(s.Out), grouped(s.Bad)})
	}
	var widths [4]int
	for _, row := range rows {
		for i, cell := range row {
			widths[i] = max(widths[i], len([]rune(cell)))
		}
	}
	for _, row := range rows {
		fmt.Fprintf(&text, "%-*s  %*s  %*s  %*s\n", widths[0], row[0], widths[1], row[1], widths[2], row[2], widths[3], row[3])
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
