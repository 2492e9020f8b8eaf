package changelog

import (
	"github.com/beamcql/beamcql/internal/data/block"
	"github.com/beamcql/beamcql/internal/operator/kernel"
	"github.com/beamcql/beamcql/internal/plan"
)

// Thins reports whether Thin can run before the operator's shuffle. That needs an operator which keeps few of its rows,
// and never emits one that is beaten by the end of its mini-batch or of the input.
func Thins(o kernel.Spec) bool {
	u := o.Updating
	if !u.Bounded || u.Retracts[0] {
		return false
	}
	switch body := o.Body.Body.(type) {
	case *plan.TopN:
		return body.Limit >= 0 && (u.Final || u.Period > 0 || !plan.Updates(body, u.Changelog))
	case *plan.Deduplicate:
		return u.Final || u.Period > 0 || body.KeepFirst
	default:
		return false
	}
}

// Thin returns those of some rows that the operator may keep, whatever other rows it gets. It runs the operator's own kernel.
func Thin(o kernel.Spec, blocks []*block.Block) *block.Block {
	own := o.Updating
	o.Updating.Final = true
	var k *Kernel
	if top, isTop := o.Body.Body.(*plan.TopN); isTop {
		k = NewTopN(o, top)
	} else {
		k = NewDeduplicate(o, o.Body.Body.(*plan.Deduplicate)) //nolint:forcetypeassert // as Thins has found
	}
	if !own.Final && own.Period > 0 {
		k.batchesApart = &own
	}
	for i := range blocks {
		k.Process(blocks[i:i+1], kernel.Discard{})
	}
	return k.kernel.held()[0]
}
