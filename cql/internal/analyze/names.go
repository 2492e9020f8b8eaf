package analyze

import (
	"slices"

	"github.com/beamcql/beamcql/internal/expr/agg"
	"github.com/beamcql/beamcql/internal/expr/function"
)

// Names are the words that a statement can use besides keywords.
type Names struct {
	// Relations has the columns of each stream, and of each table and view in the current database.
	Relations                  map[string][]string
	Functions, Types, Settings []string
}

func (a *analyzer) names() Names {
	relations := map[string][]string{}
	for _, e := range a.catalogs.current.entries {
		relations[e.name.Text] = nil
		if e.table != nil {
			relations[e.name.Text] = e.table.columns.Names()
		} else if rows := a.expansions[e.view]; rows != nil {
			relations[e.name.Text] = rows.names
		}
	}
	for _, s := range a.streamOrder {
		relations[s.name.Text] = s.columns.Names()
	}
	return Names{relations, slices.Concat(function.Names(), agg.Names(), a.userNames()), plainTypeNames, settingNames()}
}

func settingNames() (names []string) {
	for _, spec := range SettingSpecs {
		names = append(names, spec.Name)
	}
	return names
}
