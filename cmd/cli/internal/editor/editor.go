// Package editor reads entries of several lines from the terminal, with history and completion.
package editor

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"time"
	"unicode"

	"github.com/reeflective/readline"
	"github.com/reeflective/readline/inputrc"
)

// Language is what an editor must know of the text.
type Language interface {
	// Finished reports whether Enter ends an entry, or else starts another line of it.
	Finished(entry string) bool
	// Complete returns the unfinished word that the text before the cursor ends with, and its possible completions.
	Complete(before, after string) (word string, candidates []string)
	// Public reports whether an entry may be saved in the history file.
	Public(entry string) bool
}

// Editor reads entries from standard input and draws them on standard output. It controls the terminal only while Read
// runs.
type Editor struct {
	line     *readline.Shell
	language Language
	history  history
	out      io.Writer

	mutex   sync.Mutex
	reading context.Context // nil between Reads
	waiting []byte          // output that has yet to be shown above the prompt
	shown   chan struct{}   // closed once waiting has been shown
}

// wakeKey is a key that we send ourselves in order to show waiting output. The readline library draws only on its own
// goroutine, and only while it handles a key.
const wakeKey = '\x1c'

// spareRows scrolls the terminal, if need be, so that there are two rows below the cursor. The library moves down into
// those rows to clear them. On the last row of the screen it cannot, but still moves back up, and would draw over
// earlier output.
const spareRows = "\x1bD\x1bD\x1b[2A"

// New returns an editor that writes to out while no entry is being edited.
func New(prompt string, language Language, out io.Writer) *Editor {
	e := &Editor{line: readline.NewShell(inputrc.WithApp("beamcql")), language: language, out: out, shown: make(chan struct{})}
	e.history.public = language.Public
	e.line.History.Add("history", &e.history)
	e.line.AcceptMultiline = func(entry []rune) bool { return language.Finished(string(entry)) }
	e.line.Completer = e.menu
	e.line.SyntaxHighlighter = func(entry []rune) string { return string(entry) + spareRows }
	e.line.PasteTransformer = func(text string) string { return strings.TrimRight(text, "\n") }
	e.line.Prompt.Primary(func() string {
		e.askToWake()
		return prompt
	})
	for name, value := range map[string]bool{
		"enable-bracketed-paste": true, "completion-ignore-case": true, "convert-meta": false, "input-meta": true, "output-meta": true,
		"echo-control-characters": false,
		"cursor-position-probe":   false, // the library drops keys that arrive together with the terminal's answer
	} {
		_ = e.line.Config.Set(name, value) // it cannot fail
	}
	_ = e.line.Config.Set("comment-begin", "--")
	e.line.Keymap.Register(map[string]func(){"beamcql-wake": e.wake, "beamcql-complete": e.complete})
	for _, keymap := range []string{"emacs", "vi-insert", "vi-command"} {
		for keys, command := range map[string]string{
			string(wakeKey): "beamcql-wake", "\t": "beamcql-complete",
			`\M-[A`: "up-line-or-history", `\M-OA`: "up-line-or-history", `\M-[B`: "down-line-or-history", `\M-OB`: "down-line-or-history",
		} {
			_ = e.line.Config.Bind(keymap, inputrc.Unescape(keys), command, false)
		}
	}
	return e
}

// KeepHistory loads earlier entries from a file, and saves new ones to it.
func (e *Editor) KeepHistory(path string) error { return e.history.load(path) }

// Read returns the next entry, which is empty after Ctrl-C. The error is io.EOF after Ctrl-D, and when ctx is done.
func (e *Editor) Read(ctx context.Context) (string, error) {
	e.setReading(ctx)
	stop := context.AfterFunc(ctx, e.line.Keys.RequestRefresh)
	entry, err := e.line.Readline()
	stop()
	e.setReading(nil) //nolint:staticcheck // nil stands for no Read
	switch {
	case errors.Is(err, readline.ErrInterrupt):
		return "", nil
	case err != nil:
		return "", err
	}
	if err := e.history.add(entry); err != nil {
		fmt.Fprintln(e, "beamcql: the history is no longer saved:", err)
	}
	return entry, nil
}

