package format

import (
	"strings"
	"testing"
)

func TestUnlinkedContainerNamesItsImport(t *testing.T) {
	for name, folder := range map[string]string{Avro: "avro", Parquet: "parquet"} {
		_, err := Open(Config{Name: name}, nil, nil, strings.NewReader(""))
		if want := `import _ "github.com/beamcql/beamcql/sdk/formats/` + folder + `"`; err == nil || !strings.HasSuffix(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", name, err, want)
		}
	}
}
