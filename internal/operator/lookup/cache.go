package lookup

import (
	"container/list"
	"sync"
	"time"

	"github.com/beamcql/beamcql/internal/connector"
)

// cache holds the most recently used answers, up to a number of rows. It is safe for concurrent use.
type cache struct {
	mu      sync.Mutex
	room    int64         // the rows that it may still take
	size    int64         // its room when empty
	ttl     time.Duration // 0 for no limit
	entries map[string]*list.Element
	byUse   list.List // of entry, the latest first
}

type entry struct {
	key    string
	answer connector.Answer
	stored time.Time
}

func weight(a connector.Answer) int64 { return int64(max(a.Rows, 1)) }

func newCache(rows int64, ttl time.Duration) *cache {
	return &cache{room: rows, size: rows, ttl: ttl, entries: map[string]*list.Element{}}
}

func (c *cache) get(key string) (connector.Answer, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	element := c.entries[key]
	if element == nil {
		return connector.Answer{}, false
	}
	e, _ := element.Value.(entry)
	if c.ttl > 0 && time.Since(e.stored) >= c.ttl {
		c.remove(element)
		return connector.Answer{}, false
	}
	c.byUse.MoveToFront(element)
	return e.answer, true
}

func (c *cache) put(key string, answer connector.Answer) {
	if weight(answer) > c.size {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if older := c.entries[key]; older != nil {
		c.remove(older)
	}
	for c.room < weight(answer) {
		c.remove(c.byUse.Back())
	}
	c.entries[key] = c.byUse.PushFront(entry{key, answer, time.Now()})
	c.room -= weight(answer)
}

func (c *cache) remove(element *list.Element) {
	e, _ := c.byUse.Remove(element).(entry)
	delete(c.entries, e.key)
	c.room += weight(e.answer)
}
