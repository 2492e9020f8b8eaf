package analyze

import (
	"regexp"
	"slices"
	"strings"

	"github.com/beamcql/beamcql/cql/internal/syntax"
	"github.com/beamcql/beamcql/internal/connector"
	"github.com/beamcql/beamcql/internal/diag"
	"github.com/beamcql/beamcql/internal/diag/secret"
	"github.com/beamcql/beamcql/internal/extension"
)

// secrecy is what a value has to do with a password.
type secrecy uint8

// A value that is not public keeps its ${env:NAME} until something that is no secret reads it.
const (
	public     secrecy = iota
	partOfURL          // it may hold a password
	isPassword         // or a part of one
)

func secrecyOfKey(key string) secrecy {
	switch {
	case secret.Names(key) || extension.IsSecret(key) || strings.HasSuffix(strings.ToLower(key), "sasl.jaas.config"):
		return isPassword
	case connector.DataSources.HasSecret(key) || connector.Sinks.HasSecret(key):
		return partOfURL
	}
	return public
}

func (a *analyzer) secrecyOfSetting(key string) secrecy {
	return max(a.secrets[key], secrecyOfKey(key))
}

// findSecrets follows ${conf:} back from each password and URL of the whole script, since a SET or GET may stand
// before the statement that makes its value a secret. It also keeps those values out of the lines that diagnostics draw.
func (a *analyzer) findSecrets(statements []syntax.Statement) {
	a.Parsed()
	a.secrets = map[string]secrecy{}
	values := map[string][]syntax.Name{}
	var properties []syntax.Property
	for _, s := range statements {
		switch s := s.(type) {
		case *syntax.Set:
			values[settingKey(s.Key.Text)] = append(values[settingKey(s.Key.Text)], s.Value)
			properties = append(properties, s.Property)
		case *syntax.CreateDataSource:
			properties = append(properties, s.Source.Properties...)
		case *syntax.CreateTable:
			properties = append(properties, s.Options...)
		case *syntax.CreateNamespace:
			properties = append(properties, s.Options...)
		case *syntax.CreateOperator:
			properties = append(properties, s.Class.Properties...)
		case *syntax.CreateFunction:
			properties = append(properties, s.Class.Properties...)
		case *syntax.CreateStream:
			if s.Connector != nil {
				properties = append(properties, s.Connector.Properties...)
			}
			if s.SerDe != nil {
				properties = append(properties, s.SerDe.Properties...)
			}
		}
	}
	var mark func(value syntax.Name, level secrecy)
	follow := func(text string, level secrecy) {
		for _, parts := range reference.FindAllStringSubmatch(text, -1) {
			if key := settingKey(parts[2]); strings.EqualFold(parts[1], "conf") && a.secrets[key] < level {
				a.secrets[key] = level
				for _, value := range values[key] {
					mark(value, level)
				}
			}
		}
	}
	mark = func(value syntax.Name, level secrecy) {
		if level == isPassword && !secret.IsReference(value.Text) || level == partOfURL && mayHoldPassword(value.Text) {
			a.Conceal(value.At)
		}
		follow(value.Text, level)
		for _, password := range secret.InURL(value.Text) {
			follow(password, isPassword)
		}
	}
	for _, p := range properties {
		if level := secrecyOfKey(p.Key.Text); level != public {
			mark(p.Value, level)
		} else if mayBeSecret(p.Key.Text) && !secret.IsReference(p.Value.Text) {
			a.Conceal(p.Value.At)
		} else if secret.Suggests(p.Key.Text) {
			follow(p.Value.Text, isPassword)
		}
	}
}

// harmlessKafkaProperty matches the settings of Java's Kafka client that are known to hold no credential.
var harmlessKafkaProperty = regexp.MustCompile(`(?i)(\.(servers|id|ms|bytes|size|records|type|protocol|protocols|mechanism|location|` +
	`level|reset|commit|class|algorithm|acks|retries|idempotence|source|topics|strategy)|serializer)$`)

// mayBeSecret reports whether a key that nothing uses as a password could yet hold one.
// Kafka's plug-ins take credentials under names of their own, so any setting of its client may.
func mayBeSecret(key string) bool {
	if strings.HasPrefix(strings.ToLower(key), "properties.") && !harmlessKafkaProperty.MatchString(key) {
		return true
	}
	misspelt := diag.DidYouMean(key, []string{"password", "datasource.rdb.password"}) != "" && !connector.DataSources.HasLong(key)
	return misspelt || secret.Suggests(key)
}

// mayHoldPassword also suspects any login in a URL of an unknown form.
func mayHoldPassword(url string) bool {
	return secret.MaskURL(url) != url || len(secret.InURL(url)) == 0 && connector.DialectOf(url) == "" && strings.Contains(url, "@")
}

var bareReference = regexp.MustCompile(`\$\{([A-Za-z_][\w.]*)\}`)

// warnOfBareReference names the variable only if it is a whole password: otherwise it may be a part of a real one.
func (a *analyzer) warnOfBareReference(value syntax.Name) {
	m := bareReference.FindStringSubmatch(value.Text)
	if m == nil {
		return
	}
	name := "NAME"
	if m[0] == value.Text || slices.Contains(secret.InURL(value.Text), m[0]) {
		name = m[1]
	}
	a.Report(diag.BareReference, value.At, "write ${env:"+name+"} for a variable of the environment, or ${conf:"+name+"} for a setting",
		"${%s} is sent to the server as it stands", name)
}

// shown returns a setting's value as GET prints it.
func (a *analyzer) shown(key, value string) string {
	if (a.secrecyOfSetting(key) == isPassword || secret.Suggests(key) || a.variables[key].quotesPassword) && !secret.IsReference(value) {
		return secret.Mask
	}
	return secret.MaskURL(value)
}

// quotesPassword reports whether a value reads a password through ${conf:}, other than as the password of a URL.
func (a *analyzer) quotesPassword(value string) bool {
	for _, password := range secret.InURL(value) {
		value = strings.Replace(value, password, "", 1)
	}
	for _, parts := range reference.FindAllStringSubmatch(value, -1) {
		key := settingKey(parts[2])
		if strings.EqualFold(parts[1], "conf") && (a.secrecyOfSetting(key) == isPassword || a.variables[key].quotesPassword) {
			return true
		}
	}
	return false
}
