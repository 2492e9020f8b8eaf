package formats

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/beamcql/beamcql/internal/data/types"
	"github.com/beamcql/beamcql/internal/format"
	"github.com/beamcql/beamcql/internal/format/csv"
	"github.com/beamcql/beamcql/internal/format/json"
	"github.com/beamcql/beamcql/internal/format/parquet"
)

// duck is DuckDB, with a folder of its own.
type duck struct {
	*testing.T
	dir string
}

func newDuck(t *testing.T) duck {
	if _, err := exec.LookPath("duckdb"); err != nil && os.Getenv("CI") == "true" {
		t.Fatal("duckdb is not on the PATH")
	} else if err != nil {
		t.Skip("duckdb is not on the PATH; conda-forge has it as duckdb-cli")
	}
	return duck{t, t.TempDir()}
}

func (d duck) run(sql string) string {
	d.Helper()
	command := exec.CommandContext(d.Context(), "duckdb", "-bail", "-list", "-noheader", "-init", os.DevNull, "-c", "SET autoinstall_known_extensions = false; "+sql)
	var stderr bytes.Buffer
	command.Dir, command.Env, command.Stderr = d.dir, append(os.Environ(), "TZ=UTC"), &stderr
	out, err := command.Output()
	if err != nil {
		d.Fatalf("%s: %v\n%s", sql, err, &stderr)
	}
	return strings.TrimSpace(string(out))
}

// save returns the file that DuckDB makes of a query.
func (d duck) save(query, options string) []byte {
	d.Helper()
	d.run(fmt.Sprintf("COPY (%s) TO 'theirs' (%s)", query, options))
	return must(os.ReadFile(filepath.Join(d.dir, "theirs")))
}

func duckType(t types.Type) string {
	switch t.Kind {
	case types.Timestamp:
		return "TIMESTAMPTZ"
	case types.Array:
		return duckType(t.Elem()) + "[]"
	case types.Map:
		return "MAP(" + duckType(t.Key()) + ", " + duckType(t.Elem()) + ")"
	case types.Row:
		var fields []string
		for _, f := range t.Fields() {
			fields = append(fields, f.Name+" "+duckType(f.Type))
		}
		return "STRUCT(" + strings.Join(fields, ", ") + ")"
	}
	return t.String()
}

// DuckDB reads a file of ours and writes it in another format, so a misreading cannot cancel out.
func TestExchangeWithDuckDB(t *testing.T) {
	csvConfig, jsonConfig := format.Config{}.With(&csv.Options{Header: csv.HeaderPresent}), format.Config{Name: json.Name}
	csvConfig.TimestampFormat = "yyyy-MM-dd HH:mm:ss.SSSXXX" // DuckDB takes no space before an offset
	const readCSV, readJSON = "read_csv('ours', header = true, allow_quoted_nulls = false, escape = '\"', columns = {%s})", "read_json('ours', columns = {%s})"
	// DuckDB's JSON has a DECIMAL as a DOUBLE, so it gets no long ones.
	const inJSON = "z BOOLEAN, i INT, l LONG, d DOUBLE, d9 DECIMAL(9,2), s STRING, dt DATE, tm TIME, ts TIMESTAMP, " +
		"a ARRAY<ARRAY<INT>>, m MAP<STRING, ARRAY<STRING>>, r ROW<y ARRAY<ROW<q DATE, p DOUBLE>>, x ROW<w TIMESTAMP>>"
	type exchange struct {
		name, columns, source, options string
		ours, theirs                   format.Config
	}
	exchanges := []exchange{
		{"CSV to Parquet", flatColumns, readCSV, "FORMAT parquet", csvConfig, parquetConfig},
		{"Parquet to CSV", flatColumns, "read_parquet('ours')", "FORMAT csv", parquetConfig, format.Config{Name: csv.Name}},
		{"JSON to Parquet", inJSON, readJSON, "FORMAT parquet", jsonConfig, parquetConfig},
		{"Parquet to JSON", inJSON, "read_parquet('ours')", "FORMAT json", parquetConfig, jsonConfig},
	}
	for i, codec := range compressions[parquet.Name] {
		options := fmt.Sprintf("FORMAT parquet, ROW_GROUP_SIZE 2048, PARQUET_VERSION V%d, COMPRESSION %s", 1+i%2, strings.Replace(codec, "none", "uncompressed", 1))
		exchanges = append(exchanges, exchange{codec, everyColumn, "read_parquet('ours')", options, compressed(parquet.Name, codec), parquetConfig})
	}
	for _, e := range exchanges {
		t.Run(e.name, func(t *testing.T) {
			d, schema := newDuck(t), columns(e.columns)
			rows := seeded(7).rows(schema, 3000)
			must(0, os.WriteFile(filepath.Join(d.dir, "ours"), write(e.ours, schema, rows), 0o600))
			var typed []string
			for _, c := range schema {
				typed = append(typed, fmt.Sprintf("%s: '%s'", c.Name, duckType(c.Type)))
			}
			theirs := d.save("FROM "+strings.Replace(e.source, "%s", strings.Join(typed, ", "), 1), e.options)
			sameRows(t, must(read(e.theirs, schema, theirs)), show(schema, rows))
		})
	}
}

