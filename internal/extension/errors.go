package extension

import (
	"errors"
	"strings"

	"github.com/beamcql/beamcql/internal/diag/secret"
)

// ErrNoFunction is the error for a factory that returns a nil function and a nil error.
var ErrNoFunction = errors.New("its factory returned neither a function nor an error")

// Conceal returns an extension's error without the values of its secret properties, which drivers are apt to quote.
func (c *Config) Conceal(values Values, err error) error {
	if err == nil {
		return nil
	}
	for _, f := range c.fields {
		if !f.secret {
			continue
		}
		if value, _ := secret.Ref(values[f.key()]).Resolve(); value != "" && strings.Contains(err.Error(), value) {
			err = errors.New(strings.ReplaceAll(err.Error(), value, secret.Mask))
		}
	}
	return err
}
