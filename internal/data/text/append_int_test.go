package text

import (
	"math"
	"math/rand/v2"
	"strconv"
	"testing"
)

func TestAppendInt(t *testing.T) {
	numbers, random := []int64{math.MinInt64, math.MaxInt64}, rand.New(rand.NewPCG(1, 1))
	for power := int64(1); power < 1e18; power *= 10 {
		numbers = append(numbers, power-1, power, 10*power, -power)
	}
	for n := range int64(10_000) {
		numbers = append(numbers, n*10_001, int64(random.Uint64())>>random.IntN(64))
	}
	for _, n := range numbers {
		if got, want := string(AppendInt([]byte("x"), n)), "x"+strconv.FormatInt(n, 10); got != want {
			t.Fatalf("got %s, want %s", got, want)
		}
	}
}
