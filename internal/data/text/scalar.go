// Package text converts values to and from their text forms, for CAST and for the formats.
package text

import (
	"bytes"
	"encoding/binary"
	"math"
	"math/bits"
	"strconv"
)

func cutSign(s string) (rest string, negative bool) {
	if s != "" && (s[0] == '-' || s[0] == '+') {
		return s[1:], s[0] == '-'
	}
	return s, false
}

// ParseInt reads decimal digits after an optional sign.
func ParseInt(s string) (int64, bool) {
	s, negative := cutSign(s)
	// Up to eight digits are gathered at the top of a word by loads that may overlap. Unlike a loop, that has no
	// branch to mispredict where lengths vary.
	var w uint64
	switch n := uint(len(s)); {
	case n > 8:
		return parseLongInt(s, negative)
	case n >= 4:
		w = (fourBytes(s)^zeros>>32)<<((64-8*n)&63) | (fourBytes(s[n-4:])^zeros>>32)<<32
	case n > 0:
		w = uint64(s[0]^'0')<<((64-8*n)&63) | uint64(s[n/2]^'0')<<((64-8*(n-n/2))&63) | uint64(s[n-1]^'0')<<56
	default:
		return 0, false
	}
	if negative {
		return -int64(joinDigits(w)), areDigits(w)
	}
	return int64(joinDigits(w)), areDigits(w)
}

func parseLongInt(s string, negative bool) (int64, bool) {
	const maxDigits = 19 // any number of this length fits a uint64
	for len(s) > maxDigits && s[0] == '0' {
		s = s[1:]
	}
	head := (len(s)-1)%8 + 1
	w := (eightBytes(s) ^ zeros) << (64 - 8*head)
	n, ok := joinDigits(w), areDigits(w) && len(s) <= maxDigits
	for s = s[head:]; ok && s != ""; s = s[8:] {
		w = eightBytes(s) ^ zeros
		n, ok = 1e8*n+joinDigits(w), areDigits(w)
	}
	if negative {
		return -int64(n), ok && n <= -math.MinInt64
	}
	return int64(n), ok && n <= math.MaxInt64
}

const (
	ones  = 0x0101010101010101
	zeros = '0' * ones
)

// fourBytes compiles to one load.
func fourBytes(s string) uint64 {
	_ = s[3]
	return uint64(uint32(s[0]) | uint32(s[1])<<8 | uint32(s[2])<<16 | uint32(s[3])<<24)
}

func eightBytes(s string) uint64 { return fourBytes(s) | fourBytes(s[4:])<<32 }

// areDigits reports whether every byte of w is below ten.
func areDigits(w uint64) bool { return (w|(w+6*ones))&(0xf0*ones) == 0 }

// joinDigits returns the number whose digits are the bytes of w, lowest first: it joins pairs, then fours, then all.
func joinDigits(w uint64) uint64 {
	w = w * (10<<8 + 1) >> 8 & 0x00ff00ff00ff00ff
	w = w * (100<<16 + 1) >> 16 & 0x0000ffff0000ffff
	return w * (10000<<32 + 1) >> 32
}

// AppendInt appends n in decimal, eight digits at a time.
func AppendInt(dst []byte, n int64) []byte {
	u := uint64(n)
	if n < 0 {
		dst, u = append(dst, '-'), -u
	}
	if u >= 1e8 {
		return binary.LittleEndian.AppendUint64(AppendInt(dst, int64(u/1e8)), splitDigits(u%1e8)|zeros)
	}
	w := splitDigits(u)
	leading := bits.TrailingZeros64(w|1<<56) &^ 7 // the bits of the zeros before the last digit
	dst = binary.LittleEndian.AppendUint64(dst, (w|zeros)>>(leading&63))
	return dst[:len(dst)-leading/8]
}

// splitDigits undoes joinDigits. The multiplications divide by 100 and by 10.
func splitDigits(n uint64) uint64 {
	w := n/1e4 | n%1e4<<32
	hundreds := w * 10486 >> 20 & 0x0000007f0000007f
	w = (w-100*hundreds)<<16 | hundreds
	tens := w * 103 >> 10 & 0x000f000f000f000f
	return (w-10*tens)<<8 | tens
}

// exactPowers are exact as float64, and as float32 up to 1e10. They stop where a uint64 may overflow.
var exactPowers = [...]float64{
	1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19,
}

