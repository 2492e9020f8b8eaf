package block

import "slices"

// Extend appends the rows of more to a block that is still being built. Strings still share more's memory.
func (b *Block) Extend(more *Block) {
	at, n := b.Len(), b.Len()+more.Len()
	b.Time = append(b.Time, more.Time...)
	b.Origin = append(b.Origin, more.Origin...)
	b.Position = append(b.Position, more.Position...)
	b.Tail, b.Kinds = extended(b.Tail, at, n, more.Tail), extended(b.Kinds, at, n, more.Kinds)
	b.Lateness, b.LateRecords = extended(b.Lateness, at, n, more.Lateness), extended(b.LateRecords, at, n, more.LateRecords)
	for i, from := range more.Columns {
		to := b.Columns[i]
		to.Nulls = extended(to.Nulls, at, n, from.Nulls)
		to.Ints = append(to.Ints, from.Ints...)
		to.Floats = append(to.Floats, from.Floats...)
		to.Strings = append(to.Strings, from.Strings...)
		to.Decimals = append(to.Decimals, from.Decimals...)
	}
}

// extended returns dst resized to n values, with src at index at. In dst, src and the result, nil stands for zero
// values.
func extended[T any](dst []T, at, n int, src []T) []T {
	if dst == nil && len(src) == 0 {
		return nil
	}
	return Resized(append(Resized(dst, at), src...), n)
}

// DropFirst removes the first n rows of a block that is still being built, and keeps its memory.
func (b *Block) DropFirst(n int) {
	b.Time, b.Origin, b.Position, b.Tail = dropFirst(b.Time, n), dropFirst(b.Origin, n), dropFirst(b.Position, n), dropFirst(b.Tail, n)
	b.Kinds, b.Lateness, b.LateRecords = dropFirst(b.Kinds, n), dropFirst(b.Lateness, n), dropFirst(b.LateRecords, n)
	for _, v := range b.Columns {
		v.Nulls, v.Ints, v.Floats = dropFirst(v.Nulls, n), dropFirst(v.Ints, n), dropFirst(v.Floats, n)
		v.Strings, v.Decimals = dropFirst(v.Strings, n), dropFirst(v.Decimals, n)
	}
}

func dropFirst[T any](s []T, n int) []T { return slices.Delete(s, 0, min(n, len(s))) }
