package harness

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/tools/txtar"

	"github.com/beamcql/beamcql/cql"
	"github.com/beamcql/beamcql/internal/diag"
	"github.com/beamcql/beamcql/internal/plan"
	"github.com/beamcql/beamcql/internal/plan/planfile"
	"github.com/beamcql/beamcql/internal/run/job"
	"github.com/beamcql/beamcql/sdk"
)

const (
	scriptName = "query.cql"
	wantPrefix = "want/"
	errorName  = "error"
	stdoutName = "stdout"
)

// Options are those of cqltest.Options, and the Workers of sdk.RunOptions, which must be on this machine.
type Options struct {
	Runner, Endpoint, Workers string
	Update                    bool
	Tuning                    job.Tuning
}

// RunCase is cqltest.RunCase with a choice of compiler.
func RunCase(ctx context.Context, path string, options Options, compile func(file, script string) ([]plan.Step, error)) (err error) {
	archive, err := txtar.ParseFile(path)
	if err != nil {
		return err
	}
	script, ok := fileOf(archive, scriptName)
	if !ok {
		return errors.New("the case has no " + scriptName)
	}
	steps, err := compile(scriptName, string(script))
	if _, wantsError := fileOf(archive, wantPrefix+errorName); wantsError {
		return checkRefusal(err)
	}
	if err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "cqltest-")
	if err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, os.RemoveAll(dir)) }()
	if err := unpack(archive, filepath.Dir(path), dir); err != nil {
		return err
	}
	var stdout bytes.Buffer
	running := sdk.RunOptions{Runner: options.Runner, Endpoint: options.Endpoint, Workers: options.Workers, SharedFiles: true, Dir: dir, Stdout: &stdout}
	if _, err := Run(ctx, steps, running, options.Tuning); err != nil {
		return err
	}
	if steps, err = planfile.Resolve(steps, dir); err != nil {
		return err
	}
	results, err := collect(steps, dir, stdout.Bytes())
	if err != nil {
		return err
	}
	if options.Update {
		return update(archive, path, results)
	}
	return check(archive, results)
}

func fileOf(archive *txtar.Archive, name string) ([]byte, bool) {
	if i := slices.IndexFunc(archive.Files, func(f txtar.File) bool { return f.Name == name }); i >= 0 {
		return archive.Files[i].Data, true
	}
	return nil, false
}

// checkRefusal accepts a compile error, unless that only says that something is not supported yet.
func checkRefusal(err error) error {
	var refusal *cql.Error
	if !errors.As(err, &refusal) {
		return errors.New("the script compiles, and the case wants an error")
	}
	if slices.ContainsFunc(refusal.Diagnostics, func(d cql.Diagnostic) bool { return !d.Warning && d.Code != diag.NotYet.Name }) {
		return nil
	}
	return err
}

// unpack writes a case's input files into dir. home is the folder that holds the case.
func unpack(archive *txtar.Archive, home, dir string) error {
	for _, file := range archive.Files {
		if !filepath.IsLocal(file.Name) {
			return fmt.Errorf("the file name %q leads out of the case's folder", file.Name)
		}
		if file.Name == scriptName || strings.HasPrefix(file.Name, wantPrefix) {
			continue
		}
		path := filepath.Join(dir, file.Name)
		if err := cmp.Or(os.MkdirAll(filepath.Dir(path), 0o777), os.WriteFile(path, file.Data, 0o666)); err != nil {
			return err
		}
	}
	link := filepath.Join(dir, "data")
	for _, candidate := range []string{"data", "../data"} {
		data, err := filepath.Abs(filepath.Join(home, candidate))
		if info, statErr := os.Stat(data); err == nil && statErr == nil && info.IsDir() {
			if err := os.Symlink(data, link); !errors.Is(err, fs.ErrExist) {
				return err
			}
		}
	}
	return nil
}

func check(archive *txtar.Archive, results []result) error {
	var faults []error
	for _, r := range results {
		if want, ok := fileOf(archive, wantPrefix+r.name); !ok {
			faults = append(faults, fmt.Errorf("the script writes %s, and the case has no %s%[1]s; --update adds it", r.name, wantPrefix))
		} else if err := r.compare(want); err != nil {
			faults = append(faults, fmt.Errorf("%s: %w", r.name, err))
		}
	}
	for _, file := range archive.Files {
		if isUnmet(file, results) && (file.Name != wantPrefix+stdoutName || len(file.Data) > 0) {
			faults = append(faults, fmt.Errorf("the case has %s, which the script does not write", file.Name))
		}
	}
	return errors.Join(faults...)
}

// isUnmet reports whether a file of a case wants an output that the script does not give.
func isUnmet(file txtar.File, results []result) bool {
	name, wanted := strings.CutPrefix(file.Name, wantPrefix)
	return wanted && !slices.ContainsFunc(results, func(r result) bool { return r.name == name })
}

func update(archive *txtar.Archive, path string, results []result) error {
	if check(archive, results) == nil {
		return nil
	}
	archive.Files = slices.DeleteFunc(archive.Files, func(file txtar.File) bool { return isUnmet(file, results) })
	for _, r := range results {
		file := txtar.File{Name: wantPrefix + r.name, Data: r.text}
		if i := slices.IndexFunc(archive.Files, func(f txtar.File) bool { return f.Name == file.Name }); i < 0 {
			archive.Files = append(archive.Files, file)
		} else if r.compare(archive.Files[i].Data) != nil {
			archive.Files[i] = file
		}
	}
	return os.WriteFile(path, txtar.Format(archive), 0o666)
}
