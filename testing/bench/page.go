//go:build unix

package main

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"runtime"
	"strconv"
	"strings"
)

// A section is the part of a Markdown page between the lines <!-- bench NAME --> and <!-- end -->.
type section struct{ path, name string }

func (s *section) String() string { return s.path + "#" + s.name }

// Set parses FILE#NAME. It checks at once that the section exists, so that a long run does not fail at its end.
func (s *section) Set(value string) (err error) {
	s.path, s.name, _ = strings.Cut(value, "#")
	if s.name == "" {
		return errors.New("it must be FILE#NAME, for the lines after <!-- bench NAME -->")
	}
	_, _, err = s.surroundings()
	return err
}

func (s *section) surroundings() (before, after string, err error) {
	page, err := os.ReadFile(s.path)
	if err != nil {
		return "", "", err
	}
	opening, closing := "<!-- bench "+s.name+" -->\n", "<!-- end -->\n"
	before, rest, opened := strings.Cut(string(page), opening)
	_, after, closed := strings.Cut(rest, closing)
	if !opened || !closed {
		return "", "", fmt.Errorf("%s has no line %q with a line %q after it", s.path, strings.TrimSpace(opening), strings.TrimSpace(closing))
	}
	return before + opening, closing + after, nil
}

// replace makes the section hold a command, this machine and the command's results.
func (s *section) replace(arguments []string, results string) error {
	before, after, err := s.surroundings()
	if err != nil {
		return err
	}
	text := fmt.Sprintf("%s```sh\ngo run ./testing/bench %s\n```\n\n%sMeasured on %s.\n%s", before, strings.Join(arguments, " "), results, machine(), after)
	return os.WriteFile(s.path, []byte(text), 0o666)
}

// machine describes the machine that the benchmark runs on. Its processor and memory are known only on Linux.
func machine() string {
	field := func(path, pattern string) string {
		text, _ := os.ReadFile(path)
		if match := regexp.MustCompile(pattern).FindSubmatch(text); match != nil {
			return string(match[1])
		}
		return ""
	}
	description := fmt.Sprintf("%s/%s with %d cores", runtime.GOOS, runtime.GOARCH, runtime.NumCPU())
	if model := field("/proc/cpuinfo", `model name\s*: (.*)`); model != "" {
		description += " (" + model + ")"
	}
	if kibibytes, err := strconv.ParseFloat(field("/proc/meminfo", `MemTotal:\s*(\d+)`), 64); err == nil {
		description += fmt.Sprintf(" and %.0f GiB", kibibytes/(1<<20))
	}
	return description
}
