package synchronizer

import (
	"time"

	"geosync/internal/wait"
)

// observe stands in for deliver, and only counts the keys that would come. The stored cursor stays, so they do come later.
func (l *link) observe() {
	waiting := map[string]bool{}
	for ok := true; ok; ok = wait.Beat(l.ctx, time.Second, l.wake) {
		l.mu.Lock()
		delivery, isNew := l.follower.Take()
		l.delivering = isNew
		l.mu.Unlock()
		for _, change := range delivery.Changes {
			if l.term.Record(change.Key.Path).Entry.State.Lacks(change.State) {
				waiting[change.Key.Path] = true
			}
		}
		l.mu.Lock()
		l.delivering = false
		l.waiting = len(waiting)
		l.noteDelay()
		l.mu.Unlock()
		if isNew {
			wait.Signal(l.wake) // more may be ready
		}
	}
}
