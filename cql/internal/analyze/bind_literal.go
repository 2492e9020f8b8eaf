package analyze

import (
	"encoding/hex"
	"regexp"
	"strconv"
	"strings"

	"github.com/beamcql/beamcql/cql/internal/lower"
	"github.com/beamcql/beamcql/cql/internal/options"
	"github.com/beamcql/beamcql/cql/internal/syntax"
	"github.com/beamcql/beamcql/internal/data/decimal"
	"github.com/beamcql/beamcql/internal/data/types"
	"github.com/beamcql/beamcql/internal/diag"
	"github.com/beamcql/beamcql/internal/expr/function"
	"github.com/beamcql/beamcql/internal/expr/tree"
)

// timeForms shows how each type is written.
var timeForms = map[types.Kind]string{
	types.Date: "'2024-12-31'", types.Time: "'23:59:59'", types.Timestamp: "'2024-12-31 23:59:59'",
}

func (b *binder) literal(s *syntax.Literal) *tree.Expr {
	switch s.Kind {
	case syntax.NullLit:
		return lower.Null()
	case syntax.BoolLit:
		return lower.Bool(s.Text == "true")
	case syntax.StringLit:
		if s.DoubleQuoted && len(b.source.matches(s.Text)) > 0 {
			b.Report(diag.QuotedColumn, s.At, "write `"+s.Text+"` for the column, or single quotes for the text",
				"%q is a string, and not the column of that name", s.Text)
		}
		if found := options.Reference.FindString(s.Text); found != "" {
			b.Report(diag.UnexpandedText, s.At, "write :name without quotes, and give --param name=VALUE", "%s stays as it is here", diag.Shorten(found, 60))
		}
		b.warnOfOtherDialect(s)
		return lower.String(s.Text)
	case syntax.BytesLit:
		decoded, err := hex.DecodeString(s.Text)
		if err != nil {
			b.Report(diag.BadLiteral, s.At, "write it like X'00ff'", "%q is not pairs of hexadecimal digits", diag.Shorten(s.Text, 40))
			return nil
		}
		return lower.Bytes(string(decoded))
	case syntax.DateLit:
		return b.timeLiteral(s, types.Date)
	case syntax.TimeLit:
		return b.timeLiteral(s, types.Time)
	case syntax.TimestampLit:
		return b.timeLiteral(s, types.Timestamp)
	case syntax.InstantLit:
		e := b.timeLiteral(s, types.Timestamp)
		if e == nil {
			return nil
		}
		return b.rules.Argument(e, types.TimestampOf(e.Type.Digits(), false))
	}
	e, kind := number(s)
	if b.rules.IsSQL() && isExactLiteral(s, e) {
		return lower.DecimalLiteral(s.Text)
	}
	if e == nil {
		hint := ""
		if kind != types.Decimal {
			hint = "a DECIMAL literal ends in BD"
		}
		b.Report(diag.BadLiteral, s.At, hint, "%s does not fit %s", diag.Shorten(s.Text, 40), kind)
	}
	return e
}

func (b *binder) timeLiteral(s *syntax.Literal, kind types.Kind) *tree.Expr {
	if kind.IsTimestamp() {
		kind = types.Timestamp
	}
	if !lower.Spells(s.Text, kind) {
		b.Report(diag.BadLiteral, s.At, "write it like "+timeForms[kind], "%q is not a valid %s", diag.Shorten(s.Text, 40), kind)
		return nil
	}
	if kind == types.Timestamp {
		return b.rules.TimestampLiteral(s.Text)
	}
	return lower.Parsed(s.Text, kind)
}

// isExactLiteral reports whether the sql dialect takes a number for a DECIMAL: it has a point and no exponent, or is
// too large for a LONG. asCQL is what the cql dialect makes of it.
func isExactLiteral(s *syntax.Literal, asCQL *tree.Expr) bool {
	_, isDecimal := decimal.Parse(s.Text)
	return isDecimal && (s.Kind == syntax.FractionLit && !strings.ContainsAny(s.Text, "eE") || s.Kind == syntax.IntLit && asCQL == nil)
}

var (
	// doubledEscape finds the escape of a regular expression whose backslash is itself escaped, as in \\d and \\.
	doubledEscape = regexp.MustCompile(`(?:^|[^\\])(\\\\(?:[dDsSwW](?:$|[^a-zA-Z])|[.|(){}+?*$^\[\]]))`)
	// escapedPath finds a Windows path in which a backslash has been taken for an escape.
	escapedPath = regexp.MustCompile(`^[A-Za-z]:(?:\\[^\t\n\r]*)?[\t\n\r]`)
	// likeRange finds a set such as [0-9] in a pattern of LIKE.
	likeRange = regexp.MustCompile(`\[\^?(?:\w-\w)+\]`)
)

// warnOfOtherDialect warns of a string whose backslashes seem to be written for the dialect that is not the script's.
func (b *binder) warnOfOtherDialect(s *syntax.Literal) {
	if !b.rules.IsSQL() {
		if escapedPath.MatchString(s.Text) {
			b.Report(diag.OtherDialect, s.At, "double each backslash, or write SET dialect = 'sql'",
				`in the cql dialect \t, \n and \r are escapes, so this path has a tab or a line break`)
		}
		return
	}
	if found := doubledEscape.FindStringSubmatch(s.Text); found != nil {
		b.Report(diag.OtherDialect, s.At, "for a regular expression's escape write one backslash, or SET dialect = 'cql'",
			"in the sql dialect a backslash escapes nothing, so %s has two", found[1][:3])
	}
}

// controlEscapes has what to write in the sql dialect for each string that is only escapes in cql.
var controlEscapes = map[string]string{`\t`: `U&'\0009'`, `\n`: `U&'\000A'`, `\r`: `U&'\000D'`, `\r\n`: `U&'\000D\000A'`}

// warnOfControlEscapes warns of an argument such as '\t' in the sql dialect, unless it is a pattern, in which it is a tab.
func (b *binder) warnOfControlEscapes(f *function.Function, args []syntax.Expr) {
	for i, arg := range args {
		written, _ := stringLiteral(arg)
		if instead := controlEscapes[written]; instead != "" && b.rules.IsSQL() && f.Literals[i] == nil {
			b.Report(diag.OtherDialect, arg.Span(), "write "+instead+", or SET dialect = 'cql'",
				"in the sql dialect a backslash escapes nothing, so '%s' has %d characters", written, len(written))
		}
	}
}

// number returns a numeric literal, or else the type that it does not fit.
func number(s *syntax.Literal) (*tree.Expr, types.Kind) {
	switch s.Kind {
	case syntax.IntLit, syntax.LongLit:
		n, err := strconv.ParseInt(s.Text, 10, 64)
		switch {
		case err != nil:
			return nil, types.Long
		case s.Kind == syntax.IntLit && n == int64(int32(n)):
			return lower.Integer(n, types.Int), types.Int
		}
		return lower.Integer(n, types.Long), types.Long
	case syntax.DecimalLit:
		if _, ok := decimal.Parse(s.Text); !ok {
			return nil, types.Decimal
		}
		return lower.Parsed(s.Text, types.Decimal), types.Decimal
	}
	kind, bits := types.Double, 64
	if s.Kind == syntax.FloatLit {
		kind, bits = types.Float, 32
	}
	f, err := strconv.ParseFloat(s.Text, bits)
	switch {
	case err != nil:
		return nil, kind
	case s.Kind == syntax.FractionLit:
		return tree.NewFraction(f, s.Text), kind
	}
	return lower.Floating(f, kind), kind
}
