package connector

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/beamcql/beamcql/internal/data/types"
)

// Envelope names the columns that take something other than the decoded value of a message.
type Envelope struct {
	Key string `json:"key,omitzero"` // with commas between several
	// KeyFormat is the name of the format of a key that is not one column as it stands.
	KeyFormat string `json:"key_format,omitzero"`
	// KeyInValue means that the value has the columns of Key too, so that only a tombstone needs the key.
	KeyInValue bool   `json:"key_in_value,omitzero"`
	Value      string `json:"value,omitzero"`
	Partition  string `json:"partition,omitzero"`
	Offset     string `json:"offset,omitzero"`
	Timestamp  string `json:"timestamp,omitzero"`
	Headers    string `json:"headers,omitzero"`
	Attributes string `json:"attributes,omitzero"`
	ID         string `json:"id,omitzero"`
}

// Part is what a column takes of a message.
type Part int

// The parts. PayloadPart is a field of the decoded value, and ValuePart is its bytes.
const (
	PayloadPart Part = iota
	KeyPart
	ValuePart
	IDPart
	PartitionPart
	OffsetPart
	TimestampPart
	HeadersPart
)

// Claim is a property that names columns.
type Claim struct {
	Property string
	Part     Part
	Columns  []string
}

// Claims returns the properties that are set.
func (e Envelope) Claims() (claims []Claim) {
	add := func(property string, part Part, names string) {
		if names == "" {
			return
		}
		columns := []string{names}
		if part == KeyPart {
			columns = Sink{Key: names}.KeyColumns()
		}
		claims = append(claims, Claim{property, part, columns})
	}
	add("key.column", KeyPart, e.Key)
	add("value.column", ValuePart, e.Value)
	add("id.column", IDPart, e.ID)
	add("partition.column", PartitionPart, e.Partition)
	add("offset.column", OffsetPart, e.Offset)
	add("timestamp.column", TimestampPart, e.Timestamp)
	add("headers.column", HeadersPart, e.Headers)
	add("attributes.column", HeadersPart, e.Attributes)
	return claims
}

func indexFold(columns types.Schema, name string) int {
	return slices.IndexFunc(columns, func(c types.Column) bool { return strings.EqualFold(c.Name, name) })
}

// Parts returns the Part of each column. This and the next three need an envelope that has passed Check.
func (e Envelope) Parts(declared types.Schema) []Part {
	parts := make([]Part, len(declared))
	for _, claim := range e.Claims() {
		for _, name := range claim.Columns {
			parts[indexFold(declared, name)] = claim.Part
		}
	}
	return parts
}

// Payload returns the indexes of the columns that the format reads from a value.
func (e Envelope) Payload(declared types.Schema) (columns []int) {
	for i, part := range e.Parts(declared) {
		if part == PayloadPart || part == KeyPart && e.KeyInValue && e.Value == "" {
			columns = append(columns, i)
		}
	}
	return columns
}

// KeyColumns returns the indexes of the key's columns, in its order.
func (e Envelope) KeyColumns(declared types.Schema) (columns []int) {
	for _, name := range (Sink{Key: e.Key}).KeyColumns() {
		columns = append(columns, indexFold(declared, name))
	}
	return columns
}

// DecodesKey reports whether a key is a record of a format, and not a STRING or BYTES as it stands.
func (e Envelope) DecodesKey(declared types.Schema) bool {
	key := e.KeyColumns(declared)
	return len(key) > 0 && (e.KeyFormat != "" || !isRaw(declared[key[0]].Type))
}

func isRaw(t types.Type) bool { return t.Kind == types.String || t.Kind == types.Bytes }

// Check says which property does not suit a stream's columns, and why.
func (e Envelope) Check(declared types.Schema) (property string, err error) {
	taken := map[int]string{}
	for _, claim := range e.Claims() {
		for _, name := range claim.Columns {
			i := indexFold(declared, name)
			if i < 0 {
				return claim.Property, fmt.Errorf("%s: there is no column %.60q", claim.Property, name)
			}
			if other := taken[i]; other != "" {
				return claim.Property, fmt.Errorf("%s: column %s is taken by %s", claim.Property, name, other)
			}
			if needed := e.needs(claim.Part, declared[i].Type); needed != "" {
				return claim.Property, fmt.Errorf("%s: column %s must be %s, not %s", claim.Property, name, needed, declared[i].Type)
			}
			taken[i] = claim.Property
		}
	}
	switch {
	case e.Key == "" && e.KeyFormat != "":
		return "key.format", errors.New("key.format needs key.column")
	case e.KeyFormat == "" && len(e.KeyColumns(declared)) > 1:
		return "key.column", errors.New("a key of several columns needs key.format, such as 'JsonSerDe'")
	}
	return "", nil
}

// needs returns nothing if a type can hold a part, and otherwise the types that can.
func (e Envelope) needs(part Part, t types.Type) string {
	switch {
	case part == KeyPart && t.Kind >= types.Array && (e.KeyFormat == "" || !HoldsArrays(e.KeyFormat)):
		return "a plain type"
	case part == ValuePart && !isRaw(t):
		return "STRING or BYTES"
	case part == IDPart && t.Kind != types.String:
		return "STRING"
	case part == PartitionPart && t.Kind != types.Int && t.Kind != types.Long:
		return "INT or LONG"
	case part == OffsetPart && t.Kind != types.Long:
		return "LONG"
	case part == TimestampPart && t.Kind != types.Timestamp && t.Kind != types.Long:
		return "TIMESTAMP or LONG"
	case part == HeadersPart && (t.Kind != types.Map || t.Part(0).Kind != types.String || !isRaw(t.Part(1))):
		return "MAP<STRING, STRING> or MAP<STRING, BYTES>"
	}
	return ""
}
