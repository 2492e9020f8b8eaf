package block

// Kind is what a row of a changelog does to the result so far. Job state holds these, so their values never change.
type Kind uint8

// The kinds of change. A row that retracts equals, in every column, one that was added at an earlier place.
const (
	Insert       Kind = iota // adds a row
	UpdateBefore             // retracts a row that an UpdateAfter replaces, unless a filter drops that
	UpdateAfter              // adds a row
	Delete                   // retracts a row
)

// Retracts reports whether a row of this kind takes an earlier one back.
func (k Kind) Retracts() bool { return k == UpdateBefore || k == Delete }

// String returns Flink's spelling, such as +I.
func (k Kind) String() string { return [...]string{"+I", "-U", "+U", "-D"}[k] }

// Kind returns a row's kind.
func (b *Block) Kind(row int) Kind {
	if b.Kinds == nil {
		return Insert
	}
	return b.Kinds[row]
}

// SetKind sets a row's kind in a block that is still being built.
func (b *Block) SetKind(row int, k Kind) {
	if b.Kinds == nil && k != Insert {
		b.Kinds = make([]Kind, b.Len())
	}
	if b.Kinds != nil {
		b.Kinds[row] = k
	}
}
