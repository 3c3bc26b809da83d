package policy

import "slices"

// lookahead is how far ahead a loss counts, in seconds.
const lookahead = 3600

// Contents is what one topic or partition has. Times are in seconds, and as long as they may be.
type Contents struct {
	// Own is its topic-level policies, which override the namespace's.
	Own       Policies
	Producers bool
	Inflow    float64 // bytes a second
	Idle      float64
	// Stored counts all its bytes, and Retained those that no cursor waits for.
	Stored, Retained int64
	RetainedAge      float64
	Cursors          []Cursor
}

// Cursor is a subscription, or geo-replication to one cluster.
type Cursor struct {
	Backlog, Bytes int64
	Age            float64 // of the oldest message in the backlog
	// Pace is how many bytes of it are being read a second.
	Pace float64
	// Subscription is false for geo-replication. Expires says that nothing lasting keeps it from expiring.
	Subscription, Expires bool
	Idle                  float64
}

// Loss is the most that lower limits would destroy within the hour. The JSON names are a contract with scripts.
type Loss struct {
	// Fields names the settings that would do it.
	Fields []string `json:"fields"`
	// Backlog counts unacknowledged messages, a batch as one.
	Backlog       int64 `json:"backlog"`
	RetainedBytes int64 `json:"retainedBytes"`
	Subscriptions int   `json:"subscriptions"`
	Topics        int   `json:"topics"`
	// Partial says that the broker did not answer for every topic.
	Partial bool `json:"partial"`
}

// Add returns the sum of two losses.
func (l Loss) Add(other Loss) Loss {
	names := slices.Concat(l.Fields, other.Fields)
	slices.Sort(names)
	return Loss{
		slices.Compact(names), l.Backlog + other.Backlog, l.RetainedBytes + other.RetainedBytes,
		l.Subscriptions + other.Subscriptions, l.Topics + other.Topics, l.Partial || other.Partial,
	}
}

// UnknownLoss is the loss where the broker cannot say.
func UnknownLoss(before, after Limits) Loss {
	return Loss{Fields: before.Tightened(after), Partial: true}
}

// MayLose reports whether the topic may lose anything, whatever its own policies are.
func (c Contents) MayLose(before, after Limits) bool {
	tightened := before.Tightened(after)
	return len(c.Loss(before, after).Fields) > 0 || slices.Contains(tightened, inactivity) || slices.Contains(tightened, retention) && c.Stored > 0
}

// Loss returns what the topic would lose if its namespace's limits changed.
func (c Contents) Loss(before, after Limits) (loss Loss) {
	before = before.With(c.Own)
	after = after.With(c.Own)
	for _, cursor := range c.Cursors {
		loss = loss.Add(cursor.loss(before, after, c.Inflow))
	}
	tooOld := after.RetainFor < before.RetainFor && c.RetainedAge+lookahead > after.RetainFor
	tooMuch := after.RetainBytes < before.RetainBytes && float64(c.Stored)+c.Inflow*lookahead > after.RetainBytes
	if c.Retained > 0 && (tooOld || tooMuch) {
		loss = loss.Add(Loss{Fields: []string{retention}, RetainedBytes: c.Retained})
	}
	busy := c
	busy.Idle = 0 // it is only known to be no more
	if c.isCollected(after) && !busy.isCollected(before) {
		causes := minus(before.Tightened(after), []string{ttl, quotas, expiry})
		loss = loss.Add(Loss{Fields: causes, Topics: 1})
	}
	return loss
}

// wait returns how long the backlog stays unread, up to the lookahead.
func (c Cursor) wait() float64 {
	if c.Pace <= 0 {
		return lookahead
	}
	return min(float64(c.Bytes)/c.Pace, lookahead)
}

func (c Cursor) loss(before, after Limits, inflow float64) (loss Loss) {
	age, bytes := c.Age+c.wait(), float64(c.Bytes)+inflow*c.wait()
	if c.Backlog > 0 && after.TTL < before.TTL && age > after.TTL {
		loss.Fields = append(loss.Fields, ttl)
	}
	tooOld := after.EvictAge < before.EvictAge && age > after.EvictAge
	tooMuch := after.EvictBytes < before.EvictBytes && bytes >= after.EvictBytes
	if c.Backlog > 0 && (tooOld || tooMuch) {
		loss.Fields = append(loss.Fields, quotas)
	}
	if c.Expires && after.Expiry < before.Expiry && c.Idle+lookahead > after.Expiry {
		loss.Fields = append(loss.Fields, expiry)
		loss.Subscriptions = 1
	}
	if len(loss.Fields) > 0 {
		loss.Backlog = c.Backlog
	}
	return loss
}

// isCollected reports whether a broker would delete the topic as inactive within the hour.
func (c Contents) isCollected(l Limits) bool {
	keeps := func(cursor Cursor) bool {
		return cursor.Subscription && (!l.WhenCaughtUp || cursor.Backlog > 0 && cursor.wait() == lookahead)
	}
	idle := c.Idle + lookahead
	retained := c.Stored > 0 && l.RetainFor > idle
	return l.Inactive < idle && !c.Producers && !retained && !slices.ContainsFunc(c.Cursors, keeps)
}
