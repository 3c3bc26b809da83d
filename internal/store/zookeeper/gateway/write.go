package gateway

import (
	"context"
	"errors"
	"slices"
	"time"

	"geosync/internal/store"
	"geosync/internal/store/zookeeper/wire"
)

// change is a request whose every op is logged.
type change struct {
	request
	writes []wire.Write // as the client sent them
	ops    []store.Op   // the logged ones, as the Writer takes them
}

func (g *Gateway) parse(r request) (change, error) {
	writes, err := wire.ParseWrites(r.Request)
	ch := change{request: r, writes: writes}
	for _, w := range writes {
		if op, logged := g.logged(w); logged {
			op.By = r.by
			ch.ops = append(ch.ops, op)
		}
	}
	return ch, err
}

func (ch change) paths() (paths []string) {
	for _, w := range ch.writes {
		paths = append(paths, w.Path)
	}
	return paths
}

// write sends a write to ZooKeeper or through the log.
func (c *conn) write(r request) error {
	ch, err := c.g.parse(r)
	if err != nil {
		return err
	}
	if c.misses != nil { // an earlier read may be made again, and must not see this write
		if err := c.flush(); err != nil {
			return err
		}
	}
	switch {
	case slices.ContainsFunc(ch.writes, isRefresh):
		return c.refresh(ch)
	case len(ch.ops) == 0:
		return c.forwardWrite(ch)
	case len(ch.ops) < len(ch.writes):
		return c.bounce(r)
	case r.Op == wire.OpMulti:
		return c.writeMulti(ch)
	default:
		return c.writePlain(ch)
	}
}

// logged returns the op that w asks for, or false if w stays out of the log.
func (g *Gateway) logged(w wire.Write) (store.Op, bool) {
	path, inside := g.chroot.Strip(w.Path)
	op := store.Op{Path: path, Data: w.Data, Version: int64(w.Version), Attrs: wire.Attrs(w.ACL)}
	switch w.Op {
	case wire.OpSetData:
		op.Verb = store.Set
	case wire.OpDelete:
		op.Verb = store.Delete
	case wire.OpCreate, wire.OpCreate2:
		if w.Flags == 0 && len(w.Data) > 0 { // an empty znode only holds children
			op.Verb = store.Create
		}
	}
	return op, inside && op.Verb != 0 && g.opts.Logged(path)
}

func (c *conn) forwardWrite(ch change) error {
	for _, w := range ch.writes {
		if path, inside := c.g.chroot.Strip(w.Path); inside && w.Op != wire.OpCheck {
			c.g.pending.outdate(path, c.link.Granted.Session)
		}
	}
	return c.forward(ch.request)
}

// writePlain blocks the session, since Pulsar does not resend a plain write.
func (c *conn) writePlain(ch change) error {
	passed, err := c.checkOrReject(ch)
	if !passed {
		return err
	}
	result := c.g.commit(c.link.Granted.Session, ch.ops, c.g.opts.PlainDeadline)
	if result.Outcome == store.Committed {
		c.g.pending.outdate(ch.ops[0].Path, c.link.Granted.Session)
	}
	return c.conclude(ch, result, time.Now(), func() bool { return true })
}

// writeMulti starts a flight, or finds the one that ch is a resend of, and
// waits for it until the bounce is due. Even a multi that is overdue when its
// turn comes is started, or a long queue would never make progress.
func (c *conn) writeMulti(ch change) error {
	keys := claimKeys(c.link.Granted.Session, ch)
	f := ch.early.started()
	var first int
	var overlaps bool
	if f == nil {
		f, first, overlaps = c.g.pending.find(keys)
	}
	if f == nil && (overlaps || c.g.open.Err() != nil) {
		return c.bounce(ch.request)
	}
	if f == nil {
		passed, err := c.checkOrReject(ch)
		if !passed {
			return err
		}
		f, err = c.g.launch(keys, ch)
		if errors.Is(err, errFull) {
			c.g.metrics.count(store.Refused)
			c.g.log.warn("the gateway refused a write: too many are pending", "path", ch.ops[0].Path)
			return c.answer(ch.request, wire.Reply{Code: wire.SystemError})
		} else if err != nil {
			return c.bounce(ch.request)
		}
	}
	if !c.await(ch, f) {
		return c.bounce(ch.request)
	}
	result := f.result
	if len(keys) < len(f.keys) && f.void() {
		return c.writeMulti(ch) // the flight's claims are gone, so this starts anew
	}
	if result.Outcome == store.Committed {
		result.Stats = result.Stats[first : first+len(keys)]
	}
	return c.conclude(ch, result, f.landed, func() bool { return c.g.pending.claim(f, first, len(keys)) })
}

