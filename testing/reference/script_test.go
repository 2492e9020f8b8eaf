package reference

import (
	"encoding/csv"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// script is a round's statements with their input, and the rows that the reference expects.
type script struct {
	settings
	delay          int64 // the inputs' event.delay
	inputs, tables []*stream
	parts          []*part
}

// part is some statements that share only inputs and tables with the rest of their script.
type part struct {
	name    string
	text    string    // all but the declarations of the outputs
	streams []*stream // that it fills, each before its readers
	outputs []*stream // among those
}

func (s *script) newPart() *part {
	p := &part{name: fmt.Sprint("p", len(s.parts))}
	s.parts = append(s.parts, p)
	return p
}

func (s script) filled() []*stream {
	return flatten(s.parts, func(p *part) []*stream { return p.streams })
}

func (s *stream) declaration() string {
	return strings.Join(each(s.columns, func(e expr) string { return fmt.Sprint(e.cql, " ", e.kind) }), ", ")
}

func (s script) String() string {
	var b strings.Builder
	b.WriteString(s.statements())
	for _, in := range s.inputs {
		fmt.Fprintf(&b, "CREATE INPUT STREAM %s (%s) SERDE CsvSerDe SOURCE FileInput\n"+
			"  PROPERTIES (path = '%[1]s', 'event.time' = 'ts', 'event.delay' = '%[3]dms');\n", in.name, inputColumns, s.delay)
	}
	for _, table := range s.tables {
		fmt.Fprintf(&b, "CREATE DATASOURCE %s SOURCE FileDataSource PROPERTIES (path = '%[1]s.csv');\n", table.name)
	}
	for _, p := range s.parts {
		for _, o := range p.outputs {
			fmt.Fprintf(&b, "CREATE OUTPUT STREAM %s (%s) SERDE CsvSerDe SINK FileOutput PROPERTIES (path = '%[1]s.csv');\n", o.name, o.declaration())
		}
		b.WriteString(p.text)
	}
	return b.String()
}

func lines(rows []row) string {
	return strings.Join(each(rows, func(r row) string { return r.String() + "\n" }), "")
}

// write makes a file for each table, and spreads each input over a directory of files in the order that arrange gives.
func (s script) write(dir string, files int, arrange func([]row) []row) error {
	var err error
	write := func(name, content string) {
		err = errors.Join(err, os.WriteFile(filepath.Join(dir, name+".csv"), []byte(content), 0o666))
	}
	for _, table := range s.tables {
		write(table.name, strings.Join(each(table.columns, func(e expr) string { return e.cql }), ",")+"\n"+lines(table.rows))
	}
	for _, in := range s.inputs {
		rows := arrange(in.rows)
		err = errors.Join(err, os.Mkdir(filepath.Join(dir, in.name), 0o777))
		for i := range files {
			write(filepath.Join(in.name, fmt.Sprint(i)), lines(rows[len(rows)*i/files:len(rows)*(i+1)/files]))
		}
	}
	return err
}

// check returns an error if an output's file differs from the reference's rows.
func (s *stream) check(dir string) error {
	content, err := os.ReadFile(filepath.Join(dir, s.name+".csv"))
	if err != nil {
		return err
	}
	if got := slices.Collect(strings.Lines(string(content))); !slices.EqualFunc(got, s.rows, s.matches) {
		return fmt.Errorf("%s has the rows\n%sand should have\n%s", s.name, content, lines(s.rows))
	}
	return nil
}

func (s *stream) matches(line string, want row) bool {
	fields := []string{""}
	if line != "\n" {
		fields, _ = csv.NewReader(strings.NewReader(line)).Read() // a faulty line has too few
	}
	if len(fields) != len(want.values) {
		return false
	}
	for i, field := range fields {
		if !s.columns[i].kind.matches(field, want.values[i]) {
			return false
		}
	}
	return true
}

// shrink returns a script that still fails, with one part if that is enough and with no row that it can do without.
// It changes the streams in place.
func (s script) shrink(fails func(script) bool) script {
	for _, p := range s.parts {
		alone := s
		alone.parts = []*part{p}
		if fails(alone) {
			s = alone
			break
		}
	}
	for _, in := range slices.Concat(s.inputs, s.tables) {
		replace := func(rows []row) {
			in.rows = rows
			for _, filled := range s.filled() {
				filled.evaluate(s.settings)
			}
		}
		for n := len(in.rows); n > 0; n /= 2 {
			for end := len(in.rows); end > 0; end -= n {
				rows := in.rows
				replace(slices.Concat(rows[:max(0, end-n)], rows[end:]))
				if !fails(s) {
					replace(rows)
				}
			}
		}
	}
	return s
}
