package main

import (
	"fmt"
	"os"
	"sync"
	"time"

	"golang.org/x/term"

	"github.com/beamcql/beamcql/internal/diag"
	"github.com/beamcql/beamcql/sdk"
)

// progressLine is one line on a terminal that is drawn again and again. It also stands in for standard output,
// so that it can get out of the way of rows.
type progressLine struct {
	started time.Time
	stdout  *os.File

	mutex   sync.Mutex
	drawn   bool
	printed bool // rows may have left the cursor anywhere
}

const eraseLine = "\r\x1b[K"

func progressText(summary sdk.Summary, elapsed time.Duration) string {
	var in, out, bad int64
	for _, s := range summary.Streams {
		in, out, bad = in+s.In, out+s.Out, bad+s.Bad
	}
	text := fmt.Sprintf("%.0f s  %s in  %s out", elapsed.Seconds(), grouped(in), grouped(out))
	if bad > 0 {
		text += fmt.Sprintf("  %s bad", grouped(bad))
	}
	if summary.BytesTotal > 0 {
		text += fmt.Sprintf("  %d%% read", 100*summary.BytesRead/summary.BytesTotal)
	}
	return text
}

func (p *progressLine) show(summary sdk.Summary) {
	text := progressText(summary, time.Since(p.started))
	if width, _, err := term.GetSize(int(os.Stderr.Fd())); err == nil && width > 2 {
		text = diag.Shorten(text, width-2) // a line that wraps cannot be erased
	}
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if !p.printed {
		fmt.Fprint(os.Stderr, eraseLine+text)
		p.drawn = true
	}
}

func (p *progressLine) erase() {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.drawn {
		fmt.Fprint(os.Stderr, eraseLine)
	}
	p.drawn, p.printed = false, true
}

func (p *progressLine) Write(text []byte) (int, error) {
	p.erase()
	return p.stdout.Write(text)
}

// Fd lets the SDK see whether rows go to a terminal.
func (p *progressLine) Fd() uintptr { return p.stdout.Fd() }
