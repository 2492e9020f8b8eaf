// Calendar is the job of an office manager who asks how much each meeting room is used, and has only the rooms' calendars.
// It is the beamcql command with one more source, CalendarInput, which gives a row for each event of an iCalendar file.
package main

import (
	"cmp"
	"errors"
	"fmt"
	"log"
	"os"
	"reflect"
	"strings"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/register"

	"github.com/beamcql/beamcql/cmd/cli"
	"github.com/beamcql/beamcql/sdk"
)

// Event is a row of the source. A stream declares those of its fields that it needs.
type Event struct {
	Starts   time.Time `cql:",eventtime"`
	Ends     time.Time
	Location *string
	Status   string
}

// properties are checked when a script is compiled.
type properties struct {
	Path string `cql:"path,required" doc:"An iCalendar file."`
}

func init() {
	beam.RegisterType(reflect.TypeFor[Event]())
	register.Function2x1(readEvents)
	register.Emitter1[Event]()
	err := sdk.RegisterSource[Event]("CalendarInput", func(s beam.Scope, p properties) (beam.PCollection, error) {
		return beam.ParDo(s, readEvents, beam.Create(s, p.Path)), nil
	})
	if err != nil {
		log.Fatal(err)
	}
}

func main() { cli.Main() }

var unfold = strings.NewReplacer("\r\n ", "", "\r\n\t", "", "\n ", "", "\n\t", "")

// readEvents reads single events with times in UTC, and refuses others.
func readEvents(path string, emit func(Event)) error {
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	for i, part := range strings.Split(unfold.Replace(string(text)), "BEGIN:VEVENT")[1:] {
		event, err := parseEvent(part)
		if err != nil {
			return fmt.Errorf("%s: event %d: %w", path, i+1, err)
		}
		emit(event)
	}
	return nil
}

func parseEvent(text string) (Event, error) {
	text, _, complete := strings.Cut(text, "END:VEVENT")
	values := map[string]string{}
	for line := range strings.Lines(text) {
		name, value, _ := strings.Cut(strings.TrimSpace(line), ":")
		name, _, _ = strings.Cut(name, ";")
		values[name] = value
	}
	const layout = "20060102T150405Z"
	starts, startErr := time.Parse(layout, values["DTSTART"])
	ends, endErr := time.Parse(layout, values["DTEND"])
	switch {
	case !complete:
		return Event{}, errors.New("it has no END")
	case values["RRULE"] != "":
		return Event{}, errors.New("it repeats; export the calendar with each occurrence as an event")
	case startErr != nil || endErr != nil:
		return Event{}, fmt.Errorf("DTSTART and DTEND must be times in UTC, and are %q and %q", values["DTSTART"], values["DTEND"])
	}
	event := Event{Starts: starts, Ends: ends, Status: cmp.Or(values["STATUS"], "CONFIRMED")}
	if location, ok := values["LOCATION"]; ok {
		event.Location = &location
	}
	return event, nil
}