func (e *Editor) setReading(ctx context.Context) {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	e.reading = ctx
	if len(e.waiting) > 0 {
		_, _ = e.out.Write(e.takeWaiting()) // Write has already reported success for it
	}
}

func (e *Editor) takeWaiting() []byte {
	close(e.shown)
	text := e.waiting
	e.waiting, e.shown = nil, make(chan struct{})
	return text
}

// Write shows whole lines, above the entry if one is being edited. Any goroutine may call it.
func (e *Editor) Write(text []byte) (int, error) {
	const turn = 20 * time.Millisecond // time left for the keyboard between two writes of a busy job
	e.mutex.Lock()
	if e.reading == nil || len(text) == 0 {
		defer e.mutex.Unlock()
		return e.out.Write(text)
	}
	e.waiting = append(e.waiting, text...)
	shown := e.shown
	e.mutex.Unlock()
	for {
		e.line.Keys.RequestRefresh()
		select {
		case <-shown:
			time.Sleep(turn)
			return len(text), nil
		case <-time.After(10 * turn):
		}
	}
}

// askToWake arranges for wakeKey to be sent when output is waiting. The library calls it, on its own goroutine,
// whenever it draws the prompt.
func (e *Editor) askToWake() {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	idle := e.line.Keymap.Local() == "" // no menu or search is open
	if e.reading != nil && e.line.Keys.Empty() && (len(e.waiting) > 0 && idle || e.reading.Err() != nil) {
		e.line.Keys.Feed(false, wakeKey)
	}
}

func (e *Editor) wake() {
	e.line.History.SkipSave()
	e.mutex.Lock()
	text, ended := e.takeWaiting(), e.reading.Err() != nil
	e.mutex.Unlock()
	if len(text) > 0 {
		_, _ = e.line.PrintTransientf("%s", strings.TrimSuffix(string(text), "\n"))
	}
	if ended {
		e.line.Display.AcceptLine()
		e.line.History.Accept(false, false, io.EOF)
	}
}

// complete handles Tab. It inserts what all the completions have in common, or else lists them. At the start of a line
// it indents.
func (e *Editor) complete() {
	line, cursor := e.line.Line(), e.line.Cursor()
	before := string((*line)[:cursor.Pos()])
	if margin := strings.TrimRight(before, " "); strings.HasSuffix(margin, "\n") {
		cursor.InsertAt(' ', ' ')
		return
	}
	word, candidates := e.language.Complete(before, string((*line)[cursor.Pos():]))
	common, typed := commonStart(candidates), len([]rune(word))
	if len(candidates) > 1 && len(common) <= typed {
		e.line.Keymap.Commands()["possible-completions"]()
	} else if len(candidates) > 0 {
		cursor.Move(-typed)
		line.Cut(cursor.Pos(), cursor.Pos()+typed)
		cursor.InsertAt(common...)
	}
}

// commonStart returns the longest prefix that some words share, ignoring case. It is spelled as in the first word.
func commonStart(words []string) (common []rune) {
	for i, word := range words {
		letters, n := []rune(word), 0
		for n < min(len(common), len(letters)) && unicode.ToLower(common[n]) == unicode.ToLower(letters[n]) {
			n++
		}
		common = common[:n]
		if i == 0 {
			common = letters
		}
	}
	return common
}

// menu returns the completions in the library's form. The library replaces all the text since the last blank, so each
// completion starts with that text.
func (e *Editor) menu(line []rune, cursor int) readline.Completions {
	before := string(line[:cursor])
	word, candidates := e.language.Complete(before, string(line[cursor:]))
	lead := strings.TrimSuffix(before[len(strings.TrimRightFunc(before, func(c rune) bool { return !unicode.IsSpace(c) })):], word)
	choices := make([]readline.Completion, len(candidates))
	for i, candidate := range candidates {
		choices[i] = readline.Completion{Value: lead + candidate, Display: candidate}
	}
	menu := readline.CompleteRaw(choices)
	menu.PREFIX = lead + word
	return menu
}
