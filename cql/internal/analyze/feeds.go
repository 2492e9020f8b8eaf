package analyze

import (
	"fmt"

	"github.com/beamcql/beamcql/cql/internal/syntax"
	"github.com/beamcql/beamcql/internal/connector"
	"github.com/beamcql/beamcql/internal/connector/files"
	"github.com/beamcql/beamcql/internal/diag"
	"github.com/beamcql/beamcql/internal/format"
)

// feed checks a source that package live reads, and returns its format.
func (a *analyzer) feed(s *syntax.CreateStream, declared *stream, source connector.Source) format.Config {
	if err := source.CheckFeed(); err != nil {
		a.Report(diag.BadProperty, s.Connector.Name.At, "", "%s %v", source.Name, err)
	}
	if source.Commits() {
		a.claimPosition(s.Connector, declared, source)
	}
	switch {
	case source.Follow && files.IsRemote(source.Path):
		a.Report(diag.BadProperty, valueOf(s.Connector, "follow"), "", "only local files can be followed")
	case source.Name == connector.RandomGen:
		a.refuseArrays(s, source.Name)
		return a.configureFormat(a.formatClass(s, ""), "")
	case source.HasMessages():
		return a.payloadFormat(s, declared, source)
	}
	return a.format(s, declared, source.Path)
}

// claimPosition refuses a second stream that would commit in the same place, since each would skip rows that the other needs.
func (a *analyzer) claimPosition(class *syntax.Class, declared *stream, source connector.Source) {
	if k := source.Kafka; k.Group != "" {
		a.claim(declared, fmt.Sprintf("the group %q for the topic %q on %s", k.Group, k.Topic, k.Brokers), valueOf(class, "groupId"))
	} else {
		a.claim(declared, fmt.Sprintf("the subscription %q of %s", source.PubSub.Subscription, source.PubSub.Project), valueOf(class, "subscription"))
	}
}

// payloadFormat returns the format of the columns that take nothing else of a message.
func (a *analyzer) payloadFormat(s *syntax.CreateStream, declared *stream, source connector.Source) format.Config {
	errorsBefore := a.Errors()
	for _, claim := range source.Envelope.Claims() {
		a.checkColumns(s, claim.Property, claim.Columns...)
	}
	statement, payload := *s, *declared
	statement.Columns, payload.columns = nil, nil
	if a.Errors() == errorsBefore && !declared.broken {
		if property, err := source.Envelope.Check(declared.columns); err != nil {
			a.Report(diag.BadProperty, valueOf(s.Connector, property), "", "%v", err)
		} else {
			for _, i := range source.Envelope.Payload(declared.columns) {
				statement.Columns = append(statement.Columns, s.Columns[i])
				payload.columns = append(payload.columns, declared.columns[i])
			}
		}
	}
	if payload.columns == nil {
		return a.configureFormat(a.formatClass(s, ""), "")
	}
	return a.messageFormat(&statement, &payload, "each record of "+source.Name+" stands alone")
}
