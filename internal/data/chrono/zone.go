package chrono

import (
	"cmp"
	"fmt"
	"math"
	"sort"
	"strings"
	"sync"
	"time"
	_ "time/tzdata" // worker images often have no zone database
)

// A zone's offsets from 1900 to 2100 are tabulated when it is loaded, so that a look-up neither searches nor writes.
const (
	tableStart = -25567 * MillisPerDay
	tableEnd   = 47482 * MillisPerDay
	bucketBits = 32 // about 50 days
)

// Zone is a time zone. It is immutable.
type Zone struct {
	name     string
	fixed    int64          // the offset in ms, if location is nil
	location *time.Location // answers for instants outside the table
	spans    []span
	buckets  []uint16 // the span in which each bucket of the table starts
}

// span is a period of one offset, which starts where the previous span ends.
type span struct{ end, offset int64 }

// UTC is also the zone in which to compute with wall-clock times, since its clocks never change.
var UTC = &Zone{name: "UTC"}

// namedZones holds the *Zone of each IANA name that has been loaded.
var namedZones sync.Map

// LoadZone returns the zone with an IANA name or a fixed offset. In UTC-5 and the like, minus is west of Greenwich.
func LoadZone(name string) (*Zone, error) {
	s := scanner{rest: name}
	if offset := s.offset(); s.done() {
		return &Zone{name: name, fixed: offset}, nil
	}
	if z, ok := namedZones.Load(name); ok {
		return z.(*Zone), nil
	}
	location, err := time.LoadLocation(name)
	// Local, and the lower-case files of a zone directory such as localtime, would differ from machine to machine.
	if err != nil || name == "" || name == "Local" || name[0] < 'A' || name[0] > 'Z' {
		return nil, fmt.Errorf("unknown time zone %q: use an IANA name such as Asia/Shanghai (case matters), "+
			"UTC, or an offset such as GMT+08:00, UTC-5 or +08:00", name)
	}
	z := &Zone{name: strings.Clone(name), location: location}
	z.tabulate()
	namedZones.Store(z.name, z)
	return z, nil
}

// javaZones has the abbreviations that Java takes for the names of zones.
var javaZones = map[string]string{
	"ACT": "Australia/Darwin", "AET": "Australia/Sydney", "AGT": "America/Argentina/Buenos_Aires", "ART": "Africa/Cairo",
	"AST": "America/Anchorage", "BET": "America/Sao_Paulo", "BST": "Asia/Dhaka", "CAT": "Africa/Harare",
	"CNT": "America/St_Johns", "CST": "America/Chicago", "CTT": "Asia/Shanghai", "EAT": "Africa/Addis_Ababa",
	"ECT": "Europe/Paris", "IET": "America/Indiana/Indianapolis", "IST": "Asia/Kolkata", "JST": "Asia/Tokyo",
	"MIT": "Pacific/Apia", "NET": "Asia/Yerevan", "NST": "Pacific/Auckland", "PLT": "Asia/Karachi",
	"PNT": "America/Phoenix", "PRT": "America/Puerto_Rico", "PST": "America/Los_Angeles", "SST": "Pacific/Guadalcanal",
	"VST": "Asia/Ho_Chi_Minh",
}

// LoadJavaZone is LoadZone that also takes Java's abbreviations, such as PST.
func LoadJavaZone(name string) (*Zone, error) { return LoadZone(cmp.Or(javaZones[name], name)) }

func (z *Zone) tabulate() {
	for at := int64(tableStart); at < tableEnd; {
		t := time.UnixMilli(at).In(z.location)
		_, seconds := t.Zone()
		switch _, end := t.ZoneBounds(); {
		case end.IsZero():
			at = math.MaxInt64
		case end.After(t):
			at = end.UnixMilli()
		default: // where rules extend the database, ZoneBounds ends a leap year a day early
			at += MillisPerDay
		}
		z.spans = append(z.spans, span{end: at, offset: int64(seconds) * millisPerSecond})
	}
	i := uint16(0)
	for at := int64(tableStart); at < tableEnd; at += 1 << bucketBits {
		for z.spans[i].end <= at {
			i++
		}
		z.buckets = append(z.buckets, i)
	}
}

// Fixed reports whether z was loaded as an offset, or as UTC or GMT.
func (z *Zone) Fixed() bool { return z.location == nil }

// Name returns the name by which z was loaded.
func (z *Zone) Name() string { return z.name }

func (z *Zone) offset(instant int64) int64 {
	if z.location == nil {
		return z.fixed
	}
	return z.lookUp(instant)
}

func (z *Zone) lookUp(instant int64) int64 {
	if instant < tableStart || instant >= tableEnd {
		_, seconds := time.UnixMilli(instant).In(z.location).Zone()
		return int64(seconds) * millisPerSecond
	}
	i := z.buckets[(instant-tableStart)>>bucketBits]
	for z.spans[i].end <= instant {
		i++
	}
	return z.spans[i].offset
}

// abbreviation returns the short name in use at an instant, such as CEST.
func (z *Zone) abbreviation(instant int64) string {
	if z.location == nil {
		return z.name
	}
	name, _ := time.UnixMilli(instant).In(z.location).Zone()
	return name
}

// Local returns what the clocks show at an instant, as milliseconds since they showed 1970-01-01 00:00.
func (z *Zone) Local(instant int64) int64 { return instant + z.offset(instant) }

// Instant is the inverse of Local. A time that the clocks skipped moves forward by the length of the gap, and a time
// that they showed twice is the earlier one.
func (z *Zone) Instant(local int64) int64 {
	if z.location == nil {
		return local - z.fixed
	}
	before := z.lookUp(local - MillisPerDay)
	if after := z.lookUp(local - before); after != before && z.lookUp(local-after) == after {
		return local - after
	}
	return local - before
}

// Latest returns the last instant at which the clocks show a time. If they skipped that time, it returns the instant
// just before the jump.
func (z *Zone) Latest(local int64) int64 {
	before, after := z.offset(local-MillisPerDay), z.offset(local+MillisPerDay)
	for _, offset := range [...]int64{after, before} {
		if z.offset(local-offset) == offset {
			return local - offset
		}
	}
	early := local - after
	return early - 1 + int64(sort.Search(int(after-before), func(i int) bool { return z.offset(early+int64(i)) != before }))
}

// Date returns the local date of an instant.
func (z *Zone) Date(instant int64) int64 { return FloorDiv(z.Local(instant), MillisPerDay) }

// Midnight returns the first instant of a local day, or of the next if the zone skipped that day.
func (z *Zone) Midnight(date int64) int64 {
	local := date * MillisPerDay
	instant := z.Instant(local)
	gap := z.Local(instant) - local
	// If midnight was skipped, the day starts at the jump, which is up to a gap before instant.
	return instant - int64(sort.Search(int(gap), func(back int) bool { return z.Local(instant-int64(back)-1) < local }))
}

// wall returns the wall-clock time and offset with which to write an instant. It uses z, or UTC if z would move the
// year out of bounds.
func (z *Zone) wall(instant int64) (local, offset int64) {
	local = z.Local(instant)
	if !inBounds(local) && inBounds(instant) {
		return instant, 0
	}
	return local, local - instant
}

func inBounds(instant int64) bool { return MinInstant <= instant && instant <= MaxInstant }
