package chrono

import (
	"math/rand/v2"
	"strings"
	"testing"
	"time"
)

// zoneNames have between them half-hour shifts, a skipped day, skipped midnights, negative saving and offsets with seconds.
var zoneNames = []string{
	"UTC", "America/New_York", "Europe/Dublin", "Asia/Shanghai", "Australia/Lord_Howe", "Pacific/Apia",
	"America/Sao_Paulo", "America/Toronto", "Africa/Monrovia", "Africa/Casablanca", "Asia/Kathmandu", "America/Havana",
}

func zone(t testing.TB, name string) *Zone {
	t.Helper()
	z, err := LoadZone(name)
	if err != nil {
		t.Fatal(err)
	}
	return z
}

func instantOf(t testing.TB, rfc3339 string) int64 {
	t.Helper()
	parsed, err := time.Parse(time.RFC3339, rfc3339)
	if err != nil {
		t.Fatal(err)
	}
	return parsed.UnixMilli()
}

// anyInstant favours the years in which zones change.
func anyInstant(random *rand.Rand) int64 {
	if random.IntN(4) == 0 {
		return MinInstant + random.Int64N(MaxInstant-MinInstant+1)
	}
	return tableStart - 1e12 + random.Int64N(tableEnd-tableStart+2e12)
}

func TestFloorDiv(t *testing.T) {
	for _, c := range [][3]int64{{7, 2, 3}, {-7, 2, -4}, {7, -2, -4}, {-7, -2, 3}, {-6, 2, -3}, {0, -5, 0}} {
		if got := FloorDiv(c[0], c[1]); got != c[2] {
			t.Errorf("FloorDiv(%d, %d) = %d", c[0], c[1], got)
		}
	}
}

func TestEveryDate(t *testing.T) {
	for date := int64(MinDate); date <= MaxDate; date++ {
		want := time.UnixMilli(date * MillisPerDay).UTC()
		year, month, day := Civil(date)
		back, ok := DateOf(year, month, day)
		if y, m, d := want.Date(); y != year || int(m) != month || d != day || !ok || back != date || (weekday(date)+1)%7 != int(want.Weekday()) {
			t.Fatalf("date %d is %d-%d-%d, and back %d %v; want %v", date, year, month, day, back, ok, want)
		}
	}
	for _, c := range [][3]int{{0, 12, 31}, {10000, 1, 1}, {1900, 2, 29}, {2023, 2, 29}, {2024, 4, 31}, {2024, 13, 1}, {2024, 0, 1}, {2024, 1, 0}} {
		if _, ok := DateOf(c[0], c[1], c[2]); ok {
			t.Errorf("DateOf%v exists", c)
		}
	}
}

func TestAddMonths(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 20000 {
		date, months := MinDate+random.Int64N(MaxDate-MinDate), random.IntN(400_000)-200_000
		year, month, day := Civil(date)
		last := time.Date(year, time.Month(month+months+1), 0, 0, 0, 0, 0, time.UTC)
		want := last.UnixMilli()/MillisPerDay - int64(max(0, last.Day()-day))
		if got := AddMonths(date, int64(months)); got != want {
			t.Fatalf("AddMonths(%d, %d) = %d, want %d", date, months, got, want)
		}
	}
}

func TestLoadZone(t *testing.T) {
	for name, minutes := range map[string]int64{
		"UTC": 0, "utc": 0, "GMT": 0, "Z": 0, "GMT+08:00": 480, "UTC-5": -300, "+08:00": 480, "-0330": -210, "GMT+5:30": 330, "Etc/GMT+5": -300,
	} {
		if z := zone(t, name); z.Local(0) != minutes*millisPerMinute || z.Name() != name {
			t.Errorf("%s is %s at %d", name, z.Name(), z.Local(0))
		}
	}
	for _, name := range []string{"", "Local", "localtime", "Mars/Olympus", "GMT+19", "+08:60", "UTC+", "+530", "Asia", " UTC"} {
		if _, err := LoadZone(name); err == nil || !strings.Contains(err.Error(), "Asia/Shanghai") {
			t.Errorf("LoadZone(%q): %v", name, err)
		}
	}
}

func TestZonesAgreeWithPackageTime(t *testing.T) {
	for _, name := range zoneNames {
		z, random := zone(t, name), rand.New(rand.NewPCG(2, 2))
		location, err := time.LoadLocation(name)
		if err != nil {
			t.Fatal(err)
		}
		instants := []int64{MinInstant, MaxInstant, tableStart - 1, tableStart, tableEnd - 1, tableEnd}
		for range 5000 {
			instants = append(instants, anyInstant(random))
		}
		for _, s := range z.spans {
			if s.end < tableEnd {
				instants = append(instants, s.end-1, s.end, s.end+millisPerHour/2)
			}
		}
		for _, instant := range instants {
			_, seconds := time.UnixMilli(instant).In(location).Zone()
			local := z.Local(instant)
			if local != instant+int64(seconds)*millisPerSecond {
				t.Fatalf("%s: Local(%d) = %d, want an offset of %d s", name, instant, local, seconds)
			}
			if back := z.Instant(local); back > instant || z.Local(back) != local {
				t.Fatalf("%s: Instant(Local(%d)) = %d", name, instant, back)
			}
			date := z.Date(instant)
			if midnight := z.Midnight(date); midnight > instant || z.Date(midnight) != date || z.Date(midnight-1) >= date {
				t.Fatalf("%s: the day of %d starts at %d", name, instant, midnight)
			}
			text := string(AppendTimestamp(nil, instant, z))
			if back, ok := ParseTimestamp(text, z); !ok || back != instant {
				t.Fatalf("%s: %d prints as %s, which reads as %d %v", name, instant, text, back, ok)
			}
		}
	}
}

