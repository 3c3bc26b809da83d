package gateway

import (
	"fmt"
	"testing"
	"time"

	"geosync/internal/store"
	"geosync/internal/zkwire"
	"geosync/internal/zkwire/zktest"
)

func TestUnloggedWritesAreForwarded(t *testing.T) {
	r := newRig(t, Options{})
	c := r.dial()
	writes := []zkwire.Write{
		zktest.Set(local, "x"), zktest.Delete(local), zktest.Create(keyA, ""),
		zktest.Set("/admin/keys/a", "outside the chroot"), zktest.Set("/rootless/admin/keys/a", "beside it"),
	}
	for flags, op := range map[int32]zkwire.Opcode{1: zkwire.OpCreate, 2: zkwire.OpCreate2, 4: zkwire.OpCreateContainer, 5: zkwire.OpCreateTTL} {
		writes = append(writes, zkwire.Write{Op: op, Path: keyA, Data: []byte("x"), ACL: zktest.Open, Flags: flags})
	}
	for _, w := range writes {
		forwarded(t, c, w.Op, w.Body())
	}
	forwarded(t, c, zkwire.OpMulti, zkwire.Multi(writes...))
	forwarded(t, c, zkwire.OpSetACL, zkwire.Encoder(nil).Text(keyA).ACL(zktest.Open).Int(-1))
}

func TestMixedMultiIsBounced(t *testing.T) {
	r := newRig(t, Options{})
	c := r.dial()
	for _, other := range []zkwire.Write{zktest.Set(local, "x"), {Op: zkwire.OpCheck, Path: keyB}} {
		want(t, "code", c.Multi(zktest.Set(keyA, "x"), other).Code, zkwire.ConnectionLoss)
	}
	want(t, "multis at ZooKeeper", r.seen(zkwire.OpMulti), 0)
}

func TestWriterGetsOpsWithoutTheChroot(t *testing.T) {
	r := newRig(t, Options{})
	c := r.dial()
	writes := []zkwire.Write{zktest.Create(keyA, "a"), zktest.Set(keyB, "b"), {Op: zkwire.OpDelete, Path: keyA + "/c", Version: 7}}
	xid := c.Send(zkwire.OpMulti, zkwire.Multi(writes...))
	w := zktest.Take(t, r.writes)
	want(t, "ops", fmt.Sprint(w.ops), fmt.Sprint([]store.Op{
		{Verb: store.Create, Path: "/admin/keys/a", Data: []byte("a"), ACL: zktest.Open},
		{Verb: store.Set, Path: "/admin/keys/b", Data: []byte("b"), Version: -1},
		{Verb: store.Delete, Path: "/admin/keys/a/c", Version: 7},
	}))
	want(t, "syncs before the commit, for the glance", r.seen(zkwire.OpSync), 1)
	w.commit()
	reply := c.Reply(xid)
	want(t, "body", string(reply.Body), string(zkwire.MultiResult(writes, []store.Stat{{}, {Version: 2}, {}})))
	want(t, "zxid", reply.Zxid, serverZxid)
	want(t, "syncs", r.seen(zkwire.OpSync), 2)
}

func TestOutcomes(t *testing.T) {
	set := zktest.Set(keyA, "x")
	for name, test := range map[string]struct {
		result store.Result
		code   zkwire.Code
		multi  []byte // the body of the reply to a multi, whose header then says OK
	}{
		"refused":         {store.Result{Outcome: store.Refused}, zkwire.SystemError, nil},
		"in doubt":        {store.Result{Outcome: store.InDoubt}, zkwire.OperationTimeout, nil},
		"doomed":          {store.Result{Outcome: store.Doomed, Verdict: store.NoNode}, zkwire.NoNode, zkwire.MultiFailure(1, 0, zkwire.NoNode)},
		"unlogged":        {store.Result{Outcome: store.Unlogged}, zkwire.OK, zkwire.Multi(set)},
		"one op to split": {store.Result{Outcome: store.Split}, zkwire.SystemError, nil},
		"no stats":        {store.Result{Outcome: store.Committed}, zkwire.OperationTimeout, nil},
		"no such index":   {store.Result{Outcome: store.Doomed, Index: 1, Verdict: store.NoNode}, zkwire.OperationTimeout, nil},
		"no outcome":      {store.Result{}, zkwire.OperationTimeout, nil},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, Options{})
			c := r.dial()
			plain, multi := c.Send(set.Op, set.Body()), c.Send(zkwire.OpMulti, zkwire.Multi(set))
			zktest.Take(t, r.writes).result <- test.result
			zktest.Take(t, r.writes).result <- test.result
			want(t, "the plain write's code", c.Reply(plain).Code, test.code)
			reply := c.Reply(multi)
			if test.multi != nil {
				test.code = zkwire.OK
			}
			want(t, "the multi's code", reply.Code, test.code)
			want(t, "the multi's body", string(reply.Body), string(test.multi))
		})
	}
}

func TestFailedProbeNeverReachesTheWriter(t *testing.T) {
	r := newRig(t, Options{})
	c := r.dial()
	r.on(zkwire.OpMulti, func(zkwire.Request) zkwire.Reply {
		return zkwire.Reply{Body: zkwire.MultiFailure(3, 0, zkwire.NoAuth)}
	})
	want(t, "a plain write", c.Plain(zktest.Delete(keyA)).Code, zkwire.NoAuth)
	want(t, "a multi", string(c.Multi(zktest.Delete(keyA), zktest.Delete(keyB)).Body), string(zkwire.MultiFailure(2, 0, zkwire.NoAuth)))
	const throttled = -127
	r.on(zkwire.OpMulti, func(zkwire.Request) zkwire.Reply { return zkwire.Reply{Code: throttled} })
	want(t, "a probe that was not run", c.Multi(zktest.Delete(keyA)).Code, throttled)
	want(t, "writes", len(r.writes), 0)
}

func TestPlainWriteEndsAtItsDeadline(t *testing.T) {
	r := newRig(t, Options{PlainDeadline: time.Millisecond, BounceAfter: atOnce})
	want(t, "code", r.dial().Plain(zktest.Set(keyA, "x")).Code, zkwire.OperationTimeout)
	want(t, "reasons logged", r.logs("out of time"), 1)
}

func TestRepliesKeepOrderWhilePingsAndEventsPass(t *testing.T) {
	r := newRig(t, Options{})
	c := r.dial()
	write, read := c.Send(zkwire.OpMulti, zkwire.Multi(zktest.Set(keyA, "x"))), c.Send(zkwire.OpExists, zktest.Read(keyA))
	w := zktest.Take(t, r.writes)
	r.server.Push(zkwire.Event(zkwire.Deleted, local))
	c.Frame(zkwire.Request{Xid: zkwire.XidPing, Op: zkwire.OpPing}.Frame())
	c.Reply(zkwire.XidPing)
	want(t, "events", fmt.Sprint(c.Events()), "[deleted "+local+"]")
	want(t, "reads that overtook the write", r.seen(zkwire.OpExists), 0)
	w.commit()
	c.Reply(write)
	c.Reply(read)

	// The gateway's own replies wait for ZooKeeper's.
	var xids []int32
	for range 50 {
		xids = append(xids, c.Send(zkwire.OpExists, zktest.Read(keyA)), c.Send(zkwire.OpMulti, zkwire.Multi(zktest.Delete(keyA), zktest.Delete(local))))
	}
	for _, xid := range xids {
		c.Reply(xid)
	}
}
