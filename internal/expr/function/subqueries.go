package function

import "fmt"

// AtMostOneRow names the function that guards a scalar subquery. Given the number of the subquery's rows, it is TRUE,
// or fails if there are several.
const AtMostOneRow = "at_most_one_row"

var atMostOneRow = &Function{Name: AtMostOneRow, Overloads: []Overload{unary(tLong, tBool, func(rows int64) (int64, error) {
	if rows > 1 {
		return 0, fmt.Errorf("a subquery that stands for one value has %d rows", rows)
	}
	return 1, nil
})}}
