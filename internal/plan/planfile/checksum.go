package planfile

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
)

// checksum returns the digest of the values in a JSON object, apart from its own checksum. It does not depend on spacing,
// the order of keys or the spelling of strings and numbers, nor on any struct. It is part of the format.
//
// It also refuses the keys that package json would take in silence: repeated ones, and those in another case.
func checksum(text []byte) (string, error) {
	sum, err := digest(json.NewDecoder(bytes.NewReader(text)), checksumKey)
	return hex.EncodeToString(sum[:8]), err
}

type hash = [sha256.Size]byte

// digest hashes the next value, without the member called except.
func digest(d *json.Decoder, except string) (hash, error) {
	token, err := d.Token()
	if err != nil {
		return hash{}, err
	}
	var text []byte
	switch token := token.(type) {
	case json.Delim:
		if text, err = contents(d, token, except); err != nil {
			return hash{}, err
		}
	case string:
		text = []byte(`"` + token)
	case float64:
		text = fmt.Appendf(nil, "%016x", math.Float64bits(token))
	case bool:
		text = fmt.Appendf(nil, "%t", token)
	}
	return sha256.Sum256(text), nil
}

// contents returns the bracket that opens an array or object, then its digests; in an object, by key and each after its key.
func contents(d *json.Decoder, bracket json.Delim, except string) ([]byte, error) {
	text, members := []byte{byte(bracket)}, map[string]hash{}
	for d.More() {
		var key string
		if bracket == '{' {
			token, err := d.Token()
			if err != nil {
				return nil, err
			}
			key, _ = token.(string)
			if _, twice := members[key]; twice {
				return nil, &placedError{d.InputOffset(), fmt.Sprintf("the key %q is given twice", key)}
			}
			if strings.Trim(key, "abcdefghijklmnopqrstuvwxyz0123456789_.-") != "" {
				return nil, &placedError{d.InputOffset(), fmt.Sprintf("there is no key %.60q; all keys are in lower case", key)}
			}
		}
		sum, err := digest(d, "")
		if err != nil {
			return nil, err
		}
		members[key] = sum
		if bracket == '[' {
			text = append(text, sum[:]...)
		}
	}
	for _, key := range slices.Sorted(maps.Keys(members)) {
		if sum := members[key]; bracket == '{' && key != except {
			text = append(append(text, key+":"...), sum[:]...)
		}
	}
	_, err := d.Token()
	return text, err
}
