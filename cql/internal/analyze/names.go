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
	for e := range a.catalogs.Current.Entries() {
		relations[e.Name.Text] = nil
		if e.Table != nil {
			relations[e.Name.Text] = e.Table.Columns.Names()
		} else if rows := a.expansions[a.views[e.View]]; rows != nil {
			relations[e.Name.Text] = rows.names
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