// ParseFloat reads [sign] digits [. digits] [e [sign] digits], with digits on at least one side of the point, as the
// nearest float of 32 or 64 bits. It reports false for other text, and for a value too large to be finite.
func ParseFloat(s string, bits int) (float64, bool) {
	rest, negative := cutSign(s)
	var mantissa uint64
	i, point := 0, -1
	for ; i < len(rest); i++ {
		if digit := rest[i] - '0'; digit <= 9 {
			mantissa = 10*mantissa + uint64(digit)
		} else if rest[i] == '.' && point < 0 {
			point = i
		} else {
			break
		}
	}
	digits, places := i, 0
	if point >= 0 {
		digits, places = i-1, i-1-point
	}
	if digits == 0 || i < len(rest) && !isExponent(rest[i:]) {
		return 0, false
	}
	// One division of two exact numbers is correctly rounded.
	var f float64
	switch plain := i == len(rest) && digits < len(exactPowers); {
	case plain && bits == 64 && mantissa <= 1<<53:
		f = float64(mantissa) / exactPowers[places]
	case plain && bits == 32 && mantissa <= 1<<24 && places <= 10:
		f = float64(float32(mantissa) / float32(exactPowers[places]))
	default:
		var err error
		if f, err = strconv.ParseFloat(rest, bits); err != nil {
			return 0, false
		}
	}
	if negative {
		f = -f
	}
	return f, true
}

func isExponent(s string) bool {
	digits, _ := cutSign(s[1:])
	for i := range len(digits) {
		if digits[i]-'0' > 9 {
			return false
		}
	}
	return (s[0] == 'e' || s[0] == 'E') && digits != ""
}

// ParseBool reads true or false, in any case.
func ParseBool(s string) (value, ok bool) {
	value = spells(s, "true")
	return value, value || spells(s, "false")
}

// spells reports whether s equals a lower-case ASCII word, ignoring case. Unlike strings.EqualFold, it does not match
// ſ with s.
func spells(s, word string) bool {
	if len(s) != len(word) {
		return false
	}
	for i := range len(s) {
		if s[i]|0x20 != word[i] {
			return false
		}
	}
	return true
}

// ParseNonFinite reads NaN, and Infinity or Inf after an optional sign, in any case.
func ParseNonFinite(s string) (float64, bool) {
	word, negative := cutSign(s)
	switch {
	case spells(word, "nan"):
		return math.NaN(), true
	case !spells(word, "infinity") && !spells(word, "inf"):
		return 0, false
	case negative:
		return math.Inf(-1), true
	}
	return math.Inf(1), true
}

// AppendFloat appends the fewest digits that read back as f, a float of 32 or 64 bits, or else NaN, Infinity or
// -Infinity. There is always a point. Magnitudes below 1e-6, and from 1e21 on, have an exponent: 1.0E21, 2.5E-7.
func AppendFloat(dst []byte, f float64, bits int) []byte {
	return appendFloat(dst, f, bits, 1e-6, 1e21)
}

// AppendJavaFloat is AppendFloat with an exponent where Java writes one: below 0.001, and from ten million on.
func AppendJavaFloat(dst []byte, f float64, bits int) []byte {
	return appendFloat(dst, f, bits, 1e-3, 1e7)
}

// appendFloat writes no exponent for 0, or for a magnitude from low up to high.
func appendFloat(dst []byte, f float64, bits int, low, high float64) []byte {
	if bits == 32 {
		low, high = float64(float32(low)), float64(float32(high))
	}
	switch size := math.Abs(f); {
	case size == 0 || low <= size && size < high:
		dst = strconv.AppendFloat(dst, f, 'f', -1, bits)
		if f == math.Trunc(f) {
			dst = append(dst, ".0"...)
		}
		return dst
	case math.IsNaN(f):
		return append(dst, "NaN"...)
	case math.IsInf(f, 1):
		return append(dst, "Infinity"...)
	case math.IsInf(f, -1):
		return append(dst, "-Infinity"...)
	}
	var buffer [32]byte
	mantissa, exponent, _ := bytes.Cut(strconv.AppendFloat(buffer[:0], f, 'E', -1, bits), []byte("E"))
	dst = append(dst, mantissa...)
	if bytes.IndexByte(mantissa, '.') < 0 {
		dst = append(dst, ".0"...)
	}
	n, _ := ParseInt(string(exponent))
	return strconv.AppendInt(append(dst, 'E'), n, 10)
}
