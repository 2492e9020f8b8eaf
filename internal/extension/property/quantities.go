package property

import (
	"errors"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
)

var durationUnits = spelled(map[string]time.Duration{
	"ns nano nanos nanosecond nanoseconds":           time.Nanosecond,
	"us µs μs micro micros microsecond microseconds": time.Microsecond,
	"ms milli millis millisecond milliseconds":       time.Millisecond,
	"s sec secs second seconds":                      time.Second,
	"m min mins minute minutes":                      time.Minute,
	"h hour hours":                                   time.Hour,
	"d day days":                                     24 * time.Hour,
})

var sizeUnits = spelled(map[string]int64{
	"b bytes": 1, "k kb kibibytes": 1 << 10, "m mb mebibytes": 1 << 20, "g gb gibibytes": 1 << 30,
})

// spelled expands a map whose keys list several spellings into one with a key for each spelling.
func spelled[T any](units map[string]T) map[string]T {
	byWord := map[string]T{}
	for words, unit := range units {
		for word := range strings.FieldsSeq(words) {
			byWord[word] = unit
		}
	}
	return byWord
}

// term matches a number and its unit at the start of a text.
var term = regexp.MustCompile(`^\s*(\d+\.?\d*|\.\d+)\s*(\pL*)\s*`)

// ParseDuration reads the one grammar of durations: an optional sign, and numbers that each have a unit, in any case.
// It takes Go's 1h30m and 1.5s, Flink's 10 min, and days. Only zero needs no unit.
func ParseDuration(text string) (total time.Duration, ok bool) {
	rest, negative := strings.CutPrefix(strings.ToLower(strings.TrimSpace(text)), "-")
	if !negative {
		rest = strings.TrimPrefix(rest, "+")
	}
	if rest == "" || rest == "0" {
		return 0, rest == "0"
	}
	for rest != "" {
		match := term.FindStringSubmatch(rest)
		if match == nil {
			return 0, false
		}
		part, ok := durationOf(match[1], durationUnits[match[2]])
		if !ok || part > math.MaxInt64-total {
			return 0, false
		}
		total += part
		rest = rest[len(match[0]):]
	}
	if negative {
		return -total, true
	}
	return total, true
}

// durationOf multiplies a unit, which is 0 if it is unknown, by a decimal number.
func durationOf(number string, unit time.Duration) (time.Duration, bool) {
	wholeText, fractionText, _ := strings.Cut(number, ".")
	whole, err := strconv.ParseInt("0"+wholeText, 10, 64)
	if err != nil || unit == 0 || whole >= math.MaxInt64/int64(unit) {
		return 0, false
	}
	fraction, _ := strconv.ParseFloat("0."+fractionText, 64) // it has only digits
	return time.Duration(whole*int64(unit) + int64(math.Round(fraction*float64(unit)))), true
}

// FlinkMillis reads the duration of one of Flink's options or settings, where a number alone counts milliseconds.
func FlinkMillis(value string) (int64, error) {
	d, ok := ParseDuration(value)
	if _, err := strconv.ParseUint(strings.TrimSpace(value), 10, 64); err == nil {
		d, ok = ParseDuration(value + "ms")
	}
	if !ok || d < 0 {
		return 0, errors.New("must be a duration such as '500 ms', '30 s', '10 min', '1 h' or '7 d'")
	}
	return d.Milliseconds(), nil
}

// FlinkDuration is the Convert of an Option whose value is a duration.
func FlinkDuration(value string) (string, error) {
	millis, err := FlinkMillis(value)
	return strconv.FormatInt(millis, 10) + "ms", err
}

// FlinkSize is the Convert of an Option whose value is a number of bytes, with or without a unit.
func FlinkSize(value string) (string, error) {
	if match := term.FindStringSubmatch(strings.ToLower(value)); match != nil && len(match[0]) == len(value) {
		count, err := strconv.ParseInt(match[1], 10, 64)
		unit := sizeUnits[match[2]]
		if match[2] == "" {
			unit = 1
		}
		if err == nil && unit > 0 && count <= math.MaxInt64/unit {
			return strconv.FormatInt(count*unit, 10), nil
		}
	}
	return "", errors.New("must be a size such as '512 kb' or '128 mb'")
}