func TestDuckDBReadsAnEmptyFile(t *testing.T) {
	d, schema := newDuck(t), columns("b INT, a ARRAY<STRING>")
	must(0, os.WriteFile(filepath.Join(d.dir, "ours.parquet"), write(parquetConfig, schema, seeded(1).rows(schema, 0)), 0o600))
	if got := d.run("SELECT count(*), typeof(first(a)) FROM 'ours.parquet'"); got != "0|VARCHAR[]" {
		t.Errorf("got %s", got)
	}
}

func TestTypesOfDuckDB(t *testing.T) {
	d, c := newDuck(t), parquetConfig
	c.Zone = "Asia/Tokyo"
	for _, test := range []struct{ value, typ, want string }{
		{"255::UTINYINT", "INT", "|255"},
		{"4294967295::UINTEGER", "LONG", "|4294967295"},
		{"18446744073709551615::UBIGINT", "DECIMAL(20,0)", "|18446744073709551615"},
		{"'00112233-4455-6677-8899-aabbccddeeff'::UUID", "STRING", "|00112233-4455-6677-8899-aabbccddeeff"},
		{"'b'::ENUM('a', 'b')", "STRING", "|b"},
		{"TIMESTAMP_NS '1970-01-01 08:59:59.999999999'", "TIMESTAMP(9)", "|1970-01-01 08:59:59.999999999"},
		{"TIMESTAMP_MS '2024-03-01 12:00:00'", "TIMESTAMP(3)", "|2024-03-01 12:00:00.000"},
		{"TIMESTAMPTZ '1969-12-31 23:59:59.9995+00'", "TIMESTAMP_LTZ(6)", "|1969-12-31 23:59:59.999500 +0000"},
		{"['nan'::DOUBLE]", "ARRAY<DOUBLE>", "|[NaN]"},
		{"DATE '10000-01-01'", "DATE", "bad: column v: day 2932897 from 1970 is outside the years 1 to 9999"},
	} {
		file, schema := d.save("SELECT "+test.value+" AS v", "FORMAT parquet"), columns("v "+test.typ)
		if got := schemaOf(format.FileSchema(parquet.Name, bytes.NewReader(file))); got[0] != schema[0] {
			t.Errorf("%s has the type %s, want %s", test.value, got[0].Type, test.typ)
		}
		sameRows(t, must(read(c, schema, file)), []string{test.want})
	}
}

// Unlike ours, these pages have no checksums, so damage reaches the decoders of every encoding.
func TestDamagedFilesOfDuckDB(t *testing.T) {
	d, schema := newDuck(t), columns(everyColumn)
	must(0, os.WriteFile(filepath.Join(d.dir, "ours.parquet"), write(parquetConfig, schema, seeded(1).rows(schema, 40)), 0o600))
	for _, version := range []string{"V1", "V2"} {
		file, refused := d.save("FROM 'ours.parquet'", "FORMAT parquet, COMPRESSION uncompressed, PARQUET_VERSION "+version), 0
		for seed := range 500 {
			if survive(t, parquetConfig, schema, seeded(seed).damage(file)) != nil {
				refused++
			}
		}
		if refused == 0 {
			t.Errorf("no damage to %s was noticed", version)
		}
	}
}
