package gateway

import (
	"maps"
	"slices"
	"sync"
	"time"

	"geosync/internal/store"
	"geosync/internal/store/zookeeper/wire"
)

// A write whose answer was lost with a connection is resent on the next, where it may collide with
// itself. Pulsar then reads the znode and makes its change anew, which the leader must not take for another.

const (
	// resendTime is how long after connecting a client may still be resending.
	resendTime = 10 * time.Second
	// repeatTime is how long after connecting it may still be backing off.
	repeatTime = 30 * time.Second
	// landingTime is how long after its connection broke a write may still be made.
	landingTime = 2 * time.Second
)

type sessionPath struct {
	session int64
	path    string
}

// collisions has, for a session's write to a path that may have collided with itself, when its client connected.
type collisions struct {
	mu sync.Mutex
	at map[sessionPath]time.Time
}

func (c *conn) noteFailure(op store.Op, code wire.Code) {
	if code != wire.BadVersion || time.Since(c.connected) >= resendTime {
		return
	}
	all := &c.g.collisions
	all.mu.Lock()
	defer all.mu.Unlock()
	maps.DeleteFunc(all.at, func(_ sessionPath, at time.Time) bool { return time.Since(at) >= repeatTime })
	all.at[sessionPath{c.link.Granted.Session, op.Path}] = c.connected
}

func (all *collisions) flagRepeats(session int64, ops []store.Op) []store.Op {
	all.mu.Lock()
	defer all.mu.Unlock()
	if len(all.at) == 0 {
		return ops
	}
	ops = slices.Clone(ops)
	for i, op := range ops {
		if age := time.Since(all.at[sessionPath{session, op.Path}]); age < repeatTime {
			ops[i].Repeats = max(age-landingTime, time.Nanosecond)
		}
	}
	return ops
}
