package gateway

import (
	"strings"
	"testing"

	"geosync/internal/store"
	"geosync/internal/store/zookeeper/wire"
	"geosync/internal/store/zookeeper/zktest"
)

const keyC = "/root/admin/keys/c"

func (r *rig) broker() *zktest.Client {
	c := r.dial()
	c.Do(wire.OpMultiRead, wire.MultiRead(wire.OpGetData, []string{local}))
	return c
}

func sendMulti(c *zktest.Client, writes ...wire.Write) int32 {
	return c.Send(wire.OpMulti, wire.Multi(writes...))
}

func TestBrokersUnrelatedMultisRunSideBySideAndAreAnsweredInOrder(t *testing.T) {
	r := newRig(t, Options{})
	c := r.broker()
	a, b := zktest.Set(keyA, "a"), zktest.Set(keyB, "b")
	r.on(wire.OpMultiRead, func(wire.Request) wire.Reply { return wire.Reply{Zxid: serverZxid + 1} })
	first := sendMulti(c, a)
	writeA := zktest.Take(t, r.writes)
	read := c.Send(wire.OpMultiRead, wire.MultiRead(wire.OpGetData, []string{keyA}))
	second := sendMulti(c, b)
	writeB := zktest.Take(t, r.writes)
	want(t, "the second write", writeB.ops[0].Path, "/admin/keys/b")
	want(t, "reads at ZooKeeper while the first write runs", r.seen(wire.OpMultiRead), 1)
	writeB.commit()
	eventually(t, "the second write to land", func() bool {
		f, _, _ := r.pending.find(claimKeys(c.Granted.Session, change{writes: []wire.Write{b}, ops: writeB.ops}))
		return f.hasLanded()
	})
	// Its result must not be lost with its claim, or it would be written twice.
	r.pending.outdate("/admin/keys/b", c.Granted.Session)
	writeA.commit()
	want(t, "the first reply", string(c.Reply(first).Body), success(a, 1))
	c.Reply(read)
	reply := c.Reply(second)
	want(t, "the second reply", string(reply.Body), success(b, 1))
	want(t, "its zxid, after the read's", reply.Zxid, serverZxid+1)
}

func TestMultiThatFailsItsDryRunGetsNoHeadStart(t *testing.T) {
	r := newRig(t, Options{})
	c := r.broker()
	first := sendMulti(c, zktest.Set(keyA, "a"))
	writeA := zktest.Take(t, r.writes)
	r.on(wire.OpMulti, func(wire.Request) wire.Reply {
		return wire.Reply{Body: wire.MultiFailure(2, 0, wire.NoAuth)}
	})
	second := sendMulti(c, zktest.Set(keyB, "b"))
	r.wantProof()
	eventually(t, "the early dry run", func() bool { return r.seen(wire.OpMulti) == 1 })
	writeA.result <- store.Result{Outcome: store.Refused}
	want(t, "the first reply", c.Reply(first).Code, wire.SystemError)
	want(t, "the second reply", string(c.Reply(second).Body), string(wire.MultiFailure(1, 0, wire.NoAuth)))
	want(t, "writes", len(r.writes), 0)
}

func TestWhatAMultiMayNotPass(t *testing.T) {
	multi := func(writes ...wire.Write) wire.Request {
		return wire.Request{Op: wire.OpMulti, Body: wire.Multi(writes...)}
	}
	for name, earlier := range map[string]wire.Request{
		"a read of its znode":        {Op: wire.OpExists, Body: zktest.Read(keyB)},
		"a multiRead of it":          {Op: wire.OpMultiRead, Body: wire.MultiRead(wire.OpGetData, []string{keyA, keyB})},
		"a listing of its parent":    {Op: wire.OpGetChildren, Body: zktest.Read("/root/admin/keys")},
		"a read of the root":         {Op: wire.OpGetData, Body: zktest.Read("/")},
		"a read of its child":        {Op: wire.OpGetData, Body: zktest.Read(keyB + "/x/y")},
		"a read of a very long path": {Op: wire.OpExists, Body: zktest.Read(strings.Repeat("/a", maxPathBytes))},
		"a malformed read":           {Op: wire.OpGetData},
		"a write of its znode":       multi(zktest.Set(keyA, "x"), zktest.Set(keyB, "x")),
		"a local write":              multi(zktest.Set(local, "x")),
		"a plain write":              {Op: wire.OpDelete, Body: zktest.Delete(keyA).Body()},
		"a change of its identities": {Op: wire.OpAuth},
	} {
		t.Run(name, func(t *testing.T) {
			c, before := &conn{g: newRig(t, Options{}).Gateway}, znodes{}
			first := c.g.lookAt(request{Request: earlier})
			second := c.g.lookAt(request{Request: multi(zktest.Set(keyC, "x"), zktest.Set(keyB, "x"))})
			first.early = &headStart{} // it is under way
			want(t, "passes", c.startEarly(&first, before) && c.startEarly(&second, before), false)
			want(t, "started", second.early != nil, false)
		})
	}
}
