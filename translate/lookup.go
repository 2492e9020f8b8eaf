package translate

import (
	"errors"

	"github.com/beamcql/beamcql/internal/plan"
	"github.com/beamcql/beamcql/transforms"
)

func (s step) lookup(*plan.Lookup) (transforms.Flow, error) {
	return transforms.Flow{}, errors.New("a lookup has no translation")
}
