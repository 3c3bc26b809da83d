package sim

import (
	"time"

	"geosync/synchronizer/memory"
	"geosync/wal"
)

const (
	pollInterval = time.Second
	reopenPause  = 200 * time.Millisecond
)

// reader reads a log and polls its head, until that or a callback fails.
type reader struct {
	*scope
	source    *site
	reachable func() bool
	onHead    func(head wal.Position, asked time.Time) error
	onMessage func(wal.Message) error
	onError   func(error)
	log       *memory.Reader
	distance  time.Duration // the most that a message may be late, or 0
	rest      *scope        // the pause between two polls, while it lasts
	hurried   bool
}

func (r *reader) open(pause time.Duration, from wal.Position) {
	r.after(pause+r.source.latency(), func() {
		var err error
		r.log, err = r.source.log.Read(from)
		if r.connected() && r.survives(err) {
			r.next()
			r.poll()
		}
	})
}

func (r *reader) survives(err error) bool {
	if err != nil {
		r.source.stir(0)
		r.onError(err)
		r.ended = true
	}
	return err == nil
}

// connected lets the reader time out if its source is cut off.
func (r *reader) connected() bool {
	if !r.reachable() {
		r.after(r.source.upTo(pollInterval), func() { r.survives(errNoAnswer) })
	}
	return r.reachable()
}

func (r *reader) next() {
	if !r.live() || !r.connected() {
		return
	}
	m, ok, err := r.log.Next()
	if !ok && err == nil {
		r.source.wakers = append(r.source.wakers, r.next)
		return
	}
	r.source.stir(0)
	r.after(r.source.latency()+r.process.delay(slowLink, r.distance), func() {
		if r.survives(err) && r.survives(r.onMessage(m)) {
			r.next()
		}
	})
}

func (r *reader) poll() {
	if !r.connected() {
		return
	}
	head := r.log.Head()
	asked := r.process.clock(r.source.now)
	r.after(r.source.latency(), func() {
		if !r.survives(r.onHead(head, asked)) {
			return
		}
		r.rest = r.child()
		r.rest.after(pollInterval, r.hurry)
		if r.hurried {
			r.hurry()
		}
	})
}

// hurry polls now, or else right after the poll that is out.
func (r *reader) hurry() {
	r.hurried = r.rest == nil
	if !r.hurried {
		r.rest.ended = true
		r.rest = nil
		r.after(0, r.poll)
	}
}
