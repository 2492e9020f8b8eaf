package cql

import (
	"math/rand/v2"
	"regexp"
	"testing"
)

// grammar has the choices for each <symbol> of a random query. Many of its queries have errors.
var grammar = map[string][]string{
	"<script>": {"<query>", "<query>", "SELECT a FROM (<query>)", "SELECT count(*) FROM (<query>)"},
	"<query>":  {"SELECT <distinct> <result> AS a <more> FROM s(<filter>)<window> <where> <group> <having> <order> <limit>"},
	"<window>": {
		"", "[ROWS 3]", "[ROWS 3 BATCH PARTITION BY <value>]", "[ROWS 2 SORT BY id]", "[ROWS 2 EXCLUDE NOW]", "[RANGE 1 HOUR BATCH]",
		"[RANGE 1 HOUR BATCH EVERY 1 MINUTE]", "[RANGE 1 HOUR TRIGGER BY <value>]", "[RANGE UNBOUNDED BATCH]", "[RANGE TODAY ts]", "[SESSION 1 HOUR]",
	},
	"<distinct>": {"", "", "DISTINCT"},
	"<more>":     {"", ", <result>"},
	"<filter>":   {"ok", "rowtime() > ts"},
	"<where>":    {"", "", "WHERE <value> IS NULL"},
	"<group>":    {"", "", "", "GROUP BY 1", "GROUP BY a", "GROUP BY <value>"},
	"<having>":   {"", "", "HAVING <result> IS NULL"},
	"<order>":    {"", "", "ORDER BY <result>", "ORDER BY cel('a')"},
	"<limit>":    {"", "", "", "LIMIT 0", "LIMIT 2", "LIMIT 2 BY <result>"},
	"<result>": {
		"<value>", "<value>", "<value>", "tostring(<result>)", "count(*) FILTER (WHERE ok)", "max(<value>)", "sum(<value>, ok)",
		"array_agg(<value>)", "count(DISTINCT <value>)", "min_by(<value>, <value>)",
	},
	"<value>": {
		"id", "id", "price", "name", "ts", "NULL", "1.5", "rowtime()", "window_end()", "tolong(id)", "todecimal(id)", "CAST(price AS DECIMAL(5,1))",
		"cel('id + 1')", "split(name, ',')", "previous(1, <value>)", "coalesce(<value>, NULL)", "if(ok, <value>, NULL)", "(<value> IN (1, 2))",
		"(<value> * 2.0 + price)",
	},
}

// TestRandomQueries mixes clauses in ways that FuzzCompile's changes to bytes seldom reach.
func TestRandomQueries(t *testing.T) {
	random, symbols := rand.New(rand.NewPCG(1, 1)), regexp.MustCompile(`<[a-z]+>`)
	for range 2000 {
		script := "<script>"
		for symbols.MatchString(script) {
			script = symbols.ReplaceAllStringFunc(script, func(symbol string) string { return grammar[symbol][random.IntN(len(grammar[symbol]))] })
		}
		compileChecked(t, prelude+script, Options{})
		if t.Failed() {
			t.Fatal(script)
		}
	}
}
