package tree

import (
	"iter"
	"slices"

	"github.com/beamcql/beamcql/internal/data/types"
)

// Parts yields e and every node below it, each before its arguments. A part that occurs twice is yielded twice.
func (e *Expr) Parts() iter.Seq[*Expr] {
	return func(yield func(*Expr) bool) { e.walk(yield) }
}

func (e *Expr) walk(yield func(*Expr) bool) bool {
	if !yield(e) {
		return false
	}
	for _, arg := range e.Args {
		if !arg.walk(yield) {
			return false
		}
	}
	return true
}

// Contains reports whether any part of e has the given form.
func (e *Expr) Contains(form Form) bool {
	for part := range e.Parts() {
		if part.Form == form {
			return true
		}
	}
	return false
}

// Columns returns the columns that e reads, each once, in the order of their first use.
func (e *Expr) Columns() types.Schema {
	var columns types.Schema
	seen := map[string]bool{}
	for part := range e.Parts() {
		if part.Form == Column && !seen[part.Name] {
			seen[part.Name] = true
			columns = append(columns, types.Column{Name: part.Name, Type: part.Type})
		}
	}
	return columns
}

// Conjuncts returns the conditions that AND joins at the top of e, from left to right, or else e alone.
func (e *Expr) Conjuncts() []*Expr { return e.appendConjuncts(nil) }

func (e *Expr) appendConjuncts(to []*Expr) []*Expr {
	if !e.Calls("and") {
		return append(to, e)
	}
	return e.Args[1].appendConjuncts(e.Args[0].appendConjuncts(to))
}

// MapArgs returns e with f applied to each argument. It returns e itself if none changes.
func (e *Expr) MapArgs(f func(arg *Expr) *Expr) *Expr {
	args := make([]*Expr, len(e.Args))
	for i, arg := range e.Args {
		args[i] = f(arg)
	}
	if slices.Equal(args, e.Args) {
		return e
	}
	changed := *e
	changed.Args = args
	changed.Given = nil // the parts as given would not show the change
	return seal(changed)
}

// Replace returns e with each outermost part for which replacement returns a tree replaced by that tree.
// Literals are never replaced.
func (e *Expr) Replace(replacement func(part *Expr) *Expr) *Expr {
	if e.IsLiteral() {
		return e
	}
	replaced := replacement(e)
	if replaced != nil {
		return replaced
	}
	return e.MapArgs(func(arg *Expr) *Expr { return arg.Replace(replacement) })
}

// ReadFrom returns e with each outermost part that is already computed replaced by the column that holds it.
func (e *Expr) ReadFrom(columns map[Key]string) *Expr {
	return e.Replace(func(part *Expr) *Expr {
		name, computed := columns[part.key]
		if !computed {
			return nil
		}
		return NewColumn(types.Column{Name: name, Type: part.Type})
	})
}

// Rename returns e with each column under the name that rename gives it.
func (e *Expr) Rename(rename func(column string) string) *Expr {
	return e.Replace(func(part *Expr) *Expr {
		if part.Form != Column {
			return nil
		}
		return NewColumn(types.Column{Name: rename(part.Name), Type: part.Type})
	})
}
