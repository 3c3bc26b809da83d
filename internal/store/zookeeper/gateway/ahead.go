package gateway

import (
	"path"
	"slices"
	"time"

	"geosync/internal/store/zookeeper/wire"
)

const (
	// maxBacklog is how many of a broker's requests are looked at while a write waits.
	maxBacklog = 64
	// maxPathBytes bounds the work of comparing paths, which grows with the square of their depth.
	maxPathBytes = 1 << 10
)

// queued is a request that was looked at before its turn.
type queued struct {
	request
	paths  []string // nil if no write may pass it
	logged *change  // if it is a logged multi
}

// headStart is a multi that is tried before its turn.
type headStart struct {
	tried  chan struct{}
	flight *flight // set before tried closes; nil if the multi must wait for its turn
}

// awaitFlight says whether a flight has landed before its bounce is due. That is later
// while it holds up no other request, since a bounce only adds to its own wait.
//
// A broker sends the writes of all its callers on one session. So that they can
// share a group commit, its later multis start meanwhile, unless they bear on a
// znode of an earlier request. Replies keep their order.
func (c *conn) awaitFlight(ch change, f *flight) bool {
	if f.hasLanded() {
		return true
	}
	timer := time.NewTimer(time.Until(ch.arrived.Add(c.g.opts.BounceAlone)))
	defer timer.Stop()
	earlier := znodes{}
	blocked := !c.broker.Load() || slices.ContainsFunc(ch.paths(), isLong)
	if !blocked {
		earlier.add(ch.paths())
	}
	for next := 0; ; {
		for ; !blocked && next < len(c.backlog); next++ {
			blocked = !c.startEarly(&c.backlog[next], earlier)
		}
		queue := c.queue
		if len(c.backlog) > 0 {
			timer.Reset(time.Until(ch.arrived.Add(c.g.opts.BounceAfter)))
			if blocked || len(c.backlog) == maxBacklog {
				queue = nil
			}
		}
		select {
		case r := <-queue:
			c.backlog = append(c.backlog, c.g.lookAt(r))
			continue
		case <-f.done:
		case <-timer.C:
		case <-c.ctx.Done():
		}
		return f.hasLanded()
	}
}

// startEarly tries q if it is a logged multi, and says whether later ones may be tried too.
func (c *conn) startEarly(q *queued, earlier znodes) bool {
	if q.paths == nil {
		return false
	}
	if q.logged != nil && q.early == nil {
		if slices.ContainsFunc(q.paths, earlier.related) {
			return false
		}
		ch := *q.logged
		early := &headStart{tried: make(chan struct{})}
		q.early = early
		c.tasks.Go(func() {
			defer close(early.tried)
			early.flight = c.launchEarly(ch)
		})
	}
	earlier.add(q.paths)
	return true
}

// launchEarly returns nil if the multi must wait for its turn, where any failure comes up again.
func (c *conn) launchEarly(ch change) *flight {
	keys := claimKeys(c.link.Granted.Session, ch)
	if _, _, resent := c.g.pending.find(keys); resent || c.g.open.Err() != nil {
		return nil
	}
	isUnproven := c.mayGoUnproven(ch)
	if !isUnproven && !c.passesDryRun(c.ctx, ch) {
		return nil
	}
	f, _ := c.launch(keys, ch, isUnproven)
	return f
}

// started returns the flight that a multi got before its turn, or nil.
func (h *headStart) started() *flight {
	if h == nil {
		return nil
	}
	<-h.tried
	return h.flight
}

func (g *Gateway) lookAt(r request) queued {
	q := queued{request: r}
	if r.IsRead() {
		q.paths = r.ReadPaths()
	} else if r.Op == wire.OpMulti {
		if ch, err := g.parse(r); err == nil && len(ch.ops) == len(ch.writes) && !slices.ContainsFunc(ch.writes, isRefresh) {
			q.paths = ch.paths()
			q.logged = &ch
		}
	}
	if slices.ContainsFunc(q.paths, isLong) {
		return queued{request: r}
	}
	return q
}

func isLong(p string) bool { return len(p) > maxPathBytes }

// znodes maps each path in the set to true, and their other ancestors to false.
type znodes map[string]bool

func (z znodes) add(paths []string) {
	for _, p := range paths {
		z[p] = true
		for p = path.Dir(p); len(p) > 1; p = path.Dir(p) {
			if _, known := z[p]; known {
				break
			}
			z[p] = false
		}
	}
}

// related says whether p is in the set, or above or below one that is.
func (z znodes) related(p string) bool {
	_, found := z[p]
	for !found && len(p) > 1 {
		p = path.Dir(p)
		found = z[p]
	}
	return found
}
