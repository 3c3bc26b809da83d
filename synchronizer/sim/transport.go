package sim

import (
	"bytes"
	"context"
	"errors"
	"iter"
	"slices"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"

	"geosync/internal/store"
	oxiakeys "geosync/internal/store/oxia/keys"
	"geosync/internal/store/oxia/wire"
	"geosync/synchronizer/core"
)

// transport is a term's wire.Transport to Oxia.
type transport struct {
	*term
	oxia  *oxia
	lease *oxiakeys.Lease
	// suspend and resume are those of the job that runs, if its calls are to take time.
	suspend func() bool
	resume  func()
}

// start runs a job as a coroutine, which waits wherever it calls the store.
func (t *transport) start(job func(context.Context)) {
	var suspend func() bool
	next, stop := iter.Pull(func(yield func(struct{}) bool) {
		suspend = func() bool { return yield(struct{}{}) }
		t.suspend = suspend
		job(context.Background())
	})
	t.stops = append(t.stops, stop)
	t.resume = func() {
		t.suspend = suspend
		next()
		t.suspend = nil
	}
	t.after(0, t.resume)
}

func (t *transport) Layout(ctx context.Context) (wire.Layout, error) {
	return t.oxia.namespace.Layout(ctx)
}

func (t *transport) Do(ctx context.Context, calls ...*wire.Call) {
	if t.suspend == nil || len(calls) == 0 {
		t.oxia.namespace.Do(ctx, calls...)
		return
	}
	if t.threatens(pause, 1) || t.changesNothing() && t.threatens(pause, 20) {
		t.fire(pause, t.id)
		t.pause()
	}
	open := len(calls)
	for _, call := range calls {
		call.Err = errNoAnswer
		t.after(0, func() {
			t.send(call, func() {
				open--
				if open == 0 {
					t.resume()
				}
			})
		})
	}
	t.suspend()
}

// changesNothing reports whether the Apply under way writes a key's own bytes again, which no successor need do.
func (t *transport) changesNothing() bool {
	return slices.ContainsFunc(t.applying, func(op store.Op) bool {
		return op.Verb == store.Set && op.Version == t.oxia.Get(op.Path).Stat.Version && bytes.Equal(op.Data, t.Doc(op.Path))
	})
}

// send has a call carried out, whatever becomes of its sender. A write may time out, and land long after.
func (t *transport) send(call *wire.Call, done func()) {
	request, isWrite := call.Request.(*wire.WriteRequest)
	if isWrite && len(t.applying) > 0 && t.threatens(lateWrite, 4) {
		t.after(t.upTo(100*time.Millisecond), done)
		t.stir(3 * time.Second)
		t.world.after(pick(t.world, t.latency(), t.upTo(time.Second), t.upTo(3*time.Second)), func() {
			t.fire(lateWrite, t.id)
			t.land(&wire.Call{Method: wire.Write, Request: request})
		})
		return
	}
	t.world.after(t.latency()/2, func() {
		t.land(call)
		t.after(0, done)
	})
}

// land carries a call out, and tells the checker and the watches what it has changed.
func (t *transport) land(call *wire.Call) {
	call.Err = t.term.lease.MayRead()
	if call.Err != nil {
		return
	}
	namespace := t.oxia.namespace
	before := namespace.Changed
	var changes []*wire.Change
	namespace.Changed = func(batch *wire.Changes) {
		changes = batch.Changes
		before(batch)
	}
	wasHalfMade := map[string]bool{}
	if request, isWrite := call.Request.(*wire.WriteRequest); isWrite {
		for _, put := range request.Puts {
			wasHalfMade[put.Key] = isKey(put.Key) && len(put.Value) > 0 && t.oxia.Get(put.Key).Ephemeral
		}
	}
	t.sabotage(call)
	namespace.Changed = before
	isHalfMade := t.oxia.keys.IsHalfMade(changes)
	for _, change := range changes {
		if wasHalfMade[change.GetKey()] && !isHalfMade {
			t.oxia.direct[change.GetKey()] = false
		}
		t.noteChange(change, isHalfMade)
	}
}

