package chrono

import (
	"math/rand/v2"
	"strings"
	"testing"
	"time"
)

func pattern(t testing.TB, java string) *Pattern {
	t.Helper()
	p, err := CompilePattern(java)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func TestPatternErrors(t *testing.T) {
	for java, want := range map[string]string{
		"YYYY-MM-dd":          "letter Y is not supported: it is the week-based year",
		"yyyy-MM-ddTHH:mm:ss": "write 'T'",
		"yyyy ww":             "letter w is not supported",
		"ddd":                 "use dd",
		"HH 'o":               "not closed",
		"%Y-%m-%d":            "strftime",
		"":                    "empty",
	} {
		if _, err := CompilePattern(java); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: %v, want %q", java, err, want)
		}
	}
}

func TestPatternAppend(t *testing.T) {
	instant := instantOf(t, "2024-02-05T00:07:09.040Z")
	for _, c := range []struct{ zone, java, want string }{
		{"UTC", "y yy uuuu M MM MMM MMMM d dd D DDD E EEEE", "2024 24 2024 2 02 Feb February 5 05 36 036 Mon Monday"},
		{"UTC", "H HH h k K a m s S SS SSS SSSSSS", "0 00 12 24 0 AM 7 9 0 04 040 040000"},
		{"UTC", "X XXX x xx xxx Z ZZZZ ZZZZZ z", "Z Z +00 +0000 +00:00 +0000 GMT Z UTC"},
		{"Asia/Kolkata", "X XX XXX Z ZZZZ z", "+0530 +0530 +05:30 +0530 GMT+05:30 IST"},
		{"UTC-5", "h 'o''clock' a X '' [yyyy年]", "7 o'clock PM -05 ' [2024年]"},
	} {
		if got := string(pattern(t, c.java).Append(nil, instant, zone(t, c.zone))); got != c.want {
			t.Errorf("%s gives %s, want %s", c.java, got, c.want)
		}
	}
}

func TestPatternParse(t *testing.T) {
	for _, c := range []struct{ java, text, want string }{
		{"dd/MMM/yyyy:HH:mm:ss Z", "17/may/2015:10:05:03 +0200", "2015-05-17T08:05:03Z"},
		{"yyyy-MM-dd'T'HH:mm:ssXXX", "2013-01-01T06:00:00Z", "2013-01-01T06:00:00Z"},
		{"dd/MM/yyyy", "1/7/1999", "1999-07-01T00:00:00-04:00"},
		{"dd/MM/yyyy", "30/02/2024", ""},
		{"dd/MM/yyyy", "1/7/99", ""},
		{"dd/MM/yyyy", "1/7/1999 ", ""},
		{"M/d/yy", "7/1/69", "1969-07-01T00:00:00-04:00"},
		{"M/d/yy", "1/1/68", "2068-01-01T00:00:00-05:00"},
		{"yyyyMMddHHmmssSSS", "20240105010203004", "2024-01-05T01:02:03.004-05:00"},
		{"yyyyMMdd", "2024111", ""},
		{"HH:mm:ss.SSS", "1:2:3.5", "1970-01-01T01:02:03.500-05:00"},
		{"h:mm a", "12:30 am", "1970-01-01T00:30:00-05:00"},
		{"h:mm a", "13:30 PM", ""},
		{"HH:mm a", "01:30 PM", ""},
		{"hh:mm", "12:30", "1970-01-01T12:30:00-05:00"},
		{"yyyy-DDD", "2024-366", "2024-12-31T00:00:00-05:00"},
		{"yyyy-DDD", "2023-366", ""},
		{"EEE, d MMMM yyyy", "Monday, 5 Feb 2024", "2024-02-05T00:00:00-05:00"},
		{"EEE, d MMMM yyyy", "Tue, 5 February 2024", ""},
		{"yyyy-MM-dd HH:mm z", "2024-11-03 01:30 EDT", "2024-11-03T01:30:00-04:00"},
		{"yyyy-MM-dd HH:mm z", "2024-11-03 01:30 EST", "2024-11-03T01:30:00-05:00"},
		{"yyyy-MM-dd HH:mm z", "2024-11-03 01:30 GMT+08:00", "2024-11-03T01:30:00+08:00"},
		{"yyyy-MM-dd HH:mm z", "2024-11-03 01:30 CST", ""},
	} {
		got, ok := pattern(t, c.java).Parse(c.text, zone(t, "America/New_York"))
		if ok != (c.want != "") || ok && got != instantOf(t, c.want) {
			t.Errorf("%s reads %q as %v %v, want %q", c.java, c.text, time.UnixMilli(got).UTC(), ok, c.want)
		}
	}
	if date, ok := pattern(t, "yyyy-MM-dd HH:mmX").ParseDate("1970-01-02 23:00-11"); !ok || date != 1 {
		t.Errorf("the date as written is %d %v", date, ok)
	}
}

func TestPatternsAgreeWithPackageTime(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 3))
	for java, layout := range map[string]string{
		"EEE MMM d yyyy hh:mm:ss.SSS a XXX": "Mon Jan 2 2006 03:04:05.000 PM Z07:00",
		"yyyyDDDHHmmssSSSZ":                 "",
		"EEEE MMMM dd yyyy H:m:s.SSSSSS xx": "",
	} {
		p := pattern(t, java)
		for range 10000 {
			z, instant := zone(t, zoneNames[random.IntN(len(zoneNames))]), anyInstant(random)
			text := string(p.Append(nil, instant, z))
			if back, ok := p.Parse(text, z); !ok || back != instant {
				t.Fatalf("%s: %d prints as %s, which reads as %d %v", java, instant, text, back, ok)
			}
			offset := int(z.offset(instant) / millisPerSecond)
			want := time.UnixMilli(instant).In(time.FixedZone("", offset)).Format(layout)
			if layout != "" && offset%60 == 0 && text != want {
				t.Fatalf("%s: %d prints as %s, want %s", java, instant, text, want)
			}
		}
	}
}

func FuzzPattern(f *testing.F) {
	f.Add("dd/MMM/yyyy:HH:mm:ss Z", "17/May/2015:10:05:03 +0000", int64(0))
	f.Add("yyDDD 'at' h a z SSSSSSSSS", "24366 at 1 PM EST 5", int64(MaxInstant-MinInstant))
	z := zone(f, "America/New_York")
	f.Fuzz(func(t *testing.T, java, text string, n int64) {
		if instant, ok := ParseTimestamp(text, z); ok {
			if back, ok := ParseTimestamp(string(AppendTimestamp(nil, instant, z)), z); !ok || back != instant {
				t.Errorf("%q does not survive printing", text)
			}
		}
		p, err := CompilePattern(java)
		if err != nil {
			return
		}
		printed := p.Append(nil, MinInstant+int64(uint64(n)%(MaxInstant-MinInstant+1)), z)
		for _, text := range []string{text, string(printed)} {
			if instant, ok := p.Parse(text, z); ok && !inBounds(instant) {
				t.Errorf("%q is instant %d", text, instant)
			}
			if date, ok := p.ParseDate(text); ok && (date < MinDate || date > MaxDate) {
				t.Errorf("%q is date %d", text, date)
			}
		}
	})
}
