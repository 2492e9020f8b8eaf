package secret

import (
	"cmp"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

// finding locates a password in a URL, at url[start:end]. Removing url[from:to] leaves a valid URL without that
// password.
type finding struct {
	from, start, end, to int
	login                bool // it is the user's password, and not that of a key file
	decode               func(string) string
}

const host = `(?:\$\{[^}]*\}|\[[^\]]*\]|[\w.%-])*(?::(?:\d+|\$\{[^}]*\}))?`

// The patterns are lenient, so as to take in a password whose special characters should have been escaped.
var (
	// scheme://user:PASSWORD@host
	afterScheme = regexp.MustCompile(`(?s)^\s*[\w:+.-]+://(?:\$\{[^}]*\}|[^:/?\[$])*:(.*)@`)
	parameters  = regexp.MustCompile(`[?;&]\w+=`)
	hostAndPath = regexp.MustCompile(`(?:@|://)` + host + `(?:,` + host + `)*(?:/[^@]*)?$`)
	// user:PASSWORD@tcp(host)/db
	beforeNetwork = regexp.MustCompile(`(?s)^(?:\$\{[^}]*\}|[^:/$])*:(.*)@(?:\w+\([^)]*\)|tcp|unix)?/`)
	// user:PASSWORD@host and jdbc:oracle:thin:user/PASSWORD@host, which no driver here takes
	beforeHost = regexp.MustCompile(`(?s)^(?:\$\{[^}]*\}|[^:/$])*:(.*)@`)
	oracle     = regexp.MustCompile(`(?s)^jdbc:oracle:\w+:[^/@]*/(.*)@`)
	// ?password=PASSWORD&
	parameter = regexp.MustCompile(`(?i)[?&;](\w*password\w*|passwd|pass|pwd|[\w-]*(?:token|secret|signature|credential|(?:api|access)[_-]?key)|sig)=([^&]*)`)
	// host=h password='PASSWORD'
	keyword  = regexp.MustCompile(`(?is)(?:^|\s)(\w*password)\s*=\s*(?:'((?:\\.|[^'\\])*)'?|((?:\\.|[^\s\\])*))`)
	keywords = regexp.MustCompile(`^\s*\w+\s*=`)
	escape   = regexp.MustCompile(`(?s)\\(.)`)
	scheme   = regexp.MustCompile(`^(jdbc:|sqlite:|file:|\s*[\w+.-]+://|\w:[\\/])`)
)

func verbatim(text string) string { return text }

// find returns the passwords in a URL, in order.
func find(text string) (found []finding) {
	pattern, decode, rest := parameter, lenient(url.QueryUnescape), 0
	if keywords.MatchString(text) {
		pattern, decode = keyword, func(s string) string { return escape.ReplaceAllString(s, "$1") }
	} else if m := beforeNetwork.FindStringSubmatchIndex(text); m != nil && !scheme.MatchString(text) {
		found = append(found, finding{m[2] - 1, m[2], m[3], m[3], true, verbatim})
		rest = m[3]
	} else if m := afterScheme.FindStringSubmatchIndex(beforeParameters(text)); m != nil {
		found = append(found, finding{m[2] - 1, m[2], m[3], m[3], true, lenient(url.PathUnescape)})
		rest = m[3]
	} else if m := otherLogin(text); m != nil {
		found = append(found, finding{m[2] - 1, m[2], m[3], m[3], true, verbatim})
		rest = m[3]
	}
	for _, m := range pattern.FindAllStringSubmatchIndex(text[rest:], -1) {
		value := m[4:]
		if value[0] < 0 {
			value = m[6:]
		}
		login := strings.EqualFold(text[rest+m[2]:rest+m[3]], "password")
		found = append(found, finding{rest + m[2], rest + value[0], rest + value[1], rest + m[1], login, decode})
	}
	return found
}

func otherLogin(text string) []int {
	if scheme.MatchString(text) {
		return oracle.FindStringSubmatchIndex(text)
	}
	return beforeHost.FindStringSubmatchIndex(beforeParameters(text))
}

// beforeParameters cuts a URL at its parameters, whose values may hold an @.
func beforeParameters(text string) string {
	const mostFalseStarts = 8 // how many things that look like a parameter a password may hold
	for _, m := range parameters.FindAllStringIndex(text, mostFalseStarts) {
		if hostAndPath.MatchString(text[:m[0]]) {
			return text[:m[0]]
		}
	}
	return text
}

func lenient(unescape func(string) (string, error)) func(string) string {
	return func(text string) string {
		if decoded, err := unescape(text); err == nil {
			return decoded
		}
		return text
	}
}

func replacePasswords(text string, replace func(password string) string) string {
	for _, f := range slices.Backward(find(text)) {
		text = text[:f.start] + replace(text[f.start:f.end]) + text[f.end:]
	}
	return text
}

// InURL returns the passwords in a URL, as they are written there.
func InURL(text string) (passwords []string) {
	for _, f := range find(text) {
		passwords = append(passwords, text[f.start:f.end])
	}
	return passwords
}

// MaskURL returns a URL with Mask for each password that is not a reference.
func MaskURL(text string) string {
	return replacePasswords(text, func(password string) string {
		if IsReference(password) {
			return password
		}
		return Mask
	})
}

// ResolveURL resolves the reference to a URL, and returns the user's password separately. So a driver never parses the
// password, and cannot quote it or take a part of it for the host.
func (r Ref) ResolveURL() (address, password string, err error) {
	address, written, decode := cutLogin(string(r))
	if address, err = Ref(address).Resolve(); err != nil {
		return "", "", err
	}
	password, err = Ref(written).Resolve()
	address, inner, decodeInner := cutLogin(address) // a variable may hold the whole URL
	return address, cmp.Or(decode(password), decodeInner(inner)), err
}

func cutLogin(text string) (address, password string, decode func(string) string) {
	decode = verbatim
	for _, f := range slices.Backward(find(text)) {
		if f.login {
			text, password, decode = text[:f.from]+text[f.to:], text[f.start:f.end], f.decode
		}
	}
	return text, password, decode
}
