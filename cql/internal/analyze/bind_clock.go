package analyze

import (
	"strings"

	"github.com/beamcql/beamcql/cql/internal/lower"
	"github.com/beamcql/beamcql/internal/expr/tree"
)

// clockConversions has what each function that reads the clock makes of its TIMESTAMP.
var clockConversions = map[string]string{"proctime": "totimestamp", "now": "totimestamp", "current_date": "todate", "current_time": "totime"}

// bareClocks are the names that read the clock without parentheses, where no column has them.
var bareClocks = map[string]string{
	"current_timestamp": "now", "localtimestamp": "now", "current_date": "current_date", "current_time": "current_time", "localtime": "current_time",
}

func readClock(function string) *tree.Expr {
	return lower.Must(clockConversions[function], lower.Must("totimestamp", lower.Must("currenttimemillis")))
}

// bareClock binds a name such as CURRENT_DATE. It returns nil for any other, or if a column has the name.
func (b *binder) bareClock(name string) *tree.Expr {
	if function := bareClocks[strings.ToLower(name)]; function != "" && !b.knows(name) {
		if strings.EqualFold(name, "localtimestamp") {
			return b.rules.Argument(readClock(function), b.rules.Timestamp(3))
		}
		return readClock(function)
	}
	return nil
}