// sabotage carries out a call without the rule that the run's bug breaks.
func (t *transport) sabotage(call *wire.Call) {
	sent := *call
	if request, isWrite := proto.Clone(call.Request).(*wire.WriteRequest); isWrite {
		sent.Request = request
		for _, put := range request.Puts {
			isAdminKey := strings.HasPrefix(put.Key, "/admin/")
			switch {
			case t.bug == writeNamesNoVersion && isAdminKey, t.bug == leadIsNotProven && t.lease != nil && strings.HasSuffix(put.Key, "/fence"):
				put.Expected = nil
			case t.bug == equalBytesAreSkipped && isAdminKey && t.lease == nil && put.GetExpected() == t.oxia.Get(put.Key).Stat.Version && !t.oxia.Get(put.Key).Ephemeral:
				put.Expected = new(int64(wire.Absent))
			}
		}
	}
	if t.bug == sessionsStayOpen && call.Method == wire.CloseSession {
		sent.Method = wire.KeepSession
	}
	t.oxia.namespace.Do(context.Background(), &sent)
	call.Replies = sent.Replies
	call.Err = sent.Err
}

func (t *transport) noteChange(change *wire.Change, isHalfMade bool) {
	path := change.GetKey()
	isDelete := change.Event.Kind == wire.Event_DELETED
	if path == store.CheckpointPath(t.name) {
		t.monitor.Checkpointed(t.oxia.Checkpoint())
		t.stir(0)
	}
	if !isKey(path) {
		return
	}
	op := store.Op{Verb: store.Set, Path: path, Data: t.Doc(path)}
	if isDelete {
		op.Verb = store.Delete
	}
	t.tracef(t.id, "writes %s: %s (half made: %t)", path, op.Data, isHalfMade)
	isOwn := slices.ContainsFunc(t.applying, func(own store.Op) bool { return own.Path == path && bytes.Equal(own.Data, op.Data) })
	if isOwn {
		t.oxia.direct[path] = t.oxia.direct[path] && isHalfMade
		t.monitor.Landed([]store.Op{op})
		t.interruptBatch(path)
	} else {
		t.monitor.Landed(nil)
	}
	switch {
	case !isHalfMade:
		t.changed(op)
	case isDelete:
		delete(t.inUse, path)
		t.checker.Met["half-made key that went with its session"]++
	}
}

// interruptBatch may end the process, or have a key written directly, between that key's change and its checkpoint.
func (t *transport) interruptBatch(path string) {
	if !t.threatens(directWrite, 4) {
		return
	}
	t.world.after(t.latency(), func() { t.administerDirectly(path) })
	if !t.sidecar.ended && t.strikes(crash, 50) {
		t.crash()
	}
}

// expire ends the sessions of the term's creates, as if no successor had come in time.
func (t *transport) expire() {
	if t.lease == nil || !t.strikes(sessionExpiry, 50) {
		return
	}
	for _, session := range t.lease.Sessions() {
		t.land(&wire.Call{Method: wire.CloseSession, Request: session})
	}
}

func (t *transport) leads(context.Context) error {
	if t.leader() != t.term {
		return store.ErrDeposed
	}
	return nil
}

// claim calls then once the term has its lease.
func (t *transport) claim(then func()) {
	t.start(func(ctx context.Context) {
		lease, err := oxiakeys.Keys{Transport: t, Cluster: t.name}.Claim(ctx, strings.ReplaceAll(t.actor, "/", "-"), t.leads)
		t.lease = lease
		if err != nil {
			then = t.end
		}
		t.after(0, then)
	})
}

func (t *transport) apply(e core.Apply) {
	t.start(func(ctx context.Context) {
		var stats []store.Stat
		err := t.leads(ctx)
		if err == nil {
			stats, err = t.lease.Apply(ctx, e.Ops, e.Checkpoint)
		}
		if len(store.Landed(err)) > 0 {
			t.checker.Met["batch that landed in part"]++
		}
		if err == nil || errors.Is(err, store.ErrConflict) {
			t.applying = nil
		}
		t.answer(t.applied(e, stats, err))
	})
}
