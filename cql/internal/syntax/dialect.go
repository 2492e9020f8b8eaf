package syntax

import (
	"slices"
	"strings"

	"github.com/beamcql/beamcql/internal/data/dialect"
)

// DialectSetting is the key of SET that chooses a script's dialect.
const DialectSetting = "dialect"

// declarations has the dialect that each word after CREATE implies.
var declarations = map[string]dialect.Dialect{
	"INPUT": dialect.CQL, "OUTPUT": dialect.CQL, "STREAM": dialect.CQL, "DATASOURCE": dialect.CQL, "OPERATOR": dialect.CQL,
	"TABLE": dialect.SQL, "VIEW": dialect.SQL, "DATABASE": dialect.SQL, "CATALOG": dialect.SQL,
}

// DialectOf returns a script's dialect: the one that SET gives, or else that of its first declaration, or else sql.
// bound are the names of the PCollections that it reads. One that it does not declare as a table counts as a stream
// that is declared first.
//
// Where strings end depends on the dialect, so the script is scanned in the dialect that is known so far.
func DialectOf(src string, bound ...string) dialect.Dialect {
	p := &parser{lexer: lexer{src: src, dialect: dialect.SQL}}
	mayBeSet := strings.Contains(strings.ToLower(src), DialectSetting)
	declared := false
	bound = slices.Clone(bound)
	for p.seek(0); p.tok.kind != eofToken && (!declared || mayBeSet || len(bound) > 0); p.next() {
		if p.pos > 0 && p.prev.key != ";" {
			continue
		}
		var set dialect.Dialect
		if p.at("SET") && strings.EqualFold(p.peek(1).text, DialectSetting) && p.peek(2).key == "=" &&
			set.UnmarshalText([]byte(strings.ToLower(p.peek(3).text))) == nil {
			return set
		}
		d, name, declares := p.declaration()
		if declares && !declared {
			p.lexer.dialect, declared = d, true
		}
		if declares && d == dialect.SQL {
			bound = slices.DeleteFunc(bound, func(b string) bool { return strings.EqualFold(b, name) })
		}
	}
	if len(bound) > 0 {
		return dialect.CQL
	}
	return p.lexer.dialect
}

// declaration looks at the start of a statement. It returns the dialect that a declaration implies, and its name.
func (p *parser) declaration() (d dialect.Dialect, name string, declares bool) {
	if !p.at("CREATE") {
		return d, "", false
	}
	i := 1
	skip := func(words ...string) {
		for slices.Contains(words, p.peek(i).key) {
			i++
		}
	}
	skip("OR", "REPLACE", "TEMPORARY")
	d, declares = declarations[p.peek(i).key]
	i++
	skip("IF", "NOT", "EXISTS")
	return d, p.peek(i).text, declares
}
