package cli

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/beamcql/beamcql/cql"
	"github.com/beamcql/beamcql/internal/connector/files"
	"github.com/beamcql/beamcql/internal/connector/sink"
)

func fmtCommand() *cobra.Command {
	command := &cobra.Command{Use: "fmt FILE...", Short: "Lay scripts out, keeping their comments", Args: someArgs}
	write := command.Flags().BoolP("write", "w", false, "replace each file whose layout changes, and print nothing")
	command.RunE = func(command *cobra.Command, paths []string) (failed error) {
		if *write && slices.Contains(paths, "-") {
			return errors.New("-w cannot replace standard input")
		}
		for _, path := range paths {
			if err := formatFile(command.Context(), path, *write); err != nil {
				report(os.Stderr, err)
				failed = errReported
			}
		}
		return failed
	}
	return command
}

func formatFile(ctx context.Context, path string, write bool) error {
	name, text, err := readScript(path)
	if err != nil {
		return err
	}
	formatted, err := cql.Format(name, string(text))
	switch {
	case err != nil:
	case !write:
		_, err = fmt.Print(formatted)
	case formatted != string(text):
		err = replaceFile(ctx, path, formatted)
	}
	return err
}

// replaceFile changes a file whole or not at all. The file keeps its permissions, and a link to it stays a link.
func replaceFile(ctx context.Context, path, text string) error {
	to := files.NewDestination(".", files.Settings{Path: path, Shards: 1}, rand.Text())
	if to.Stream {
		return fmt.Errorf("cannot write %s: it is not a regular file", path)
	}
	file, err := os.OpenFile(path, os.O_WRONLY, 0) // a rename would replace a read-only file too
	if denied, ok := errors.AsType[*fs.PathError](err); ok {
		return fmt.Errorf("cannot write %s: %w", path, denied.Err)
	}
	return cmp.Or(file.Close(), files.Publish(ctx, []files.Result{{Destination: to, Layout: sink.Layout{Header: []byte(text)}}}, nil, ctx.Err), to.Discard())
}
