package window

import (
	"encoding/binary"
	"hash/maphash"
	"math/bits"
	"math/rand/v2"
)

// index is the hash table of a table: open addressing with linear probing, at most half full.
// Most keys are short and stand in their entry, so finding one touches a single cache line.
type index struct {
	entries []entry // a power of two of them, or none
	used    int
}

type entry struct {
	digest
	number int32 // one more than the key's; 0 in a vacant entry
}

// digest is a key of up to shortKey bytes, or the hash of a longer one.
type digest struct {
	head, rest uint64 // the top byte of rest is the length, or longKey
}

const shortKey, longKey = 15, 0xff << 56

// The seeds are random, so that no input can be made of keys that collide. No result depends on them.
var (
	longSeed   = maphash.MakeSeed()
	shortSeeds = [2]uint64{rand.Uint64(), rand.Uint64()}
)

func digestOf(key []byte) digest {
	switch n := uint64(len(key)); {
	case n > shortKey:
		return digest{maphash.Bytes(longSeed, key), longKey}
	case n >= 8:
		return digest{binary.LittleEndian.Uint64(key), n<<56 | binary.LittleEndian.Uint64(key[n-8:])>>8}
	case n >= 4:
		return digest{uint64(binary.LittleEndian.Uint32(key)) | uint64(binary.LittleEndian.Uint32(key[n-4:]))<<32, n << 56}
	case n > 0:
		return digest{uint64(key[0]) | uint64(key[n/2])<<8 | uint64(key[n-1])<<16, n << 56}
	}
	return digest{}
}

// mix returns the hash of a digest, whose low bits are the best.
func mix(d digest) uint64 {
	high, low := bits.Mul64(d.head^shortSeeds[0], d.rest^shortSeeds[1])
	return bits.RotateLeft64((high^low)*0x9E3779B97F4A7C15, 32)
}

// home returns where the search for a digest starts.
func (x *index) home(d digest) int { return int(mix(d)) & (len(x.entries) - 1) }

// locate returns the position of a key's entry, or of the vacant one where it belongs. keys are the table's.
func (x *index) locate(d digest, key []byte, keys []string) int {
	for at := x.home(d); ; at = (at + 1) & (len(x.entries) - 1) {
		if e := &x.entries[at]; e.number == 0 || e.digest == d && (d.rest != longKey || keys[e.number-1] == string(key)) {
			return at
		}
	}
}

func (x *index) grow() {
	old := x.entries
	x.entries = make([]entry, max(8, 2*len(old)))
	for _, e := range old {
		if e.number == 0 {
			continue
		}
		at := x.home(e.digest)
		for x.entries[at].number != 0 {
			at = (at + 1) & (len(x.entries) - 1)
		}
		x.entries[at] = e
	}
}

// vacate removes an entry, and moves back those that a search would otherwise no longer reach.
func (x *index) vacate(gap int) {
	mask := len(x.entries) - 1
	for at := (gap + 1) & mask; x.entries[at].number != 0; at = (at + 1) & mask {
		if (at-x.home(x.entries[at].digest))&mask >= (at-gap)&mask {
			x.entries[gap], gap = x.entries[at], at
		}
	}
	x.entries[gap] = entry{}
	x.used--
}

// clear keeps the memory, unless most of it was idle: clearing must cost no more than filling did.
func (x *index) clear() {
	if len(x.entries) > 16*x.used+64 {
		x.entries = nil
	}
	clear(x.entries)
	x.used = 0
}
