package analyze

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/beamcql/beamcql/cql/internal/syntax"
	"github.com/beamcql/beamcql/internal/data/chrono"
	"github.com/beamcql/beamcql/internal/data/types"
	"github.com/beamcql/beamcql/internal/diag"
)

// This file translates the options of the connectors that carry messages.

func (x *translation) pubSub() {
	_, subscribed := x.table.option("subscription")
	if _, named := x.table.option("topic"); x.use == writing && !named {
		x.missingOption(x.table, "topic", "...")
	} else if class := x.stream.Connector; x.use == reading && subscribed { // the topic is then for writing
		class.Properties = slices.DeleteFunc(class.Properties, func(p syntax.Property) bool { return p.Key.Text == "topic" })
	}
}

func (x *translation) kafka() {
	x.kafkaKey()
	x.kafkaSecurity()
	if x.use == reading {
		x.kafkaStart()
	}
}

func (x *translation) kafkaStart() {
	const mode, millisKey = "scan.startup.mode", "scan.startup.timestamp-millis"
	start := "earliest-offset"
	if x.table.connector != upsertKafka {
		start = x.oneOf(mode, "group-offsets", "earliest-offset", "latest-offset", "timestamp", "specific-offsets")
	}
	bounded, _ := x.table.option("scan.bounded.mode")
	startsLate := start == "group-offsets" || start == "latest-offset"
	if value, given := x.table.option(mode); given && startsLate && strings.EqualFold(bounded.Text, "latest-offset") {
		x.Report(diag.NotYet, value.At, "a bounded topic is read from 'earliest-offset' or from a 'timestamp'",
			"'%s' = '%s' with 'scan.bounded.mode' is not supported yet", mode, start)
	}
	switch start {
	case "group-offsets":
		const resetKey = "properties.auto.offset.reset"
		reset := x.oneOf(resetKey, "latest", "earliest", "none")
		if reset == "none" {
			value, _ := x.table.option(resetKey)
			x.Report(diag.NotYet, value.At, "say where a group without positions starts: 'earliest' or 'latest'",
				"'%s' = 'none' is not supported yet", resetKey)
		}
		x.imply("fromBeginning", resetKey, strconv.FormatBool(reset == "earliest"))
		return
	case "earliest-offset":
		x.imply("fromBeginning", mode, "true")
	case "timestamp":
		var millis int64
		if _, given := x.table.option(millisKey); !given {
			x.missingOption(x.table, millisKey, "...")
		} else if x.integer(millisKey, &millis, 0, chrono.MaxInstant) {
			x.imply("fromTimestamp", millisKey, time.UnixMilli(millis).UTC().Format(time.RFC3339Nano))
		}
	case "specific-offsets":
		value, _ := x.table.option(mode)
		x.Report(diag.NotYet, value.At, "start at a time, with 'timestamp'", "'%s' = 'specific-offsets' is not supported yet", mode)
	}
	x.imply("resume", mode, "false")
}

// keyColumns returns the columns of a message's key.
func (x *translation) keyColumns() (names []string) {
	if x.table.connector == upsertKafka {
		return x.table.key
	}
	if fields, ok := x.value("key.fields"); ok {
		for name := range strings.SplitSeq(fields.Text, ";") {
			names = append(names, strings.TrimSpace(name))
		}
	}
	return names
}

func (x *translation) keyInValue() bool {
	return x.oneOf("value.fields-include", "ALL", "EXCEPT_KEY") == "ALL"
}

// valueColumns returns the columns of a record, or of a message's value.
func (x *translation) valueColumns() types.Schema {
	key := x.keyColumns()
	return slices.DeleteFunc(slices.Clone(x.table.physical), func(c types.Column) bool {
		return !x.keyInValue() && slices.ContainsFunc(key, func(name string) bool { return strings.EqualFold(name, c.Name) })
	})
}

func (x *translation) kafkaKey() {
	t, key := x.table, x.keyColumns()
	name, formatted := t.option("key.format")
	switch {
	case key == nil && t.connector == upsertKafka:
		x.Report(diag.BadProperty, t.name.At, "add PRIMARY KEY (...) NOT ENFORCED; its columns are each record's key", "table %s needs a PRIMARY KEY", t.name.Text)
	case t.key != nil && t.connector != upsertKafka:
		x.Report(diag.BadProperty, t.definition.PrimaryKey[0].At, "write 'connector' = 'upsert-kafka', or give records a key with 'key.fields'",
			"connector 'kafka' cannot keep a PRIMARY KEY unique")
	case key == nil && formatted:
		x.missingOption(t, "key.fields", t.physical[0].Name)
	case key != nil && !formatted:
		x.missingOption(t, "key.format", "json")
	case key != nil:
		if x.use == reading {
			x.imply("key.column", "key.fields", strings.Join(key, ","))
		} else {
			x.imply("key", "key.fields", strings.Join(key, ","))
		}
		if f := x.formatNamed(name); f != nil && f.Name != rawFormat {
			x.imply("key.format", "key.format", f.Format)
		}
		x.imply("key.inValue", "value.fields-include", strconv.FormatBool(x.keyInValue()))
		x.refuseKeyOptions("key." + strings.ToLower(name.Text) + ".")
	}
}

// refuseKeyOptions reports the options of a key's format, which would change how keys are read or written.
// A key has none of its own, and ignores errors if the value does.
func (x *translation) refuseKeyOptions(prefix string) {
	for _, o := range x.table.definition.Options {
		key, ok := strings.CutPrefix(strings.ToLower(o.Key.Text), prefix)
		switch {
		case !ok:
		case key != ignoreParseErrors:
			x.Report(diag.NotYet, o.Key.At, "a key's format takes no options", "the option '%s' is not supported yet", o.Key.Text)
		case x.use == reading && x.isTrue(o.Key.Text) && !x.isTrue(x.table.format.prefix+key):
			x.Report(diag.NotYet, o.Key.At, "set '"+x.table.format.prefix+key+"' too",
				"the option '%s' for the key alone is not supported yet", o.Key.Text)
		}
	}
}

var jaasField = regexp.MustCompile(`(?i)\b(username|password)\s*=\s*(?:"((?:[^"\\]|\\.)*)"|'([^']*)')`)

func (x *translation) kafkaSecurity() {
	const protocolKey, jaasKey = "properties.security.protocol", "properties.sasl.jaas.config"
	protocol := x.oneOf(protocolKey, "PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL")
	if strings.HasSuffix(protocol, "SSL") {
		x.imply("tls", protocolKey, "true")
	}
	jaas, given := x.table.option(jaasKey)
	if !given {
		return
	}
	if !strings.HasPrefix(protocol, "SASL") {
		x.Report(diag.BadProperty, x.table.name.At, "add '"+protocolKey+"' = 'SASL_SSL'", "option '%s' needs a security protocol with SASL", jaasKey)
	}
	jaas, ok := x.expand(jaas, true)
	fields := map[string]string{}
	for _, m := range jaasField.FindAllStringSubmatch(jaas.Text, -1) {
		fields[strings.ToLower(m[1])] = strings.NewReplacer(`\"`, `"`, `\\`, `\`).Replace(m[2]) + m[3]
	}
	if ok && len(fields) != 2 {
		x.Report(diag.BadProperty, jaas.At, `write it like '... required username="name" password="${env:NAME}";'`,
			"option '%s' must give a username and a password: the mechanisms are PLAIN and SCRAM", jaasKey)
	}
	x.imply("sasl.userName", jaasKey, fields["username"])
	x.imply("sasl.password", jaasKey, fields["password"])
}
