package builtin

import (
	"strings"
	"testing"

	"github.com/beamcql/beamcql/internal/format"
	"github.com/beamcql/beamcql/internal/format/avro"
	"github.com/beamcql/beamcql/internal/format/parquet"
)

func TestUnlinkedContainerNamesItsImport(t *testing.T) {
	for name, folder := range map[string]string{avro.Name: "avro", parquet.Name: "parquet"} {
		_, err := format.Open(format.Config{Name: name}, nil, nil, strings.NewReader(""))
		if want := `import _ "github.com/beamcql/beamcql/sdk/formats/` + folder + `"`; err == nil || !strings.HasSuffix(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", name, err, want)
		}
	}
}
