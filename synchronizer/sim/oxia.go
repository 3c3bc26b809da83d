package sim

import (
	"bytes"
	"context"
	"errors"
	"iter"
	"maps"
	"slices"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"

	"geosync/internal/store"
	oxiakeys "geosync/internal/store/oxia/keys"
	"geosync/internal/store/oxia/oxiatest"
	"geosync/internal/store/oxia/wire"
	"geosync/synchronizer/core"
)

// oxia is a store whose shards each take a write in their own time. Terms reach it through the real package keys.
type oxia struct {
	site      *site
	namespace *oxiatest.Namespace
	keys      oxiakeys.Keys // whose calls take no time
	direct    map[string]bool
	nodes     map[string]store.Node // as read since the last change
}

func newOxia(s *site) *oxia {
	o := &oxia{site: s, direct: map[string]bool{}, nodes: map[string]store.Node{}}
	o.namespace = oxiatest.New(pick(s.world, 1, 2, 3), func() int64 { return epoch.Add(s.now).UnixMilli() })
	o.namespace.Changed = func(*wire.Changes) { clear(o.nodes) }
	o.keys = oxiakeys.Keys{Transport: o.namespace, Cluster: s.name}
	return o
}

func (o *oxia) Get(path string) store.Node {
	if _, known := o.nodes[path]; !known {
		nodes, _ := o.keys.Read(context.Background(), []string{path}) // nothing comes between
		o.nodes[path] = nodes[0]
	}
	return o.nodes[path]
}

func (o *oxia) Direct(path string) bool { return o.direct[path] }
func (o *oxia) Checkpoint() []byte      { return o.Get(store.CheckpointPath(o.site.name)).Data }
func (o *oxia) Reader() store.Reader    { return o.keys }

func (o *oxia) Write(op store.Op) error {
	_, err := o.keys.Apply(context.Background(), op)
	if err == nil {
		o.direct[op.Path] = true
	}
	return err
}

func (o *oxia) lease(name string) store.Lease {
	l, err := o.keys.Claim(context.Background(), name, func(context.Context) error { return nil })
	must(err)
	return instantLease{o.keys, l.Apply, func() {}}
}

func (o *oxia) backUp() func() {
	namespace, direct := o.namespace.Backup(), maps.Clone(o.direct)
	return func() {
		o.namespace.Restore(namespace)
		o.direct = maps.Clone(direct)
		clear(o.nodes)
		o.site.store.Restore(o.site.store.Backup) // for its sessions
	}
}

// line is a term's wire.Transport.
type line struct {
	*term
	oxia  *oxia
	lease *oxiakeys.Lease
	// suspend and resume are those of the job that runs, if its calls are to take time.
	suspend func() bool
	resume  func()
}

// start runs a job as a coroutine, which waits wherever it calls the store.
func (l *line) start(job func(context.Context)) {
	var suspend func() bool
	next, stop := iter.Pull(func(yield func(struct{}) bool) {
		suspend = func() bool { return yield(struct{}{}) }
		l.suspend = suspend
		job(context.Background())
	})
	l.coroutines = append(l.coroutines, stop)
	l.resume = func() {
		l.suspend = suspend
		next()
		l.suspend = nil
	}
	l.after(0, l.resume)
}

func (l *line) Layout(ctx context.Context) (wire.Layout, error) { return l.oxia.namespace.Layout(ctx) }

func (l *line) Do(ctx context.Context, calls ...*wire.Call) {
	if l.suspend == nil || len(calls) == 0 {
		l.oxia.namespace.Do(ctx, calls...)
		return
	}
	if l.threatens(pause, 1) || l.changesNothing() && l.threatens(pause, 20) {
		l.fire(pause, l.id)
		l.pause()
	}
	open := len(calls)
	for _, call := range calls {
		call.Err = errNoAnswer
		l.after(0, func() {
			l.send(call, func() {
				open--
				if open == 0 {
					l.resume()
				}
			})
		})
	}
	l.suspend()
}

// changesNothing reports whether the Apply under way writes a key's own bytes again, which no successor need do.
func (l *line) changesNothing() bool {
	return slices.ContainsFunc(l.applying, func(op store.Op) bool {
		return op.Verb == store.Set && op.Version == l.oxia.Get(op.Path).Stat.Version && bytes.Equal(op.Data, l.Doc(op.Path))
	})
}

// send has a call carried out, whatever becomes of its sender. A write may time out, and land long after.
func (l *line) send(call *wire.Call, done func()) {
	request, isWrite := call.Request.(*wire.WriteRequest)
	if isWrite && len(l.applying) > 0 && l.threatens(lateWrite, 4) {
		l.after(l.upTo(100*time.Millisecond), done)
		l.stir(3 * time.Second)
		l.world.after(pick(l.world, l.latency(), l.upTo(time.Second), l.upTo(3*time.Second)), func() {
			l.fire(lateWrite, l.id)
			l.land(&wire.Call{Method: wire.Write, Request: request})
		})
		return
	}
	l.world.after(l.latency()/2, func() {
		l.land(call)
		l.after(0, done)
	})
}

