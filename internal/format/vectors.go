package format

import (
	"github.com/beamcql/beamcql/internal/data/block"
	"github.com/beamcql/beamcql/internal/data/types"
)

// Vectors is the batch of a Decoder that sets values straight in its vectors, strings too.
type Vectors struct {
	Used  types.Schema
	Batch []*block.Vector // one for each used column
}

// NewVectors returns the batch of the declared columns whose indexes are in used.
func NewVectors(declared types.Schema, used []int) Vectors {
	var v Vectors
	for _, index := range used {
		v.Used = append(v.Used, declared[index])
	}
	return v
}

func (*Vectors) Begin(*Scanner) error   { return nil }
func (*Vectors) Skips(line string) bool { return Trim(line) == "" }
func (*Vectors) Missing() []string      { return nil }
func (*Vectors) Warnings() []string     { return nil }

func (v *Vectors) Reserve(rows int) {
	if v.Batch == nil {
		v.Batch = block.New(v.Used).Columns
	}
	for _, vector := range v.Batch {
		vector.Resize(rows)
	}
}

func (v *Vectors) Finish(rows int) []*block.Vector {
	v.Reserve(rows)
	batch := v.Batch
	v.Batch = nil
	return batch
}
