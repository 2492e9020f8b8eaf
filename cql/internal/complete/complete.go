// Package complete finishes the word at the cursor of a shell. Keywords come from the parser, so they follow the grammar.
package complete

import (
	"slices"
	"strings"

	"github.com/beamcql/beamcql/cql/internal/analyze"
	"github.com/beamcql/beamcql/cql/internal/syntax"
	"github.com/beamcql/beamcql/internal/connector"
	"github.com/beamcql/beamcql/internal/data/identifier"
	"github.com/beamcql/beamcql/internal/format"
)

// These keywords can come next, though the parser does not list them among what it expects.
var (
	statementWords = strings.Fields("SELECT WITH VALUES")
	operandWords   = strings.Fields("ARRAY CASE CAST DATE FALSE INTERVAL MAP NOT NULL ROW TIMESTAMP TRUE")
	predicateWords = strings.Fields("IN IS")
)

// Word returns the partial word at the end of before, and its possible completions in order. before and after are the
// text on either side of the cursor.
func Word(before, after string, names analyze.Names) (word string, candidates []string) {
	d := syntax.DialectOf(before)
	for n := syntax.Cut(d, before); n > 0; n = syntax.Cut(d, before) {
		before = before[n:]
	}
	statement := before + after
	if n := syntax.Cut(d, statement); n > 0 {
		statement = statement[:n]
	}
	word = syntax.LastWord(before)
	before = strings.TrimSuffix(before, word)
	expected := syntax.Expect(before)
	candidates = expected.Keywords
	switch expected.What {
	case "a statement":
		candidates = append(candidates, statementWords...)
	case "a stream name", "a table name", "a name":
		if tokens := syntax.Scan(before); tokens[0].Key != "CREATE" || slices.ContainsFunc(tokens, isLookup) {
			candidates = append(candidates, relations(names)...)
		}
	case "a type":
		candidates = names.Types
	case "a class name":
		candidates = classes(before)
	case "a property name", "the name of a setting":
		if tokens := syntax.Scan(before); tokens[0].Key == "SET" || tokens[0].Key == "GET" {
			word = strings.TrimLeft(before[tokens[0].At.End:]+word, " \t\n")
			candidates = names.Settings
		}
	case "a column or field name":
		candidates = columns(names, named(statement, syntax.LastWord(strings.TrimSuffix(before, ".")), names))
	case "an expression":
		candidates = columns(names, named(statement, "", names))
		if word != "" { // or else hundreds of functions would bury the columns
			candidates = slices.Concat(candidates, names.Functions, operandWords, expected.Keywords)
		}
	default:
		if slices.Contains(candidates, "BETWEEN") {
			candidates = append(candidates, predicateWords...)
		}
	}
	candidates = slices.DeleteFunc(slices.Clone(candidates), func(c string) bool {
		return !strings.HasPrefix(strings.ToLower(strings.TrimPrefix(c, "`")), strings.ToLower(word))
	})
	slices.SortStableFunc(candidates, func(a, b string) int { return strings.Compare(strings.ToLower(a), strings.ToLower(b)) })
	return word, slices.CompactFunc(candidates, strings.EqualFold)
}

// isLookup reports whether a token of CREATE is followed by existing names, and not by a new one.
func isLookup(t syntax.Token) bool { return t.Key == "FROM" || t.Key == "LIKE" }

func relations(names analyze.Names) (list []string) {
	for name := range names.Relations {
		list = append(list, identifier.Quote(name))
	}
	return list
}

func classes(before string) []string {
	tokens := syntax.Scan(before)
	switch last := tokens[len(tokens)-1].Key; {
	case last == "SERDE":
		return format.Specs.Names()
	case last == "SINK":
		return connector.Sinks.Names()
	case last == "SOURCE" && tokens[1].Key == "DATASOURCE":
		return connector.DataSources.Names()
	case last == "SOURCE":
		return connector.Sources.Names()
	}
	return nil
}

// named returns the relations that a statement reads or, given a qualifier, the one with that name or alias. For a
// statement that reads none yet, it returns them all.
func named(statement, qualifier string, names analyze.Names) (found []string) {
	byKey := map[string]string{}
	for name := range names.Relations {
		byKey[strings.ToLower(name)] = name
	}
	tokens, source, depth, inFrom := syntax.Scan(statement), "", 0, false
	for i, t := range tokens {
		text := strings.ToLower(strings.Trim(statement[t.At.Start:t.At.End], "`"))
		switch {
		case t.Key == "(" || t.Key == "[":
			depth++
		case t.Key == ")" || t.Key == "]":
			depth--
		case t.Key == "FROM" || t.Key == "JOIN":
			inFrom, source = true, ""
		case t.Key == "SELECT":
			inFrom = false
		case inFrom && byKey[text] != "" && slices.Contains([]string{"FROM", "JOIN", ",", "TABLE", "."}, tokens[i-1].Key):
			source, depth = byKey[text], 0
			found = append(found, source)
		}
		usesIt := i+1 < len(tokens) && tokens[i+1].Key == "."
		if source != "" && depth <= 0 && !usesIt && strings.EqualFold(text, qualifier) {
			return []string{source}
		}
	}
	if name := byKey[strings.ToLower(qualifier)]; name != "" {
		return []string{name}
	}
	if found == nil {
		for name := range names.Relations {
			found = append(found, name)
		}
	}
	return found
}

func columns(names analyze.Names, relations []string) (list []string) {
	for _, relation := range relations {
		for _, column := range names.Relations[relation] {
			list = append(list, identifier.Quote(column))
		}
	}
	return list
}
