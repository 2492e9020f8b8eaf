// Package enum writes numbered constants by name, so that stored text does not depend on their order.
package enum

import (
	"fmt"
	"slices"
	"strings"
)

// Names has the name of each constant, from 0.
type Names[E ~uint8] []string

// Marshal returns the name of a constant.
func (n Names[E]) Marshal(value E) ([]byte, error) {
	if int(value) >= len(n) {
		return nil, fmt.Errorf("%T %d has no name", value, value)
	}
	return []byte(n[value]), nil
}

// Unmarshal finds a constant by its name. The error calls the constant's type what.
func (n Names[E]) Unmarshal(to *E, what string, name []byte) error {
	i := slices.Index(n, string(name))
	if i < 0 {
		return fmt.Errorf("the %s %.60q is not one of %s", what, name, strings.Join(n, ", "))
	}
	*to = E(i)
	return nil
}
