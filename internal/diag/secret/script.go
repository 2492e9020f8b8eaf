package secret

import (
	"regexp"
	"slices"
	"strings"
)

// Names reports whether a key is that of a password.
func Names(key string) bool { return strings.Contains(strings.ToLower(key), "password") }

var (
	wordBreak    = regexp.MustCompile(`([a-z])([A-Z])`)
	passwordWord = regexp.MustCompile(`(?i)pass?w(?:or)?d|passphrase|(?:pwd|(?:^|[^a-z])(?:db|pg|sql|user)?(?:pass|pw|secret|token|credentials?))(?:$|[^a-z])`)
	// otherCredential matches the keys of logins, keys and signed addresses, such as basic.auth.user.info or s3.access-key.
	otherCredential = regexp.MustCompile(`(?i)user[._-]?info|jaas|authorization|bearer|connection[._-]?string|` +
		`(?:api|access|secret|private|account|shared|signing|encryption|license|master|client|keystore|auth)[._-]?keys?(?:$|[^a-z])|` +
		`(?:access|auth|api|client|session|refresh)(?:token|secret)|(?:^|[^a-z])(?:auth|sas|signature|cookie|secrets)$`)
)

// Suggests reports whether a key, such as pwd or db.pass, is enough like a password's that its value should not be shown.
func Suggests(key string) bool {
	words := wordBreak.ReplaceAllString(key, "$1.$2")
	return Names(key) || passwordWord.MatchString(words) || otherCredential.MatchString(words)
}

var (
	// lexeme matches quoted text, a comment, or a word together with any = that follows it.
	lexeme    = regexp.MustCompile(`'[^'\n]*'|"[^"\n]*"|--.*|[\w.]+(?:\s*=)?`)
	anyKey    = regexp.MustCompile(`\$\{[^}\n]*\}|[\w.]+(?:-[\w.]+)*`)
	urlKey    = regexp.MustCompile(`(?i)(url|uri|dsn)$`)
	separator = regexp.MustCompile(`^(?:['"` + "`" + `]?\s*[=:][=>]?\s*|['"` + "`" + `]?[ \t]+)?`)
	anyValue  = regexp.MustCompile(`^(?:'((?:\\.|''|[^'\n])*)|"((?:\\.|""|[^"\n])*)|([^\s'"]*))`)
	pointer   = regexp.MustCompile(`^['"]?(?:\$\{(?i:env|conf):[^}\n]*\})+['"]?(?:$|[\s,;)&])`)
	setting   = regexp.MustCompile(`\$\{(?i:conf):([^}\n]*)\}`)
	word      = regexp.MustCompile(`[^\s'"]*[@=][^\s'"]*`)
)

// InScript returns the start and end of each thing in a script that looks like a password. If the script has syntax
// errors its quotes cannot be trusted, so a password then runs to the end of its line.
func InScript(script string, parsed bool) (spans [][2]int) {
	spans, viaSetting := afterKeys(script, parsed, Suggests)
	for _, m := range word.FindAllStringIndex(script, -1) {
		for _, f := range find(script[m[0]:m[1]]) {
			password := script[m[0]+f.start : m[0]+f.end]
			viaSetting = viaSetting || setting.MatchString(password)
			if !IsReference(password) {
				spans = append(spans, [2]int{m[0] + f.start, m[0] + f.end})
			}
		}
	}
	if viaSetting && !parsed { // only the analyzer can tell which settings the password reads
		read := map[string]bool{}
		for _, m := range setting.FindAllStringSubmatch(script, -1) {
			read[strings.ToLower(m[1])] = true
		}
		more, _ := afterKeys(script, parsed, func(key string) bool { return read[strings.ToLower(key)] })
		spans = append(spans, more...)
	}
	return spans
}

// afterKeys finds the values, quoted or not, that follow some keys. It also reports whether any of them refers to a
// setting.
func afterKeys(script string, parsed bool, isSecret func(key string) bool) (spans [][2]int, viaSetting bool) {
	turns := queryTurns(script)
	done, lineEnd, lastAt := 0, 0, 0
	for _, m := range anyKey.FindAllStringIndex(script, -1) {
		key := script[m[0]:m[1]]
		isURL := !parsed && urlKey.MatchString(key)
		if m[0] < done || key[0] == '$' || !isURL && !isSecret(key) {
			continue
		}
		between := separator.FindString(script[m[1]:])
		start := m[1] + len(between)
		if start >= lineEnd {
			line, _, _ := strings.Cut(script[start:], "\n")
			lineEnd, lastAt = start+len(line), start+strings.LastIndexByte(line, '@')
		}
		rest := script[start:lineEnd]
		quoted, assigned := strings.HasPrefix(rest, "'") || strings.HasPrefix(rest, `"`), strings.ContainsAny(between, "=:")
		turn, _ := slices.BinarySearch(turns, m[0])
		inQuery := turn%2 == 1 // in a query, such a word is a column's name and no key
		switch {
		case between == "" && (!quoted || inQuery), !quoted && (inQuery || parsed && !assigned):
		case isURL:
			if lastAt > start {
				spans, lastAt = append(spans, [2]int{start, lastAt}), 0
			}
		case pointer.MatchString(rest):
			viaSetting = viaSetting || setting.MatchString(pointer.FindString(rest))
		case !parsed && !inQuery:
			spans = append(spans, [2]int{start, start + len(strings.TrimRight(rest, "\r"))})
			done = lineEnd
			viaSetting = viaSetting || setting.MatchString(rest)
		case between != "":
			v := anyValue.FindStringSubmatchIndex(rest)
			from, to := start+max(v[2], v[4], v[6]), start+max(v[3], v[5], v[7])
			if !quoted {
				to = from + len(strings.TrimRight(script[from:to], ",;)"))
			}
			spans, done = append(spans, [2]int{from, to}), to
		}
	}
	return spans, viaSetting
}

// queryTurns returns the offsets at which a script switches between settings and properties on the one hand, and
// columns and queries on the other.
func queryTurns(script string) (turns []int) {
	keywords := [2][]string{{"select", "stream"}, {"set", "properties", "source", "sink", "serde", "with"}}
	for _, m := range lexeme.FindAllStringIndex(script, -1) {
		if slices.Contains(keywords[len(turns)%2], strings.ToLower(script[m[0]:m[1]])) {
			turns = append(turns, m[0])
		}
	}
	return turns
}

// MaskText masks a command-line argument, or a message that quotes one, from the first thing in it that looks like a
// password.
func MaskText(text string) string {
	spans := InScript(text, false)
	if len(spans) == 0 {
		return text
	}
	return text[:slices.MinFunc(spans, func(a, b [2]int) int { return a[0] - b[0] })[0]] + Mask
}
