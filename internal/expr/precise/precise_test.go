package precise

import (
	"fmt"
	"os"
	"strings"
	"testing"
)

// A line of java.txt has an x, and what Java's Math gave on x86-64 for sin, cos, log, log10 and sinh of it.
func TestLastBitIsJavas(t *testing.T) {
	lines, err := os.ReadFile("testdata/java.txt")
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(lines)) {
		var x float64
		var want [5]float64
		if _, err := fmt.Sscan(line, &x, &want[0], &want[1], &want[2], &want[3], &want[4]); err != nil {
			t.Fatal(err)
		}
		if got := [5]float64{Sin(x), Cos(x), Log(x), Log10(x), Sinh(x)}; got != want {
			t.Errorf("at %v: got %v, want %v", x, got, want)
		}
		if Sin(-x) != -Sin(x) || Cos(-x) != Cos(x) {
			t.Errorf("at %v: the sine is not odd, or the cosine not even", x)
		}
	}
}
