// Package memory tells when this process is about to run out of memory, so that a job can fail with a reason before it is killed.
package memory

import (
	"fmt"
	"math"
	"runtime/debug"
	"runtime/metrics"
	"sync"

	"github.com/KimMachineGun/automemlimit/memlimit"
)

// Limit returns how many bytes this process can get: the limit of its control group, or the machine's memory if that is less.
var Limit = sync.OnceValue(func() uint64 {
	least := uint64(math.MaxUint64)
	for _, provider := range []memlimit.Provider{memlimit.FromCgroup, memlimit.FromSystem} {
		if limit, err := provider(); err == nil { // an error means that it knows of no limit
			least = min(least, limit)
		}
	}
	return least
})

// Check returns an error if the heap, without its garbage, has two thirds of a limit in bytes.
// It collects the garbage once four fifths are taken, which leaves room for what is allocated until the next call.
func Check(limit uint64) error {
	const leastToBlame = 256 << 20 // below this, a shortage is not the job's doing
	taken := read("/memory/classes/total:bytes") - read("/memory/classes/heap/released:bytes")
	if taken < leastToBlame || taken < limit/5*4 {
		return nil
	}
	debug.FreeOSMemory()
	if live := read("/gc/heap/live:bytes"); live > limit/3*2 {
		return fmt.Errorf("the job is too large for this machine: it holds %.1f GB of the %.1f GB of memory that it can get\n"+
			"  hint: open windows, groups and the rows of joins are kept in memory; filter earlier, shorten the windows, "+
			"or run the job on a cluster with --runner flink", float64(live)/1e9, float64(limit)/1e9)
	}
	return nil
}

func read(metric string) uint64 {
	sample := []metrics.Sample{{Name: metric}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}
