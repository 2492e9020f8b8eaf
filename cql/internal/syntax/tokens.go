package syntax

import "github.com/beamcql/beamcql/internal/diag"

// Token is a word, literal or symbol, for tools that work on a script's text.
type Token struct {
	At diag.Span
	// Key is a bare word in upper case, or a symbol. It is empty for anything else.
	Key string
	// Word is set for a keyword or a bare name.
	Word bool
	// OpensStatement means that at the start of a line, the parser would take the token for the first of a statement.
	OpensStatement bool
}

// Scan returns the tokens of src. Only blanks and comments lie between them.
func Scan(src string) []Token {
	var tokens []Token
	p := &parser{lexer: lexer{src: src, dialect: DialectOf(src)}}
	for p.seek(0); p.tok.kind != eofToken; p.next() {
		tokens = append(tokens, Token{p.tok.span, p.tok.key, p.tok.kind == wordToken, p.atStatement()})
	}
	return tokens
}
