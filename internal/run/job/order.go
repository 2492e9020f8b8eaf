package job

// Order is what a live sink knows about the order of a lane's rows.
type Order int

const (
	// Scattered rows come from the shards of an operator that waits for the watermark, each at its own pace.
	Scattered Order = iota
	// Sorted rows come from such an operator's only shard, so each bundle follows the last.
	Sorted
	// Held rows come from an operator that keeps the watermark behind its last row, in case the input ends there. A
	// sink must not wait for the watermark to sort them, since that only moves when a later row comes.
	Held
	// Arriving rows have not waited for anything, and may be late.
	Arriving
)

// WritesAsItGoes reports whether sinks write rows as they come. Otherwise they publish them when the job has succeeded.
func (c *Config) WritesAsItGoes() bool { return c.Live && !c.Replays }
