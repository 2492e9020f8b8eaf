package analyze

import (
	"slices"
	"strings"

	"github.com/beamcql/beamcql/cql/internal/syntax"
	"github.com/beamcql/beamcql/internal/diag"
)

const (
	pipelineName = "pipeline.name"
	flinkZone    = "table.local-time-zone"
)

// flinkFamilies has the first word of each family of Flink's settings, and what stands in its place.
var flinkFamilies = map[string]string{
	"parallelism": "the runner spreads the work; PARALLEL n sets the shards of one query",
	"execution":   runnerHint, "state": runnerHint, "restart-strategy": runnerHint, "taskmanager": runnerHint, "jobmanager": runnerHint,
	"rest": runnerHint, "yarn": runnerHint, "kubernetes": runnerHint,
	"pipeline": "", "sql-client": "", "table": "",
}

const runnerHint = "clusters, checkpoints and restarts are the runner's: see beamcql run --help"

// flinkSetting reports whether a key looks like one of Flink's, with the hint for it.
func flinkSetting(key string) (hint string, is bool) {
	family, _, dotted := strings.Cut(key, ".")
	hint, is = flinkFamilies[family]
	return hint, is && (dotted || family == "restart-strategy")
}

// warnOfLateSetting warns of a SET after some queries, since it applies to them too, and in Flink it would not. key is
// nil for all settings.
func (a *analyzer) warnOfLateSetting(key *syntax.Name) {
	if key != nil && (!slices.Contains(settingNames(), settingKey(key.Text)) || a.variables[settingKey(key.Text)].overridden()) {
		return
	}
	if len(a.scans)+len(a.writers) > 0 && a.printed+len(a.writers) > 0 {
		a.Report(diag.LateSetting, a.statement, "put SUBMIT APPLICATION name before it, or move it to the top", "this holds for the queries before it too")
	}
}
