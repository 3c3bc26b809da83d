package core

import (
	"time"

	"geosync/policy/merge"
)

// maxOwnLead is how far ahead of its broker's clock a sidecar stamps.
const maxOwnLead = time.Minute

// brokerClock is what a broker's clock said, or zero, and when.
type brokerClock struct{ said, at time.Time }

// Clock returns now, unless that is far ahead of the broker's clock. What has passed
// since the broker was asked is by the monotonic clock, so a jump meanwhile is caught too.
func (c *Core) Clock(now time.Time) time.Time {
	if c.brokerClock.said.IsZero() {
		return now
	}
	brokers := c.brokerClock.said.Add(now.Sub(c.brokerClock.at))
	if now.UnixMilli() > brokers.Add(maxOwnLead).UnixMilli() {
		return brokers
	}
	return now
}

// millis keeps stamps positive, whatever the clock says.
func (t *term) millis() int64 { return max(t.Clock(t.now).UnixMilli(), 1) }

// horizon is the latest time that a peer's write may have, or 0 for any.
func (t *term) horizon() int64 {
	if t.MaxClockLead == 0 {
		return 0
	}
	return t.now.UnixMilli() + t.MaxClockLead.Milliseconds()
}

// jumps reports whether a merge may have taken a key far ahead. Once it is there, each later write is too.
func (t *term) jumps(before, after merge.State) bool {
	return before.Latest() <= t.horizon() || after.Latest() > before.Latest()+t.MaxClockLead.Milliseconds()
}
