package types

// Timestamps lists the kinds of timestamp.
var Timestamps = []Kind{Timestamp, TimestampMicros, TimestampNanos, DateTime, DateTimeMicros, DateTimeNanos}

// MaxFractionDigits is the finest precision of a timestamp: nanoseconds.
const MaxFractionDigits = 9

// IsTimestamp reports whether k is one of Timestamps.
func (k Kind) IsTimestamp() bool { return Timestamp <= k && k <= DateTimeNanos }

// IsZoneless reports whether k is a date and time on a wall clock, which is no instant until it is given a zone.
func (k Kind) IsZoneless() bool { return DateTime <= k && k <= DateTimeNanos }

// Digits returns how many digits after the point a kind of timestamp can store: 3, 6 or 9.
func (k Kind) Digits() int { return 3 + 3*(int(k-Timestamp)%3) }

// PerMilli returns how many of a timestamp's units make a millisecond.
func (k Kind) PerMilli() int64 { return [...]int64{1, 1e3, 1e6}[(k-Timestamp)%3] }

// TimestampOf returns SQL's TIMESTAMP(digits) if zoneless is set, and else TIMESTAMP_LTZ(digits).
func TimestampOf(digits int, zoneless bool) Type {
	kind := Timestamp + Kind(max(digits-1, 0)/3)
	if zoneless {
		kind += DateTime - Timestamp
	}
	return Type{Kind: kind, ZeroDigits: uint8(kind.Digits() - digits)}
}

// Digits returns the declared precision of a timestamp.
func (t Type) Digits() int { return t.Kind.Digits() - int(t.ZeroDigits) }

// Step returns the distance between neighbouring values of a timestamp, in the units of its kind.
func (t Type) Step() int64 { return [...]int64{1, 10, 100, 1000}[t.ZeroDigits] }
