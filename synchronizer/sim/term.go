package sim

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"geosync/compaction"
	"geosync/internal/store"
	"geosync/synchronizer/core"
	"geosync/synchronizer/memory"
	"geosync/synchronizer/sim/check"
	"geosync/wal"
)

var errNoAnswer = errors.New("no answer in time")

// term does the I/O of one candidate.
type term struct {
	*sidecar
	*scope
	actor           string
	lease           *memory.Lease
	transport       *transport // nil on ZooKeeper
	writer          *memory.Writer
	monitor         *check.Term
	elected, served bool
	unreachable     bool       // a call timed out, and so will resigning
	applying        []store.Op // of the multi that is on its way
	overlapped      bool       // an append has begun meanwhile
	links           map[string]*link
	waiters         []*waiter
}

func (t *term) perform(effect core.Effect) {
	switch e := effect.(type) {
	case core.ReadCheckpoint:
		t.call(t.readCheckpoint)
	case core.Acquire:
		t.monitor.Fresh = e.Create
		t.after(0, func() { t.step(core.BrokersLearned{Brokers: t.brokers()}) })
		t.call(func() (core.Event, error) { return core.Acquired{}, t.acquire(e.Create) })
	case core.Append:
		t.overlap()
		t.callWrite(lostAppendReply, func() (core.Event, error) { return core.Appended{Messages: e.Messages}, t.append(e.Messages) })
	case core.Observe:
		if len(e.Paths) == 0 {
			t.checker.Met["key that was planned unread"]++
		}
		t.call(func() (core.Event, error) { return core.Observed{Nodes: t.observe(e.Paths)}, t.lease.MayRead() })
	case core.Apply:
		t.applying = e.Ops
		t.overlapped = false
		if len(e.Ops) > 0 {
			t.crowd()
		}
		t.after(t.delay(slowStore, t.sluggish), func() {
			if t.transport != nil {
				t.transport.apply(e)
			} else {
				t.callWrite(lostApplyReply, func() (core.Event, error) { return t.multi(e) })
			}
		})
	case core.List:
		fold := t.core.Snapshot()
		t.call(func() (core.Event, error) { return t.list(fold, e.All) })
	case core.Ask:
		t.call(func() (core.Event, error) {
			return core.Answered{Key: e.Key, Answer: t.ask(e.Key, e.Question)}, nil
		})
	case core.Serve:
		t.serve(e)
	case core.Merged:
		t.links[e.Source].merged()
	case core.End:
		t.end()
	default:
		panic(fmt.Sprintf("the simulator does not know the effect %T", effect))
	}
}

// overlap notes an append that begins while a multi is on its way, which may then meet a direct write.
func (t *term) overlap() {
	if len(t.applying) == 0 {
		return
	}
	t.checker.Met["append beside a multi"]++
	t.overlapped = true
	path := pick(t.world, t.applying...).Path
	if t.threatens(directWrite, 40) {
		t.world.after(0, func() { t.administerDirectly(path) })
	}
}

type job func() (core.Event, error)

// call sends a request. Once it is sent, it is carried out whatever becomes of its sender.
func (t *term) call(do job) {
	t.after(0, func() {
		t.world.after(t.latency(), func() { t.answer(do()) })
	})
}

func (t *term) answer(event core.Event, err error) {
	if err != nil {
		event = core.Failed{Err: err}
	}
	t.after(t.latency(), func() { t.step(event) })
}

// callWrite is a call that may time out, and land before that or after.
func (t *term) callWrite(lostReply fault, do job) {
	if !t.threatens(lostReply, 2) {
		t.call(do)
		return
	}
	t.unreachable = true
	t.after(0, func() {
		t.after(t.upTo(300*time.Millisecond), func() { t.answer(nil, errNoAnswer) })
		t.world.after(pick(t.world, t.latency(), t.upTo(time.Second)), func() {
			if _, err := do(); err == nil {
				t.fire(lostReply, t.id)
			}
		})
	})
}

func (t *term) acquire(create bool) (err error) {
	if !t.brokerUp() {
		return errNoAnswer
	}
	t.writer, err = t.log.Acquire(create)
	return err
}

func (t *term) append(messages []wal.Message) error {
	some := messages[:t.rand.IntN(len(messages))+1]
	switch {
	case !t.brokerUp():
		return errNoAnswer
	case t.bug == appendAcknowledgedEarly && t.served:
		t.world.after(t.latency(), func() { _ = t.persist(messages) })
		return nil
	case len(some) < len(messages) && t.strikes(tornAppend, 50):
		return errors.Join(t.persist(some), errNoAnswer)
	case t.strikes(repeat, 8):
		return errors.Join(t.persist(some), t.persist(messages))
	default:
		return t.persist(messages)
	}
}

func (t *term) persist(messages []wal.Message) error {
	if t.bug == evictedWriterReconnects {
		t.writer, _ = t.log.Acquire(false)
	}
	if err := t.writer.Append(messages); err != nil {
		return err
	}
	t.traceRecords(t.id, messages)
	t.monitor.Appended(messages)
	t.stir(0)
	t.wakeReaders()
	if t.threatens(logCompaction, 10) {
		t.world.after(t.latency(), t.compact)
	}
	return nil
}

func (t *term) observe(paths []string) []store.Node {
	nodes := t.read(paths)
	t.monitor.Observed(paths)
	if len(paths) > 0 && t.threatens(directWrite, 2) {
		t.administerDirectly(pick(t.world, paths...)) // between the plan and its multi
	}
	return nodes
}

func (t *term) read(paths []string) (nodes []store.Node) {
	for _, path := range paths {
		nodes = append(nodes, t.data.Get(path))
	}
	return nodes
}

func (t *term) multi(e core.Apply) (core.Event, error) {
	lease := t.lease
	if t.bug == multiIsNotFenced && t.leader() != nil {
		lease = t.leader().lease
	}
	stats, err := lease.Apply(e.Ops, e.Checkpoint)
	t.applying = nil
	if err == nil {
		ops := slices.DeleteFunc(slices.Clone(e.Ops), func(op store.Op) bool { return !isKey(op.Path) }) // such as the journal's
		t.monitor.Landed(ops)
		t.monitor.Checkpointed(e.Checkpoint)
		t.stir(0)
		for _, op := range ops {
			t.tracef(t.id, "applies %s: %s", op.Path, op.Data)
			t.changed(op)
		}
	}
	return t.applied(e, stats, err)
}

// applied returns the answer to an Apply.
func (t *term) applied(e core.Apply, stats []store.Stat, err error) (core.Event, error) {
	if !errors.Is(err, store.ErrConflict) {
		return core.Applied{Stats: stats}, err
	}
	if t.overlapped {
		t.checker.Met["conflict with a batch behind it"]++
	}
	landed := store.Landed(err)
	t.monitor.Conflicted(e.Ops, landed)
	return core.Conflicted{Landed: landed}, nil
}

func (t *term) list(fold *compaction.Snapshot, all bool) (core.Event, error) {
	paths, err := store.Differing(context.Background(), t.data.Reader(), nil, fold, all)
	return core.Listed{Paths: paths}, cmp.Or(err, t.lease.MayRead())
}

func (t *term) serve(e core.Serve) {
	t.served = true
	t.links = map[string]*link{}
	t.monitor.Serves()
	t.stir(0)
	for _, source := range t.sources {
		t.links[source.name] = t.follow(source, e.Cursors[source.name])
	}
	if t.mirrors {
		v := &visitor{term: t}
		v.planVisit()
	}
}