// land carries a call out, and tells the checker and the watches what it has changed.
func (l *line) land(call *wire.Call) {
	if call.Err = l.term.lease.MayRead(); call.Err != nil {
		return
	}
	namespace := l.oxia.namespace
	before := namespace.Changed
	var changes []*wire.Change
	namespace.Changed = func(batch *wire.Changes) { changes = batch.Changes; before(batch) }
	wasHalfMade := map[string]bool{}
	if request, isWrite := call.Request.(*wire.WriteRequest); isWrite {
		for _, put := range request.Puts {
			wasHalfMade[put.Key] = isKey(put.Key) && len(put.Value) > 0 && l.oxia.Get(put.Key).Ephemeral
		}
	}
	l.sabotage(call)
	namespace.Changed = before
	isHalfMade := l.oxia.keys.IsHalfMade(changes)
	for _, change := range changes {
		if wasHalfMade[change.GetKey()] && !isHalfMade {
			l.oxia.direct[change.GetKey()] = false
		}
		l.noteChange(change, isHalfMade)
	}
}

// sabotage carries out a call without the rule that the run's bug breaks.
func (l *line) sabotage(call *wire.Call) {
	sent := *call
	if request, isWrite := proto.Clone(call.Request).(*wire.WriteRequest); isWrite {
		sent.Request = request
		for _, put := range request.Puts {
			isKey := strings.HasPrefix(put.Key, "/admin/")
			switch {
			case l.bug == writeNamesNoVersion && isKey, l.bug == leadIsNotProven && l.lease != nil && strings.HasSuffix(put.Key, "/fence"):
				put.Expected = nil
			case l.bug == equalBytesAreSkipped && isKey && l.lease == nil && put.GetExpected() == l.oxia.Get(put.Key).Stat.Version && !l.oxia.Get(put.Key).Ephemeral:
				put.Expected = new(int64(wire.Absent))
			}
		}
	}
	if l.bug == sessionsStayOpen && call.Method == wire.CloseSession {
		sent.Method = wire.KeepSession
	}
	l.oxia.namespace.Do(context.Background(), &sent)
	call.Replies, call.Err = sent.Replies, sent.Err
}

func (l *line) noteChange(change *wire.Change, isHalfMade bool) {
	path, isDelete := change.GetKey(), change.Event.Kind == wire.Event_DELETED
	if path == store.CheckpointPath(l.name) {
		l.watch.Checkpointed(l.oxia.Checkpoint())
		l.stir(0)
	}
	if !isKey(path) {
		return
	}
	op := store.Op{Verb: store.Set, Path: path, Data: l.Doc(path)}
	if isDelete {
		op.Verb = store.Delete
	}
	l.tracef(l.id, "writes %s: %s (half made: %t)", path, op.Data, isHalfMade)
	isOwn := slices.ContainsFunc(l.applying, func(own store.Op) bool { return own.Path == path && bytes.Equal(own.Data, op.Data) })
	if isOwn {
		l.oxia.direct[path] = l.oxia.direct[path] && isHalfMade
		l.watch.Landed([]store.Op{op})
		l.interruptBatch(path)
	} else {
		l.watch.Landed(nil)
	}
	switch {
	case !isHalfMade:
		l.changed(op)
	case isDelete:
		delete(l.inUse, path)
		l.checker.Met["half-made key that went with its session"]++
	}
}

// interruptBatch may end the process, or have a key written directly, between that key's change and its checkpoint.
func (l *line) interruptBatch(path string) {
	if !l.threatens(directWrite, 4) {
		return
	}
	l.world.after(l.latency(), func() { l.administerDirectly(path) })
	if !l.sidecar.ended && l.strikes(crash, 50) {
		l.crash()
	}
}

// expire ends the sessions of the term's creates, as if no successor had come in time.
func (l *line) expire() {
	if l.lease == nil || !l.strikes(sessionExpiry, 50) {
		return
	}
	for _, session := range l.lease.Sessions() {
		l.land(&wire.Call{Method: wire.CloseSession, Request: session})
	}
}

func (l *line) leads(context.Context) error {
	if l.leader() != l.term {
		return store.ErrDeposed
	}
	return nil
}

// claim calls then once the term has its lease.
func (l *line) claim(then func()) {
	l.start(func(ctx context.Context) {
		lease, err := oxiakeys.Keys{Transport: l, Cluster: l.name}.Claim(ctx, strings.ReplaceAll(l.actor, "/", "-"), l.leads)
		l.lease = lease
		if err != nil {
			then = l.end
		}
		l.after(0, then)
	})
}

func (l *line) apply(e core.Apply) {
	l.start(func(ctx context.Context) {
		var stats []store.Stat
		err := l.leads(ctx)
		if err == nil {
			stats, err = l.lease.Apply(ctx, e.Ops, e.Checkpoint)
		}
		if len(store.Landed(err)) > 0 {
			l.checker.Met["batch that landed in part"]++
		}
		if err == nil || errors.Is(err, store.ErrConflict) {
			l.applying = nil
		}
		l.answer(l.applied(e, stats, err))
	})
}
