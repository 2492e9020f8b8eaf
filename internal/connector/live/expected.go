package live

// An Expecting source can know of records that are on their way, and belong to none of its partitions yet.
type Expecting interface {
	// Expected names the parts of the input that are yet to appear, and may have rows older than some that Poll is
	// about to give. It is as of the last call of Partitions. A name must go when its partition appears, or is given up.
	Expected() []string
}

// noteExpected makes each part that the source expects hold time at the newest row from before it was expected.
func (r *Reader) noteExpected() {
	source, ok := r.source.(Expecting)
	if !ok || r.spec.ArrivalTimed() {
		return
	}
	var expected map[string]int64
	for _, name := range source.Expected() {
		newest, known := r.expected[name]
		if !known {
			newest = r.newest()
		}
		if expected == nil {
			expected = map[string]int64{}
		}
		expected[name] = newest
	}
	r.expected = expected
}

// earliestExpected returns the expected part that holds time furthest back, and where. Without any, the time is never.
func (r *Reader) earliestExpected() (name string, newest int64) {
	newest = never
	for other, t := range r.expected {
		if t < newest || t == newest && other < name {
			name, newest = other, t
		}
	}
	return name, newest
}

// holdForExpected returns the next watermark, held back as far as the expected parts require.
func (r *Reader) holdForExpected(next int64) int64 {
	r.heldFor = ""
	name, newest := r.earliestExpected()
	limit := minus(newest, r.delay())
	if name == "" || !r.rules.Timed || next <= limit {
		return next
	}
	r.heldFor, r.lead = name, min(r.lead, limit)
	r.idle, r.stopped = false, false
	return limit
}
