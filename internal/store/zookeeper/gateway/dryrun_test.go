package gateway

import (
	"testing"

	"geosync/internal/store"
	"geosync/internal/store/zookeeper/wire"
	"geosync/internal/store/zookeeper/zktest"
)

// wantProof answers the next write as a leader does whose key is not open to all.
func (r *rig) wantProof() {
	r.t.Helper()
	w := zktest.Take(r.t, r.writes)
	want(r.t, "the write is unproven", store.AnyUnproven(w.ops), true)
	w.result <- store.Result{Outcome: store.Unproven}
}

func TestAWriteThatFailsItsDryRunIsNeverOfferedAsProven(t *testing.T) {
	r := newRig(t, Options{})
	c := r.dial()
	r.on(wire.OpMulti, func(wire.Request) wire.Reply {
		return wire.Reply{Body: wire.MultiFailure(3, 0, wire.NoAuth)}
	})
	want(t, "a plain write", c.Plain(zktest.Delete(keyA)).Code, wire.NoAuth)
	xid := sendMulti(c, zktest.Delete(keyA), zktest.Delete(keyB))
	r.wantProof()
	want(t, "a multi", string(c.Reply(xid).Body), string(wire.MultiFailure(2, 0, wire.NoAuth)))

	const throttled = -127
	r.on(wire.OpMulti, func(wire.Request) wire.Reply { return wire.Reply{Code: throttled} })
	xid = sendMulti(c, zktest.Delete(keyA))
	r.wantProof()
	want(t, "a dry run that was not run", c.Reply(xid).Code, throttled)
	want(t, "writes", len(r.writes), 0)
}

func TestAWriteIsProvenWhenTheLeaderAsks(t *testing.T) {
	r := newRig(t, Options{})
	c := r.dial()
	xid := sendMulti(c, setA)
	r.wantProof()
	w := zktest.Take(t, r.writes)
	want(t, "the second offer is unproven", store.AnyUnproven(w.ops), false)
	want(t, "dry runs", r.seen(wire.OpMulti), 1)
	w.commit()
	want(t, "the reply", string(c.Reply(xid).Body), success(setA, 1))
}

func TestAResendIsProvenOnItsOwnConnection(t *testing.T) {
	r := newRig(t, Options{BounceAfter: atOnce})
	c := r.dial()
	first := r.bounced(c, setA)
	_ = c.Close()
	eventually(t, "the connection to end", func() bool { return r.Stats().Sessions == 0 })
	first.result <- store.Result{Outcome: store.Unproven}
	r.landed()
	want(t, "dry runs with no connection", r.seen(wire.OpMulti), 0)
	c = zktest.Dial(t, r.address, c.Resume())
	want(t, "the resend is unproven", store.AnyUnproven(r.bounced(c, setA).ops), false)
	want(t, "dry runs", r.seen(wire.OpMulti), 1)
}

func TestACreateWithItsOwnACLIsProvenFirst(t *testing.T) {
	for _, acl := range [][]wire.ACL{nil, {{Perms: 31, Scheme: "digest", ID: "x"}}} {
		r := newRig(t, Options{BounceAfter: atOnce})
		private := zktest.Create(keyA, "a")
		private.ACL = acl
		want(t, "it is unproven", store.AnyUnproven(r.bounced(r.dial(), private).ops), false)
		want(t, "dry runs", r.seen(wire.OpMulti), 1)
	}
}
