// Package chrono is calendar arithmetic, time zones and the text forms of dates and times, on plain integers.
//
// An instant is milliseconds since 1970 in UTC, a date is days since 1970, and a time is milliseconds since midnight.
// The calendar is the proleptic Gregorian one, from year 1 to year 9999, without leap seconds.
package chrono

const (
	millisPerSecond = 1000
	millisPerMinute = 60 * millisPerSecond
	millisPerHour   = 60 * millisPerMinute
)

// MillisPerDay is the length of a day in which the clocks do not change.
const MillisPerDay = 24 * millisPerHour

// The bounds of dates and instants, all inclusive.
const (
	MinDate    = -719162 // 0001-01-01
	MaxDate    = 2932896 // 9999-12-31
	MinInstant = MinDate * MillisPerDay
	MaxInstant = (MaxDate+1)*MillisPerDay - 1
)

// Conversions count years from March, so that a leap day ends its year, in eras of 400 years, which repeat exactly.
const (
	daysPerEra    = 146097
	daysUntil1970 = 719468 // from 0000-03-01
)

// FloorDiv returns a / b rounded down. b must not be zero.
func FloorDiv(a, b int64) int64 {
	q := a / b
	if q*b != a && a^b < 0 {
		q--
	}
	return q
}

// split divides wall-clock milliseconds into a date and a time.
func split(local int64) (date, ms int64) {
	date = FloorDiv(local, MillisPerDay)
	return date, local - date*MillisPerDay
}

// Civil returns the year, month (from 1) and day (from 1) of a date.
func Civil(date int64) (year, month, day int) {
	era := FloorDiv(date+daysUntil1970, daysPerEra)
	ofEra := uint32(date + daysUntil1970 - era*daysPerEra)
	years := (ofEra - ofEra/1460 + ofEra/36524 - ofEra/(daysPerEra-1)) / 365
	ofYear := ofEra - (365*years + years/4 - years/100)
	months := (5*ofYear + 2) / 153
	year = int(era)*400 + int(years)
	month = int(months) + 3
	day = int(ofYear-(153*months+2)/5) + 1
	if month > 12 {
		return year + 1, month - 12, day
	}
	return year, month, day
}

// DateOf is the inverse of Civil. It reports false for a day that does not exist or is out of bounds.
func DateOf(year, month, day int) (int64, bool) {
	if year < 1 || year > 9999 || month < 1 || month > 12 || day < 1 || day > 28 && day > daysIn(year, month) {
		return 0, false
	}
	return dateOf(year, month, day), true
}

func dateOf(year, month, day int) int64 {
	if month <= 2 {
		year, month = year-1, month+12
	}
	era := FloorDiv(int64(year), 400)
	years := uint32(int64(year) - 400*era)
	ofEra := 365*years + years/4 - years/100 + (153*uint32(month-3)+2)/5 + uint32(day-1)
	return era*daysPerEra + int64(ofEra) - daysUntil1970
}

func daysIn(year, month int) int {
	switch {
	case month == 4 || month == 6 || month == 9 || month == 11:
		return 30
	case month != 2:
		return 31
	case year%4 == 0 && (year%100 != 0 || year%400 == 0):
		return 29
	}
	return 28
}

// weekday counts from Monday, which is 0.
func weekday(date int64) int { return int(date + 3 - 7*FloorDiv(date+3, 7)) }

// AddMonths moves a date by whole months, to the month's last day if it is too short. |months| must be under 200,000.
// The result may be out of bounds.
func AddMonths(date, months int64) int64 {
	year, month, day := Civil(date)
	months += int64(12*year + month - 1)
	years := FloorDiv(months, 12)
	year, month = int(years), int(months-12*years)+1
	return dateOf(year, month, min(day, daysIn(year, month)))
}
