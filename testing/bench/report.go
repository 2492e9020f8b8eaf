//go:build unix

package main

import (
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"time"
)

// A report is the outcomes of a suite. Its ratios are to the first engine.
type report struct {
	suite
	rows     int64
	engines  []prepared
	outcomes []outcome
}

// printTable writes Markdown. All columns but the first are numbers.
func printTable(to io.Writer, rows [][]string) {
	for i, row := range rows {
		fmt.Fprintf(to, "| %s |\n", strings.Join(row, " | "))
		if i == 0 {
			fmt.Fprintf(to, "|---|%s\n", strings.Repeat("--:|", len(row)-1))
		}
	}
	fmt.Fprintln(to)
}

// grouped writes a count with commas between its thousands.
func grouped(n int64) string {
	digits := itoa(n)
	for i := len(digits) - 3; i > 0; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits
}

func geometricMean(ratios []float64) string {
	if len(ratios) == 0 {
		return ""
	}
	var logs float64
	for _, ratio := range ratios {
		logs += math.Log(ratio)
	}
	return fmt.Sprintf("%.2f×", math.Exp(logs/float64(len(ratios))))
}

func (r report) label(j job) string {
	if r.name == nexmarkSuite.name {
		return j.name + " " + j.title
	}
	return j.title
}

func (r report) heading() string {
	var titles []string
	for _, p := range r.engines {
		titles = append(titles, strings.TrimSpace(p.title+" "+p.version))
	}
	return fmt.Sprintf("%s %s on %s", grouped(r.rows), r.unit, strings.Join(titles, "; "))
}

func (o outcome) verdict() string {
	switch {
	case o.failed:
		return "FAILED"
	case o.rows == 0:
		return "not compared"
	}
	return grouped(o.rows)
}

func (r report) printAgreement(to io.Writer) {
	rows := [][]string{{"Job", "Equal rows", "Ran on"}}
	for _, o := range r.outcomes {
		ran := slices.DeleteFunc(slices.Clone(r.engines), func(p prepared) bool { _, ok := o.measured[p.name]; return !ok })
		rows = append(rows, []string{r.label(o.job), o.verdict(), names(ran, prepared.flagName)})
	}
	fmt.Fprintf(to, "%s.\n\n", r.heading())
	printTable(to, rows)
}

// ratios returns, for each job that both ran without a fault, p's time divided by the first engine's. A fixed time,
// such as p's start-up, is first subtracted from p's.
func (r report) ratios(p prepared, less time.Duration) (ratios []float64) {
	for _, o := range r.outcomes {
		if base, m := o.measured[r.engines[0].name], o.measured[p.name]; !o.failed && base.wall > 0 && m.wall > less {
			ratios = append(ratios, (m.wall-less).Seconds()/base.wall.Seconds())
		}
	}
	return ratios
}

func (r report) printTimes(to io.Writer) {
	header, means := []string{"Job", "Equal rows"}, []string{"Geometric mean", ""}
	for i, p := range r.engines {
		header = append(header, p.title+", s", "CPU s", "MB")
		means = append(means, "", "", "")
		if i > 0 {
			header, means = append(header, "÷ "+r.engines[0].title), append(means, geometricMean(r.ratios(p, 0)))
		}
	}
	rows := [][]string{header}
	for _, o := range r.outcomes {
		row, base := []string{r.label(o.job), o.verdict()}, o.measured[r.engines[0].name]
		for i, p := range r.engines {
			cells := []string{"–", "", "", ""}
			if m, ran := o.measured[p.name]; ran {
				cells = []string{fmt.Sprintf("%.2f", m.wall.Seconds()), fmt.Sprintf("%.1f", m.cpu.Seconds()), grouped(m.peakBytes / 1e6), ""}
				if base.wall > 0 {
					cells[3] = fmt.Sprintf("%.2f×", m.wall.Seconds()/base.wall.Seconds())
				}
			}
			if i == 0 {
				cells = cells[:3]
			}
			row = append(row, cells...)
		}
		rows = append(rows, row)
	}
	if len(r.engines) > 1 {
		rows = append(rows, means)
	}
	if !slices.ContainsFunc(r.outcomes, func(o outcome) bool { return o.failed || o.rows > 0 }) {
		for i := range rows {
			rows[i] = slices.Delete(rows[i], 1, 2)
		}
	}
	fmt.Fprintf(to, "%s.\n\n", r.heading())
	printTable(to, rows)
}

func (r report) printStartUp(to io.Writer, p prepared, startUp time.Duration) {
	var shares []float64
	for _, o := range r.outcomes {
		if m, ran := o.measured[p.name]; ran {
			shares = append(shares, 100*startUp.Seconds()/m.wall.Seconds())
		}
	}
	if len(shares) == 0 {
		return
	}
	fmt.Fprintf(to, "%s takes %.1f s to filter %s bids. That start-up is %.0f%% to %.0f%% of its times",
		p.title, startUp.Seconds(), grouped(startUpRows), slices.Min(shares), slices.Max(shares))
	if rest := r.ratios(p, startUp); r.engines[0].name == beamcql.name && len(rest) > 0 && len(rest) == len(r.ratios(p, 0)) {
		fmt.Fprintf(to, "; without it, the geometric mean is %s", geometricMean(rest))
	}
	fmt.Fprint(to, ".\n\n")
}

// printVariants compares the first engine's time on each variant with its time on the plain job.
func (r report) printVariants(to io.Writer, varied []variant, outcomes [][]outcome) {
	rows, means := [][]string{{"Job", "plain"}}, []string{"Geometric mean", ""}
	for _, o := range r.outcomes {
		m := o.measured[r.engines[0].name]
		rows = append(rows, []string{r.label(o.job), fmt.Sprintf("%.2f s (%s MB)", m.wall.Seconds(), grouped(m.peakBytes/1e6))})
	}
	for v, variant := range varied {
		rows[0] = append(rows[0], variant.name)
		var ratios []float64
		for i, o := range outcomes[v] {
			cell, m, base := "FAILED", o.measured[r.engines[0].name], o.plain
			if !o.failed && base.wall > 0 {
				ratios = append(ratios, m.wall.Seconds()/base.wall.Seconds())
				cell = fmt.Sprintf("%.2f× (%s MB)", ratios[len(ratios)-1], grouped(m.peakBytes/1e6))
			}
			rows[i+1] = append(rows[i+1], cell)
		}
		means = append(means, geometricMean(ratios))
	}
	fmt.Fprintf(to, "%s %s on %s: each variant's time over that of plain runs which took turns with it, and the peak memory.", grouped(r.rows), r.unit, r.engines[0].title)
	if slices.ContainsFunc(r.engines, func(p prepared) bool { return p.name == duckDB.name }) {
		fmt.Fprint(to, " DuckDB checked the rows.")
	}
	fmt.Fprint(to, "\n\n")
	printTable(to, append(rows, means))
}
