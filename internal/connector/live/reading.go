package live

import "time"

// Reading is the status of one reader of a live input.
type Reading struct {
	Stream           string
	Operator, Reader int
	// Component is the same for the inputs whose rows meet.
	Component int

	// Watermark is block.NoTime if there is none yet, or if nothing waits for it. Lead is the watermark that the newest
	// records alone would give, ignoring any backlog or idleness.
	Watermark, Lead int64
	// Idle means that all its partitions are silent. With Holds, it keeps the other inputs waiting for a while all the same.
	Idle, Holds bool
	Lag         int64 // records that are known to wait in the source
	// HeldBy describes the partition that keeps the watermark where it is, and Silence is how long that has had no record.
	HeldBy  string
	Silence time.Duration
	// IdleAfter is the silence after which that partition stops holding the watermark back, or 0 for never.
	IdleAfter time.Duration

	// Suspended means that the job may now be cancelled, as far as this reader goes.
	Suspended bool
}
