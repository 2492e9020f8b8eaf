package analyze

import (
	"encoding/hex"
	"strconv"

	"github.com/beamcql/beamcql/cql/internal/lower"
	"github.com/beamcql/beamcql/cql/internal/syntax"
	"github.com/beamcql/beamcql/internal/data/decimal"
	"github.com/beamcql/beamcql/internal/data/types"
	"github.com/beamcql/beamcql/internal/diag"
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
		if found := reference.FindString(s.Text); found != "" {
			b.Report(diag.UnexpandedText, s.At, "write :name without quotes, and give --param name=VALUE", "%s stays as it is here", diag.Shorten(found, 60))
		}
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
	}
	e, kind := number(s)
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
	if !lower.Spells(s.Text, kind) {
		b.Report(diag.BadLiteral, s.At, "write it like "+timeForms[kind], "%q is not a valid %s", diag.Shorten(s.Text, 40), kind)
		return nil
	}
	return lower.Parsed(s.Text, kind)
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