func TestParseTimestamp(t *testing.T) {
	for _, c := range []struct{ zone, text, want string }{
		{"UTC", "2024-02-29 23:59:58", "2024-02-29T23:59:58Z"},
		{"UTC", "2021-1-3 7:5", "2021-01-03T07:05:00Z"},
		{"UTC", "2021-01-03 07:05:00.5", "2021-01-03T07:05:00.500Z"},
		{"UTC", "2021-01-03t07:05:00.123999999999z", "2021-01-03T07:05:00.123Z"},
		{"UTC", "2024-12-30 12:00:00.500 -0130", "2024-12-30T13:30:00.500Z"},
		{"UTC", "2024-12-30T12:00:00+08:00", "2024-12-30T04:00:00Z"},
		{"UTC", "2024-12-30 12:00:00+08", "2024-12-30T04:00:00Z"},
		{"+08:00", "2024-12-30 12:00:00 UTC", "2024-12-30T12:00:00Z"},
		{"Asia/Shanghai", "2024-12-30", "2024-12-29T16:00:00Z"},
		{"America/New_York", "2024-03-10 02:30", "2024-03-10T03:30:00-04:00"},
		{"America/New_York", "2024-11-03 01:30", "2024-11-03T01:30:00-04:00"},
		{"America/Sao_Paulo", "2018-11-04", "2018-11-04T01:00:00-02:00"},
		{"America/Toronto", "1919-03-31", "1919-03-31T00:30:00-04:00"},
		{"Pacific/Apia", "2011-12-30", "2011-12-31T00:00:00+14:00"},
	} {
		if got, ok := ParseTimestamp(c.text, zone(t, c.zone)); !ok || got != instantOf(t, c.want) {
			t.Errorf("%s in %s is %v %v, want %s", c.text, c.zone, time.UnixMilli(got).UTC(), ok, c.want)
		}
	}
	for _, text := range []string{
		"", "24-01-02", "2023-02-29", "2024-01-02 ", "2024-01-02 10", "2024-01-02 24:00", "2024-01-02 10:60", "2024-01-02 10:00:60",
		"2024-01-02 10:00:00.", "2024-01-02 10:00 ", "2024-01-02 10:00 +2500", "2024-01-02 10:00 PST", "2024-01-02 10:00 PM",
		"2024-01-023", "0000-12-31", "0001-01-01 00:00 +0100", "9999-12-31 23:59 -0100", "2024/01/02",
	} {
		if _, ok := ParseTimestamp(text, zone(t, "America/New_York")); ok {
			t.Errorf("%q parses", text)
		}
	}
}

func TestTextForms(t *testing.T) {
	for text, want := range map[string]string{"7:5:0": "07:05:00", "23:59": "23:59:00", "1:2:3.04": "01:02:03.040", "24:00:00": "", "12": "", "1:2:3Z": ""} {
		if ms, ok := ParseTime(text); ok != (want != "") || ok && string(AppendTime(nil, ms)) != want {
			t.Errorf("time %q is %d %v", text, ms, ok)
		}
	}
	for text, want := range map[string]string{"1999-7-4": "1999-07-04", "0001-01-01": "0001-01-01", "2023-02-29": "", "2024-01-02 00:00": ""} {
		if date, ok := ParseDate(text); ok != (want != "") || ok && string(AppendDate(nil, date)) != want {
			t.Errorf("date %q is %d %v", text, date, ok)
		}
	}
	for name, want := range map[string]string{
		"UTC": "1970-01-01 00:00:00.000 +0000", "-01:30": "1969-12-31 22:30:00.000 -0130", "Africa/Monrovia": "1969-12-31 23:15:30.000 -004430",
	} {
		if got := string(AppendTimestamp(nil, 0, zone(t, name))); got != want {
			t.Errorf("in %s, 0 is %s, want %s", name, got, want)
		}
	}
}

func TestNoAllocations(t *testing.T) {
	z, p, buffer := zone(t, "Europe/Dublin"), pattern(t, "EEE dd/MMM/yyyy hh:mm:ss.SSS a z"), make([]byte, 0, 200)
	if n := testing.AllocsPerRun(10, func() {
		instant, _ := ParseTimestamp("2524-06-01 12:00:00", z)
		date, _ := ParseDate("2024-06-01")
		ms, _ := ParseTime("12:00")
		p.Parse("Sat 01/Jun/2024 01:00:00.000 PM IST", z)
		p.Append(AppendTime(AppendDate(AppendTimestamp(buffer, instant, z), date), ms), instant, z)
	}); n != 0 {
		t.Errorf("%v allocations", n)
	}
}
