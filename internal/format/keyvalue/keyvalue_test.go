package keyvalue

import (
	"testing"

	"github.com/beamcql/beamcql/internal/format"
	"github.com/beamcql/beamcql/internal/format/formattest"
)

func init() { format.Add(&Options{}) }

func TestKeyValue(t *testing.T) {
	formattest.RunFileCases(t, Name, []formattest.FileCase{
		{Name: "any order", Input: "id=1,name=a=b\r\n\nx=, NAME =c,id= 2 ,\nname=", Want: "1: 1|a=b\n3: 2|c\n4: NULL|NULL"},
		{Name: "separator", Config: format.Config{Shared: format.Shared{Separator: "||"}}, Input: "id=1||name=a,b", Want: "1: 1|a,b"},
		{Name: "faults", Input: "id=1,oops\nid=x\n,\nid=3", Want: "1: bad: \"oops\" is not a k=v pair*\n2: bad: column id: \"x\" is not a valid INT\n3: bad: *no k=v pair\n4: 3|NULL\nmissing name"},
		{Name: "not UTF-8", Input: "id=1,name=Zo\xeb\nid=2,n\xe4me=a", Want: "1: bad: column name: *set encoding*\n2: bad: the key *set encoding*"},
	})
}

func FuzzKeyValue(f *testing.F) {
	f.Add("i=1,s=a\nat=2024-01-01, raw=AA==,x\r\nn=1e3", uint8(4))
	f.Fuzz(func(t *testing.T, input string, splitBytes uint8) {
		formattest.ShowFile(t, format.Config{Name: Name}, formattest.Declare(t, formattest.ScalarColumns), input, int64(splitBytes)+1)
	})
}