// launch starts the flight of a multi that has passed its check.
func (g *Gateway) launch(keys []claimKey, ch change) (*flight, error) {
	f, err := g.pending.start(keys, len(ch.Body))
	if err == nil {
		g.tasks.Go(func() { g.pending.finish(f, g.commit(keys[0].session, ch.ops, g.opts.FinalDeadline)) })
	}
	return f, err
}

// commit runs a write, which outlives the connection that brought it.
func (g *Gateway) commit(session int64, ops []store.Op, limit time.Duration) store.Result {
	ctx, cancel := context.WithTimeout(g.ctx, limit)
	defer cancel()
	start := time.Now()
	result := g.opts.Writer.Write(ctx, g.collisions.flagRepeats(session, ops))
	g.metrics.duration.Observe(time.Since(start).Seconds())
	// A standby's Writer relays these from another process.
	switch {
	case result.Outcome == store.Split && len(ops) == 1: // a bounce would repeat for ever
		result = store.Result{Outcome: store.Refused, Reason: "the write is too large"}
	case result.Outcome == store.Unlogged && len(ops) > 1:
		result.Outcome = store.Split
	case outcomeLabels[result.Outcome] == "",
		result.Outcome == store.Committed && len(result.Stats) != len(ops),
		result.Outcome == store.Impossible && (result.Index < 0 || result.Index >= len(ops) || wire.CodeOf(result.Verdict) == wire.OK):
		result = store.Result{Outcome: store.InDoubt, Reason: "the leader's answer does not fit the write"}
	}
	g.metrics.count(result.Outcome)
	switch result.Outcome {
	case store.Refused:
		g.log.warn("a write was refused", "path", ops[0].Path, "ops", len(ops), "reason", result.Reason)
	case store.InDoubt:
		g.log.warn("a write is in doubt", "path", ops[0].Path, "ops", len(ops), "reason", result.Reason)
	}
	return result
}

// conclude tells the client how a write ended. It claims the result last, so
// that a resend still finds it if the connection breaks before then.
func (c *conn) conclude(ch change, result store.Result, landed time.Time, claim func() bool) error {
	var reply wire.Reply
	if result.Outcome == store.Committed || result.Outcome == store.Impossible {
		// The client's server may lag; it must show what the leader saw or did.
		synced, err := c.syncSince(landed)
		switch {
		case err != nil:
			return err
		case synced.Code != wire.OK && ch.Op == wire.OpMulti:
			return c.bounce(ch.request)
		case synced.Code != wire.OK:
			result.Outcome = store.InDoubt
		}
		reply.Zxid = synced.Zxid
	}
	if !claim() {
		return c.bounce(ch.request)
	}
	switch result.Outcome {
	case store.Committed:
		stats := make([]wire.Stat, len(result.Stats))
		for i, stat := range result.Stats {
			stats[i] = wire.NativeStat(stat)
		}
		if ch.Op == wire.OpMulti {
			reply.Body = wire.MultiResult(ch.writes, stats)
		} else {
			reply.Body = ch.writes[0].Result(stats[0])
		}
	case store.Impossible:
		c.noteFailure(ch.ops[result.Index], wire.CodeOf(result.Verdict))
		reply = ch.failure(reply.Zxid, result.Index, wire.CodeOf(result.Verdict))
	case store.Refused:
		reply.Code = wire.SystemError
	case store.InDoubt:
		reply.Code = wire.OperationTimeout
	case store.Split:
		return c.bounce(ch.request)
	case store.Unlogged:
		return c.forwardWrite(ch)
	}
	return c.answer(ch.request, reply)
}

// failure is ZooKeeper's reply when the op at index fails.
func (ch change) failure(zxid int64, index int, verdict wire.Code) wire.Reply {
	if ch.Op == wire.OpMulti {
		return wire.Reply{Zxid: zxid, Body: wire.MultiFailure(len(ch.writes), index, verdict)}
	}
	return wire.Reply{Zxid: zxid, Code: verdict}
}

var syncBody = wire.SyncRequest().Body

// syncSince lets the writes that land together share one sync.
func (c *conn) syncSince(landed time.Time) (wire.Reply, error) {
	if c.syncedAt.After(landed) {
		err := c.flush() // or an earlier read could show the client a later zxid
		return wire.Reply{Zxid: c.link.Zxid()}, err
	}
	sent := time.Now()
	reply, err := c.link.Call(c.ctx, wire.OpSync, syncBody)
	if err == nil && reply.Code == wire.OK {
		c.syncedAt = sent
	}
	return reply, err
}
