//go:build unix

// Command bench runs the same jobs on beamcql, Flink SQL and DuckDB over generated data, compares their rows,
// and prints their times as Markdown.
//
//	go run ./testing/bench [flags] [jobs | nexmark | NAME]...
//
// It needs duckdb on the PATH, and for Flink a JDK (17 or 21) and Maven. docs/performance.md has the method.
package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

func main() {
	b := bench{written: map[string]bool{}}
	flag.Int64Var(&b.rows, "rows", 10_000_000, "how many bids, or Nexmark events")
	flag.IntVar(&b.runs, "runs", 3, "how many times to run each job, at most")
	flag.DurationVar(&b.enough, "enough", time.Minute, "start no further run of a job on an engine once its runs have taken so long")
	flag.BoolVar(&b.checkOnly, "check", false, "compare rows, and time nothing")
	flag.StringVar(&b.dir, "dir", "", "a folder to keep the data, scripts and results in")
	flag.StringVar(&b.chart, "chart", "", "an SVG `file` to draw the times in")
	flag.Var(&b.page, "page", "a Markdown `file#section` to put the results in")
	engineNames := flag.String("engines", "beamcql,flink,duckdb", "some of "+names(engines, engine.flagName)+"; ratios are to the first")
	variantNames := flag.String("variants", "", "run the jobs over bids on beamcql again, and on DuckDB if it is an engine, for some of "+names(variants, variant.flagName))
	flag.Parse()
	if err := b.main(*engineNames, *variantNames, flag.Args()); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func (e engine) flagName() string  { return e.name }
func (v variant) flagName() string { return v.name }

func names[T any](all []T, name func(T) string) string {
	var list []string
	for _, item := range all {
		list = append(list, name(item))
	}
	return strings.Join(list, ",")
}

// named returns the items that a list with commas names.
func named[T any](list string, all []T, name func(T) string) (chosen []T, err error) {
	for wanted := range strings.FieldsFuncSeq(list, func(r rune) bool { return r == ',' }) {
		i := slices.IndexFunc(all, func(item T) bool { return name(item) == wanted })
		if i < 0 {
			return nil, fmt.Errorf("%q is none of %s", wanted, names(all, name))
		}
		chosen = append(chosen, all[i])
	}
	return chosen, nil
}

func (b *bench) main(engineNames, variantNames string, jobNames []string) error {
	if len(jobNames) == 0 {
		jobNames = []string{bidSuite.name}
	}
	if i := slices.IndexFunc(jobNames, func(name string) bool { return strings.HasPrefix(name, "-") }); i >= 0 {
		return fmt.Errorf("flags such as %s go before the names of jobs", jobNames[i])
	}
	suites, jobsErr := choose(jobNames)
	chosen, enginesErr := named(engineNames, engines, engine.flagName)
	varied, variantsErr := named(variantNames, variants, variant.flagName)
	switch err := errors.Join(jobsErr, enginesErr, variantsErr); {
	case err != nil:
		return err
	case b.rows < 1:
		return errors.New("-rows must be at least 1")
	case b.runs < 1:
		return errors.New("-runs must be at least 1")
	case len(chosen) == 0:
		return errors.New("-engines names none")
	case b.checkOnly && len(chosen) < 2:
		return errors.New("-check needs two engines to compare")
	case len(varied) > 0 && suites[0].name != bidSuite.name:
		return errors.New("-variants are of the jobs over bids, and not of Nexmark")
	case b.chart != "" && b.checkOnly:
		return errors.New("-check times nothing for -chart to draw")
	case b.chart != "" && len(suites) > 1:
		return errors.New("-chart draws the times of one suite")
	case b.chart != "" && len(varied) > 0 && len(chosen) == 1:
		return errors.New("-chart does not draw variants")
	case len(varied) > 0 && chosen[0].name != beamcql.name:
		return errors.New("-variants needs beamcql as the first engine")
	}

	_, err := os.Stat(filepath.Dir(b.chart))
	if err != nil {
		return fmt.Errorf("-chart: %w", err)
	}
	b.keep = b.dir != ""
	if !b.keep {
		if b.dir, err = os.MkdirTemp("", "beamcql-bench-"); err != nil {
			return err
		}
		defer os.RemoveAll(b.dir)
	}
	if b.dir, err = filepath.Abs(b.dir); err != nil {
		return err
	}
	if _, err := exec.LookPath("duckdb"); err != nil && len(chosen) > 1 {
		return fmt.Errorf("DuckDB compares the engines' rows: %w", err)
	}
	b.out = io.MultiWriter(os.Stdout, &b.results)
	for _, e := range chosen {
		p, err := prepare(e, b.dir)
		if err != nil {
			return err
		}
		b.engines = append(b.engines, p)
	}
	for _, s := range suites {
		if err := b.runSuite(s, varied); err != nil {
			return err
		}
	}
	if b.page.path != "" {
		if err := b.page.replace(os.Args[1:], b.results.String()); err != nil {
			return err
		}
	}
	if len(b.failed) > 0 {
		return fmt.Errorf("these failed: %s", strings.Join(b.failed, ", "))
	}
	return nil
}
