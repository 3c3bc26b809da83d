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
	// needsProof: it has been offered unproven, in vain.
	needsProof bool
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
	// Earlier requests must not be overtaken by the leader, nor see this write if they are made again.
	if len(ch.ops) > 0 || c.misses != nil {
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
	passed, err := c.proveOrReject(ch)
	if !passed {
		return err
	}
	ctx, cancel := context.WithTimeout(c.g.ctx, c.g.opts.PlainDeadline)
	defer cancel()
	result := c.g.commit(ctx, c.link.Granted.Session, ch.ops)
	if result.Outcome == store.Committed {
		c.g.pending.outdate(ch.ops[0].Path, c.link.Granted.Session)
	}
	return c.conclude(ch, result, func() bool { return true })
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
		isUnproven := !ch.needsProof && c.mayGoUnproven(ch)
		if !isUnproven {
			if passed, err := c.proveOrReject(ch); !passed {
				return err
			}
		}
		var err error
		f, err = c.launch(keys, ch, isUnproven)
		if errors.Is(err, errFull) {
			c.g.front.Count(store.Refused)
			c.g.front.Warn("the gateway refused a write: too many are pending", "path", ch.ops[0].Path)
			return c.answer(ch.request, wire.Reply{Code: wire.SystemError})
		} else if err != nil {
			return c.bounce(ch.request)
		}
	}
	if !c.awaitFlight(ch, f) {
		return c.bounce(ch.request)
	}
	result := f.result
	if len(keys) < len(f.keys) && f.void() {
		return c.writeMulti(ch) // the flight's claims are gone, so this starts anew
	}
	claim := func() bool { return c.g.pending.claim(f, first, len(keys)) }
	if result.Outcome == store.Unproven {
		claim()
		ch.early = nil
		ch.needsProof = true
		return c.writeMulti(ch)
	}
	if result.Outcome == store.Committed {
		result.Stats = result.Stats[first : first+len(keys)]
	}
	return c.conclude(ch, result, claim)
}

// launch starts the flight of a multi. One that the leader wants proven, and that fails
// its dry run, lands as Unproven: its answer is for the connection that has its turn.
func (c *conn) launch(keys []claimKey, ch change, isUnproven bool) (*flight, error) {
	g, session := c.g, keys[0].session
	f, err := g.pending.start(keys, len(ch.Body))
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(g.ctx, g.opts.FinalDeadline)
	ops := slices.Clone(ch.ops)
	for i := range ops {
		ops[i].Unproven = isUnproven
	}
	g.tasks.Go(func() {
		defer cancel()
		result := g.commit(ctx, session, ops)
		if result.Outcome == store.Unproven && c.passesDryRun(ctx, ch) {
			result = g.commit(ctx, session, ch.ops)
		}
		g.pending.finish(f, result)
	})
	return f, nil
}

// commit runs a write, which outlives the connection that brought it.
func (g *Gateway) commit(ctx context.Context, session int64, ops []store.Op) store.Result {
	return g.front.Commit(ctx, g.collisions.Flag(session, ops))
}

// conclude tells the client how a write ended. It claims the result last, so
// that a resend still finds it if the connection breaks before then.
func (c *conn) conclude(ch change, result store.Result, claim func() bool) error {
	if err := c.flush(); err != nil {
		return err
	}
	var reply wire.Reply
	if result.Outcome == store.Committed || result.Outcome == store.Impossible {
		reply.Zxid = c.link.Zxid() // the write's own may be ahead of events that the client has yet to get
		c.owesSync = true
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
	case store.Split, store.Unproven:
		return c.bounce(ch.request)
	case store.Unlogged:
		return c.forwardWrite(ch)
	}
	return c.answer(ch.request, reply)
}

// resendTime is how long after connecting a client may still be resending.
const resendTime = 10 * time.Second

func (c *conn) noteFailure(op store.Op, code wire.Code) {
	if code == wire.BadVersion && time.Since(c.connected) < resendTime {
		c.g.collisions.Note(c.link.Granted.Session, op.Path, c.connected)
	}
}

// failure is ZooKeeper's reply when the op at index fails.
func (ch change) failure(zxid int64, index int, verdict wire.Code) wire.Reply {
	if ch.Op == wire.OpMulti {
		return wire.Reply{Zxid: zxid, Body: wire.MultiFailure(len(ch.writes), index, verdict)}
	}
	return wire.Reply{Zxid: zxid, Code: verdict}
}
