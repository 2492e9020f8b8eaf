package property

import (
	"testing"
	"time"
)

func TestOneGrammarForDurations(t *testing.T) {
	for text, want := range map[string]time.Duration{
		"0": 0, "500ms": 500 * time.Millisecond, "1d": 24 * time.Hour, "10 min": 10 * time.Minute, "1h30m": 90 * time.Minute,
		" 1 Day 2 HOURS ": 26 * time.Hour, "1.5s": 1500 * time.Millisecond, ".5h": 30 * time.Minute, "-5s": -5 * time.Second,
		"3µs": 3 * time.Microsecond,
	} {
		if got, ok := ParseDuration(text); !ok || got != want {
			t.Errorf("%q: got %v, %v; want %v", text, got, ok, want)
		}
	}
	for _, text := range []string{"", "-", "5", "s", "1h30", "1 week", "1..5s", "1e3s", "1h-5m", "300000d", "100000d 100000d"} {
		if got, ok := ParseDuration(text); ok {
			t.Errorf("%q is taken as %v", text, got)
		}
	}
	if got, err := FlinkMillis("250"); err != nil || got != 250 {
		t.Errorf("Flink's 250 is %d ms, %v", got, err)
	}
}

func FuzzDurationsAgreeWithGo(f *testing.F) {
	for _, seed := range []string{"1h30m", "-1.25s", "+7us", "0"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		got, ok := ParseDuration(text)
		want, err := time.ParseDuration(text)
		const rounding = 100 * time.Nanosecond
		if err == nil && want.Abs() < 1e6*time.Hour && (!ok || (got-want).Abs() > rounding) {
			t.Errorf("%q: got %v, %v; want %v", text, got, ok, want)
		}
	})
}
