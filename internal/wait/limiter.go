package wait

import (
	"sync"
	"time"
)

// Limiter lets only so many events pass in a period, such as lines of a log whose pace strangers set.
type Limiter struct {
	Most int
	Per  time.Duration

	mu     sync.Mutex
	since  time.Time
	events int
}

// Allow says whether an event may pass. The first of a period also gets how many in the last one did not.
func (l *Limiter) Allow(now time.Time) (suppressed int, ok bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if now.Sub(l.since) >= l.Per {
		suppressed = max(0, l.events-l.Most)
		l.since = now
		l.events = 0
	}
	l.events++
	return suppressed, l.events <= l.Most
}
