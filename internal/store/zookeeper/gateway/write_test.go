package gateway

import (
	"fmt"
	"testing"
	"time"

	"geosync/internal/store"
	"geosync/internal/store/zookeeper/wire"
	"geosync/internal/store/zookeeper/zktest"
)

func TestUnloggedWritesAreForwarded(t *testing.T) {
	r := newRig(t, Options{})
	c := r.dial()
	writes := []wire.Write{
		zktest.Set(local, "x"), zktest.Delete(local), zktest.Create(keyA, ""),
		zktest.Set("/admin/keys/a", "outside the chroot"), zktest.Set("/rootless/admin/keys/a", "beside it"),
	}
	for flags, op := range map[int32]wire.Opcode{1: wire.OpCreate, 2: wire.OpCreate2, 4: wire.OpCreateContainer, 5: wire.OpCreateTTL} {
		writes = append(writes, wire.Write{Op: op, Path: keyA, Data: []byte("x"), ACL: wire.OpenACL, Flags: flags})
	}
	for _, w := range writes {
		forwarded(t, c, w.Op, w.Body())
	}
	forwarded(t, c, wire.OpMulti, wire.Multi(writes...))
	forwarded(t, c, wire.OpSetACL, wire.Encoder(nil).Text(keyA).ACL(wire.OpenACL).Int(-1))
}

func TestMixedMultiIsBounced(t *testing.T) {
	r := newRig(t, Options{})
	c := r.dial()
	for _, other := range []wire.Write{zktest.Set(local, "x"), {Op: wire.OpCheck, Path: keyB}} {
		want(t, "code", c.Multi(zktest.Set(keyA, "x"), other).Code, wire.ConnectionLoss)
	}
	want(t, "multis at ZooKeeper", r.seen(wire.OpMulti), 0)
}

func TestWriterGetsOpsWithoutTheChroot(t *testing.T) {
	r := newRig(t, Options{})
	c := r.dial()
	writes := []wire.Write{zktest.Create(keyA, "a"), zktest.Set(keyB, "b"), {Op: wire.OpDelete, Path: keyA + "/c", Version: 7}}
	xid := c.Send(wire.OpMulti, wire.Multi(writes...))
	w := zktest.Take(t, r.writes)
	const by = "the broker at 127.0.0.1"
	want(t, "ops", fmt.Sprint(w.ops), fmt.Sprint([]store.Op{
		{Verb: store.Create, Path: "/admin/keys/a", Data: []byte("a"), By: by, Unproven: true},
		{Verb: store.Set, Path: "/admin/keys/b", Data: []byte("b"), Version: -1, By: by, Unproven: true},
		{Verb: store.Delete, Path: "/admin/keys/a/c", Version: 7, By: by, Unproven: true},
	}))
	w.commit()
	reply := c.Reply(xid)
	want(t, "body", string(reply.Body), string(wire.MultiResult(writes, []wire.Stat{{}, {Version: 2}, {}})))
	want(t, "zxid", reply.Zxid, serverZxid)
	want(t, "dry runs", r.seen(wire.OpMulti), 0)
}

func TestOutcomes(t *testing.T) {
	set := zktest.Set(keyA, "x")
	for name, test := range map[string]struct {
		result store.Result
		code   wire.Code
		multi  []byte // the body of the reply to a multi, whose header then says OK
	}{
		"refused":         {store.Result{Outcome: store.Refused}, wire.SystemError, nil},
		"in doubt":        {store.Result{Outcome: store.InDoubt}, wire.OperationTimeout, nil},
		"impossible":      {store.Result{Outcome: store.Impossible, Verdict: store.NotFound}, wire.NoNode, wire.MultiFailure(1, 0, wire.NoNode)},
		"unlogged":        {store.Result{Outcome: store.Unlogged}, wire.OK, wire.Multi(set)},
		"one op to split": {store.Result{Outcome: store.Split}, wire.SystemError, nil},
		"no stats":        {store.Result{Outcome: store.Committed}, wire.OperationTimeout, nil},
		"no such index":   {store.Result{Outcome: store.Impossible, Index: 1, Verdict: store.NotFound}, wire.OperationTimeout, nil},
		"no outcome":      {store.Result{}, wire.OperationTimeout, nil},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, Options{})
			c := r.dial()
			plain, multi := c.Send(set.Op, set.Body()), c.Send(wire.OpMulti, wire.Multi(set))
			zktest.Take(t, r.writes).result <- test.result
			zktest.Take(t, r.writes).result <- test.result
			want(t, "the plain write's code", c.Reply(plain).Code, test.code)
			reply := c.Reply(multi)
			if test.multi != nil {
				test.code = wire.OK
			}
			want(t, "the multi's code", reply.Code, test.code)
			want(t, "the multi's body", string(reply.Body), string(test.multi))
		})
	}
}

func TestPlainWriteEndsAtItsDeadline(t *testing.T) {
	r := newRig(t, Options{PlainDeadline: time.Millisecond, BounceAfter: atOnce})
	want(t, "code", r.dial().Plain(zktest.Set(keyA, "x")).Code, wire.OperationTimeout)
	want(t, "reasons logged", r.logs("out of time"), 1)
}

func TestRepliesKeepOrderWhilePingsAndEventsPass(t *testing.T) {
	r := newRig(t, Options{})
	c := r.dial()
	write, read := c.Send(wire.OpMulti, wire.Multi(zktest.Set(keyA, "x"))), c.Send(wire.OpExists, zktest.Read(keyA))
	w := zktest.Take(t, r.writes)
	r.server.Push(wire.Event(wire.Deleted, local))
	c.Frame(wire.Request{Xid: wire.XidPing, Op: wire.OpPing}.Frame())
	c.Reply(wire.XidPing)
	want(t, "events", fmt.Sprint(c.Events()), "[deleted "+local+"]")
	want(t, "reads that overtook the write", r.seen(wire.OpExists), 0)
	w.commit()
	c.Reply(write)
	c.Reply(read)

	// The gateway's own replies wait for ZooKeeper's.
	var xids []int32
	for range 50 {
		xids = append(xids, c.Send(wire.OpExists, zktest.Read(keyA)), c.Send(wire.OpMulti, wire.Multi(zktest.Delete(keyA), zktest.Delete(local))))
	}
	for _, xid := range xids {
		c.Reply(xid)
	}
}
