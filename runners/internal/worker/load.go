package worker

import (
	"sync"
	"time"
)

// lullLength is longer than a runner usually takes to start the bundle that another's output calls for.
const lullLength = 5 * time.Millisecond

// A load is the job.Load of a runner that would take in any amount, worked out from the bundles that it runs.
// It is safe for concurrent use.
type load struct {
	mutex    sync.Mutex
	sources  map[string]bool // the stages that have asked to be resumed
	working  int             // bundles of the other stages
	lastEnd  time.Time       // of any bundle
	lastWork time.Time       // the end of one that counted as working
	lulls    int64
}

// begin records the start of a stage's bundle, and returns the function to call at its end.
func (l *load) begin(stage string) (end func(resumes bool)) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	l.noteLull()
	isWork := !l.sources[stage]
	if isWork {
		l.working++
	}
	return func(resumes bool) {
		l.mutex.Lock()
		defer l.mutex.Unlock()
		l.noteLull()
		l.lastEnd = time.Now()
		if isWork {
			l.working, l.lastWork = l.working-1, l.lastEnd
		}
		if resumes && l.sources == nil {
			l.sources = map[string]bool{stage: true}
		} else if resumes {
			l.sources[stage] = true
		}
	}
}

func (l *load) noteLull() {
	if l.working == 0 && time.Since(l.lastEnd) >= lullLength {
		l.lulls++
	}
}

// Lulls returns a count that grows whenever only sources are running.
func (l *load) Lulls() int64 {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	l.noteLull()
	return l.lulls
}

// Quiet returns for how long only sources have been running.
func (l *load) Quiet() time.Duration {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if l.working > 0 {
		return 0
	}
	return time.Since(l.lastWork)
}
