package rdb

import (
	"testing"

	"github.com/beamcql/beamcql/internal/diag/secret"
)

func TestPlaceholders(t *testing.T) {
	const unknown = -1
	urls := []secret.Ref{"jdbc:postgresql://h/d", "u@tcp(h)/d", "a.db", "${env:URL}"}
	for query, want := range map[string][4]int{
		``:                             {0, 0, 0, 0},
		`a = ? and b in (?, ?)`:        {3, 3, 3, 3},
		`'?''?' "?" /* ? */ ? -- ?`:    {1, 1, 1, 1},
		"-- ?\n?":                      {1, 1, 1, 1},
		`? 'never closed ?`:            {1, 1, 1, 1},
		`'\' ?`:                        {1, 0, 1, unknown},
		`E'\' ?' || type'\' ?`:         {1, 0, 1, unknown},
		"`?`":                          {1, 0, 0, unknown},
		`a[?]`:                         {1, 1, 0, unknown},
		`a # ?`:                        {1, 0, 1, unknown},
		`1--?`:                         {0, 1, 0, unknown},
		`/* /* */ ? */`:                {0, 1, 1, unknown},
		`$$?$$ $a$ $$ ? $a$ b$c$ ? $1`: {1, 3, 3, unknown},
		`doc ?? ?`:                     {1, 3, 3, unknown},
		`?1 + ?1`:                      {2, 2, unknown, unknown},
	} {
		for i, url := range urls {
			got, known := (&DataSource{Settings: Settings{URL: url}}).Placeholders(query)
			if !known {
				got = unknown
			}
			if got != want[i] {
				t.Errorf("%s has %d placeholders for %s, want %d", query, got, url, want[i])
			}
		}
	}
}
