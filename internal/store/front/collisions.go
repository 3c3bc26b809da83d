package front

import (
	"maps"
	"slices"
	"sync"
	"time"

	"geosync/internal/store"
)

// A write whose answer was lost with a connection is resent on the next, where it may collide with
// itself. Pulsar then reads the key and makes its change anew, which the leader must not take for another.

const (
	// repeatTime is how long after connecting a client may still be backing off.
	repeatTime = 30 * time.Second
	// landingTime is how long after its connection broke a write may still be made.
	landingTime = 2 * time.Second
)

type clientPath[C comparable] struct {
	client C
	path   string
}

// Collisions has the writes that may have collided with themselves, by client. The zero value is ready.
type Collisions[C comparable] struct {
	mu        sync.Mutex
	connected map[clientPath[C]]time.Time
}

// Note takes a write that has met another version, soon after its client connected.
func (c *Collisions[C]) Note(client C, path string, connected time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.connected == nil {
		c.connected = map[clientPath[C]]time.Time{}
	}
	maps.DeleteFunc(c.connected, func(_ clientPath[C], at time.Time) bool { return time.Since(at) >= repeatTime })
	c.connected[clientPath[C]{client, path}] = connected
}

// Flag returns a client's ops with Repeats set.
func (c *Collisions[C]) Flag(client C, ops []store.Op) []store.Op {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.connected) == 0 {
		return ops
	}
	ops = slices.Clone(ops)
	for i, op := range ops {
		if age := time.Since(c.connected[clientPath[C]{client, op.Path}]); age < repeatTime {
			ops[i].Repeats = max(age-landingTime, time.Nanosecond)
		}
	}
	return ops
}
