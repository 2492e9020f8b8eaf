// Package identifier quotes names, where need be, so that they can stand in a script.
package identifier

import (
	"regexp"
	"slices"
	"strings"
)

// Reserved lists, separated by spaces, the words that can be names only in back quotes.
const Reserved = "AND AS CASE DISTINCT ELSE FALSE FROM HAVING JOIN NOT NULL OR SELECT THEN TRUE WHEN WHERE"

var plain = regexp.MustCompile(`^[A-Za-z_]\w*$`)

// Quote puts a name in back quotes, unless it can stand without them.
func Quote(name string) string {
	if plain.MatchString(name) && !slices.Contains(strings.Fields(Reserved), strings.ToUpper(name)) {
		return name
	}
	return "`" + strings.ReplaceAll(name, "`", "``") + "`"
}
