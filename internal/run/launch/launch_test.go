package launch

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
)

func TestCheck(t *testing.T) {
	tests := []struct {
		options Options
		want    string // part of the error, or "" for none
	}{
		{Options{}, ""},
		{Options{Live: true}, ""},
		{Options{Runner: Direct}, ""},
		{Options{Runner: Flink, Endpoint: "localhost:8099", Live: true}, ""},
		{Options{Runner: Flink, Endpoint: "[::1]:8099"}, ""},
		{Options{Runner: "flnik"}, `unknown runner "flnik"; did you mean "flink"?`},
		{Options{Runner: "storm"}, "the runners are local, prism, direct, flink"},
		{Options{Runner: Direct, Live: true}, "cannot run a live job"},
		{Options{Endpoint: "localhost:8099"}, "the local runner runs in this process and takes no --endpoint"},
		{Options{Runner: Direct, Endpoint: "localhost:8099"}, "takes no --endpoint"},
		{Options{Runner: Flink}, "needs --endpoint"},
		{Options{Runner: Universal}, "the address of a Beam job server"},
		{Options{Detach: true}, "takes no --detach"},
		{Options{Workers: Process}, "takes no --workers"},
		{Options{RunnerOptions: map[string]string{"parallelism": "2", "experiments": "x"}}, ""},
		{Options{RunnerOptions: map[string]string{"parallelism": "many"}}, `must be a whole number from 1 to 65535, not "many"`},
		{Options{RunnerOptions: map[string]string{"checkpointing_interval": "5"}}, `the local runner has no runner option "checkpointing_interval"`},
		{Options{Runner: Direct, RunnerOptions: map[string]string{"experiments": "x"}}, `the direct runner has no runner option "experiments"`},
		{Options{Runner: Flink, Endpoint: "h:1", Workers: "proces"}, `did you mean "process"?`},
		{Options{Runner: Flink, Endpoint: "h:1", Workers: "process:bin/beamcql"}, "must be absolute"},
		{Options{Runner: Flink, Endpoint: "h:1", Workers: Container}, "need an image"},
		{Options{Runner: Flink, Endpoint: "h:1", Workers: "container:team/beamcql:1"}, ""},
		{Options{Runner: Flink, Endpoint: "h:1", Detach: true}, "cannot be detached"},
		{Options{Runner: Flink, Endpoint: "h:1", Workers: Process, Endless: true}, "needs --flink-rest"},
		{Options{Runner: Flink, Endpoint: "h:1", Workers: Process, Detach: true, RunnerOptions: map[string]string{"flink_master": "[local]"}}, "needs --flink-rest"},
		{Options{Runner: Flink, Endpoint: "h:1", Workers: Process, Detach: true, RunnerOptions: map[string]string{"flink_master": "h:8081"}}, ""},
		{Options{Runner: Flink, Endpoint: "h:1", FlinkREST: "ftp://h"}, "an http or https URL"},
		{Options{Runner: Dataflow, Detach: true}, ""},
		{Options{Runner: Dataflow, Workers: Loopback}, "are containers"},
		{Options{Runner: Dataflow, Endpoint: "localhost:8099"}, "the URL of its API"},
		{Options{Runner: Flink, Endpoint: "localhost"}, "not of the form HOST:PORT"},
		{Options{Runner: Flink, Endpoint: ":8099"}, "not of the form HOST:PORT"},
		{Options{Runner: Flink, Endpoint: "localhost:99999"}, "not of the form HOST:PORT"},
		{Options{Runner: Flink, Endpoint: "http://localhost:8099"}, "not of the form HOST:PORT"},
	}
	for _, test := range tests {
		err := test.options.Check()
		if (err == nil) != (test.want == "") || err != nil && !strings.Contains(err.Error(), test.want) {
			t.Errorf("%+v: error = %v, want %q", test.options, err, test.want)
		}
	}
}

func TestAFailureSurvivesWrapping(t *testing.T) {
	for _, text := range []string{"plain", "", "two\n\tlines\n", `"quoted" \`, "价格 \xff", failurePrefix + "unquoted"} {
		report := fmt.Sprintf("%scut short\njava.lang.RuntimeException: %v\n\tat \"somewhere\"", failurePrefix, Fail(errors.New(text)))
		if got, ok := FailureIn(report); !ok || got != text {
			t.Errorf("FailureIn(%q) = %q, %v; want %q", report, got, ok, text)
		}
	}
	if got, ok := FailureIn("no failure"); ok {
		t.Errorf("found the mark %q where there is none", got)
	}
}

func TestFailNests(t *testing.T) {
	err := Fail(fmt.Errorf("reading: %w!", Fail(io.EOF)))
	if got, _ := FailureIn(err.Error()); got != "reading: EOF!" || !errors.Is(err, io.EOF) {
		t.Errorf("text = %q, wraps EOF = %v", got, errors.Is(err, io.EOF))
	}
	if err := Fail(nil); err != nil {
		t.Errorf("Fail(nil) = %v", err)
	}
}

func TestSum(t *testing.T) {
	got := Sum([]Counter{{"b", "x", 1}, {"a", "y", 2}, {"b", "x", 3}, {"a", "x", 4}})
	if want := []Counter{{"a", "x", 4}, {"a", "y", 2}, {"b", "x", 4}}; !slices.Equal(got, want) {
		t.Errorf("Sum = %v, want %v", got, want)
	}
}
