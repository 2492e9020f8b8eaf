package extension

import (
	"fmt"
	"math/big"
	"net/netip"
	"strings"
	"testing"
	"time"
)

func refusalOf[State any]() error {
	_, err := StateCodecOf[State]()
	return err
}

type (
	tree struct {
		Seen     time.Time
		Total    big.Int
		Counts   map[netip.Addr]*big.Int
		Children []*tree
		counted
	}
	counted   struct{ N int }
	writeOnly struct{ N int }
)

func (writeOnly) MarshalBinary() ([]byte, error) { return nil, nil }

func TestStatesThatWouldLoseSomething(t *testing.T) {
	if err := refusalOf[tree](); err != nil {
		t.Error(err)
	}
	for want, err := range map[string]error{
		".Inner.n is not exported":        refusalOf[struct{ Inner []struct{ n int } }](),
		"which has the type interface {}": refusalOf[map[string]any](),
		"cannot hold the float64 keys":    refusalOf[map[float64]int](),
		"only one of MarshalJSON":         refusalOf[map[string]big.Int](),
		"has only one of MarshalBinary":   refusalOf[writeOnly](),
		"is an embedded pointer":          refusalOf[struct{ *counted }](),
		".N keeps it out of JSON": refusalOf[struct {
			N int `json:"-"`
		}](),
		".N has the same JSON key": refusalOf[struct {
			counted
			N int
		}](),
		"embeds time.Time": refusalOf[struct {
			time.Time
			N int
		}](),
	} {
		if !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
