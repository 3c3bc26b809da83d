package gateway

import (
	"context"
	"testing"
	"time"

	"geosync/internal/store"
	"geosync/internal/store/front"
	"geosync/internal/store/zookeeper/wire"
	"geosync/internal/store/zookeeper/zktest"
)

var setA, setB = zktest.Set(keyA, "a"), zktest.Set(keyB, "b")

func TestResendsClaimTheirOwnResultOnce(t *testing.T) {
	r := newRig(t, Options{BounceAfter: atOnce})
	c := r.dial()
	w := r.bounced(c, setA, setB)
	want(t, "an early resend", c.Multi(setB).Code, wire.ConnectionLoss)
	forwarded(t, c, wire.OpExists, zktest.Read(keyA))

	// The write outlives the connection.
	_ = c.Close()
	c = zktest.Dial(t, r.address, c.Resume())
	w.commit()
	want(t, "b", string(c.Insist(setB).Body), success(setB, 2))
	want(t, "a", string(c.Insist(setA).Body), success(setA, 1))
	want(t, "new writes", len(r.writes), 0)
	want(t, "ops of a repeat, which is a new write", len(r.bounced(c, setA).ops), 1)
}

func TestWholeMultiCanBeResent(t *testing.T) {
	r := newRig(t, Options{BounceAfter: atOnce})
	c := r.dial()
	r.bounced(c, setA, setB).commit()
	r.landed()
	want(t, "a multi that is partly a resend", c.Multi(setA, zktest.Delete(keyB)).Code, wire.ConnectionLoss)
	want(t, "body", string(c.Multi(setA, setB).Body), string(wire.MultiResult([]wire.Write{setA, setB}, []wire.Stat{{Version: 1}, {Version: 2}})))
	want(t, "new writes", len(r.writes), 0)
}

func TestOnlyTheSameOpOfTheSameSessionIsAResend(t *testing.T) {
	r := newRig(t, Options{BounceAfter: atOnce})
	c := r.dial()
	r.bounced(c, setA)
	r.bounced(r.dial(), setA)
	want(t, "data", string(r.bounced(c, zktest.Set(keyA, "other")).ops[0].Data), "other")
	versioned := setA
	versioned.Version = 3
	want(t, "version", r.bounced(c, versioned).ops[0].Version, 3)
}

func TestUnclaimedResultGivesNoStaleSuccess(t *testing.T) {
	for name, overwrite := range map[string]func(*rig, *zktest.Client){
		"multi": func(r *rig, c *zktest.Client) { r.bounced(c, zktest.Delete(keyA)).commit(); r.landed() },
		"plain": func(r *rig, c *zktest.Client) {
			xid := c.Send(wire.OpDelete, zktest.Delete(keyA).Body())
			zktest.Take(r.t, r.writes).commit()
			c.Reply(xid)
		},
		"forwarded": func(_ *rig, c *zktest.Client) { c.Plain(zktest.Create(keyA, "")) },
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, Options{BounceAfter: atOnce})
			c := r.dial()
			r.bounced(c, setA, setB).commit()
			r.landed()
			overwrite(r, c)
			want(t, "the other path's result", string(c.Multi(setB).Body), success(setB, 2))
			r.bounced(c, setA)
		})
	}
}

func TestASetOfOneVersionKeepsItsResultOverLaterWrites(t *testing.T) {
	r := newRig(t, Options{BounceAfter: atOnce})
	c := r.dial()
	first, next := setA, zktest.Set(keyA, "next")
	first.Version, next.Version = 0, 1
	for _, w := range []wire.Write{first, next} {
		r.bounced(c, w).commit()
		r.landed()
	}
	want(t, "the resend's result", string(c.Multi(first).Body), success(first, 1))
}

func TestAWriteThatFollowsACollisionOnANewConnectionIsARepeat(t *testing.T) {
	r := newRig(t, Options{BounceAfter: atOnce})
	c := r.dial()
	r.bounced(c, setA).result <- store.Result{Outcome: store.Impossible, Verdict: store.WrongVersion}
	c.Insist(setA)
	want(t, "on its path", r.bounced(c, setA).ops[0].Repeats > 0, true)
	want(t, "of another session", r.bounced(r.dial(), setA).ops[0].Repeats > 0, false)
	want(t, "on another", r.bounced(c, setB).ops[0].Repeats > 0, false)
}

func TestAResendDoesNotRunAgainOverAnotherSessionsWrite(t *testing.T) {
	r := newRig(t, Options{BounceAfter: atOnce})
	c := r.dial()
	r.bounced(c, setA).commit()
	r.landed()
	r.dial().Plain(zktest.Create(keyA, ""))
	want(t, "the resend's result", string(c.Multi(setA).Body), success(setA, 1))
}

func TestUnclaimedResultExpiresAndFreesItsRoom(t *testing.T) {
	r := newRig(t, Options{BounceAfter: atOnce, ResultTTL: time.Millisecond, MaxPendingOps: 1})
	c := r.dial()
	w := r.bounced(c, setA)
	want(t, "a write over the limit", c.Multi(setB).Code, wire.SystemError)
	w.commit()
	eventually(t, "expiry", func() bool {
		r.pending.mu.Lock()
		defer r.pending.mu.Unlock()
		return len(r.pending.flights)+len(r.pending.claims) == 0
	})
	r.bounced(c, setA)
}

func TestPendingBytesAreBounded(t *testing.T) {
	r := newRig(t, Options{BounceAfter: atOnce, MaxPendingBytes: len(wire.Multi(setA))})
	c := r.dial()
	r.bounced(c, setA)
	want(t, "a write over the limit", c.Multi(setB).Code, wire.SystemError)
}

func TestResendsOfAnImpossibleOrSplitMultiAreNew(t *testing.T) {
	for _, result := range []store.Result{{Outcome: store.Split}, {Outcome: store.Impossible, Index: 1, Verdict: store.NotFound}} {
		r := newRig(t, Options{BounceAfter: atOnce})
		c := r.dial()
		w := r.bounced(c, setA, setB, setA)
		w.result <- result
		r.landed()
		r.bounced(c, setA).commit()
		want(t, "a", string(c.Insist(setA).Body), success(setA, 1))
	}
}

func TestResendThatWaitsForAnImpossibleMultiStartsAnew(t *testing.T) {
	r := newRig(t, Options{})
	old := r.dial()
	old.Send(wire.OpMulti, wire.Multi(setA, setB))
	w := zktest.Take(t, r.writes)
	_ = old.Close()
	c := zktest.Dial(t, r.address, old.Resume())
	xid := c.Send(wire.OpMulti, wire.Multi(setA))
	c.Frame(wire.Request{Xid: wire.XidPing, Op: wire.OpPing}.Frame())
	c.Reply(wire.XidPing)
	w.result <- store.Result{Outcome: store.Impossible, Index: 1, Verdict: store.NotFound}
	zktest.Take(t, r.writes).commit()
	want(t, "a", string(c.Reply(xid).Body), success(setA, 1))
}

func TestResendsDoNotRestartTheDeadline(t *testing.T) {
	r := newRig(t, Options{BounceAfter: time.Millisecond, FinalDeadline: 50 * time.Millisecond})
	want(t, "code", r.dial().Insist(setA).Code, wire.OperationTimeout)
	want(t, "writes", len(r.writes), 1)
}

func TestQueueOfMultisDrainsAtOnce(t *testing.T) {
	// Bounced one after the other, these would outlast any patience.
	r := newRig(t, Options{BounceAfter: 100 * time.Millisecond, FinalDeadline: zktest.Patience})
	c := r.dial()
	var xids []int32
	for range 1000 {
		xids = append(xids, c.Send(wire.OpMulti, wire.Multi(setA)))
	}
	last := c.Send(wire.OpMulti, wire.Multi(setB))
	for _, xid := range append(xids, last) {
		want(t, "code", c.Reply(xid).Code, wire.ConnectionLoss)
	}
	paths := zktest.Take(t, r.writes).ops[0].Path + zktest.Take(t, r.writes).ops[0].Path
	want(t, "even the overdue multi was started", paths, "/admin/keys/a/admin/keys/b")
}

func TestWritesOfOneKeyThatOverlapKeepBothResults(t *testing.T) {
	r := newRig(t, Options{BounceAfter: atOnce})
	c := r.dial()
	revoke := zktest.Set(keyA, "revoked")
	grant, revocation := r.bounced(c, setA), r.bounced(c, revoke)
	first, _, _ := r.pending.find(claimKeys(1, change{writes: []wire.Write{setA}, ops: grant.ops}))
	grant.commit()
	zktest.Take(t, first.done)
	revocation.commit()
	r.landed()
	want(t, "the first write's resend", string(c.Multi(setA).Body), success(setA, 1))
}

func TestAMissingKeysDeleteIsInDoubtUntilItsConcernIsMet(t *testing.T) {
	for confirmed, code := range map[error]wire.Code{nil: wire.OK, context.DeadlineExceeded: wire.OperationTimeout} {
		r := newRig(t, Options{Options: front.Options{Confirm: func(context.Context, string) error { return confirmed }}})
		r.on(wire.OpMulti, func(wire.Request) wire.Reply { return wire.Reply{Body: wire.MultiFailure(2, 0, wire.NoNode)} })
		c := r.dial()
		xid := sendMulti(c, zktest.Delete(keyA))
		r.wantProof()
		want(t, "the reply's header", c.Reply(xid).Code, code)
	}
}

func TestAMultiIsBouncedOnceARequestWaitsBehindIt(t *testing.T) {
	for _, dial := range []func(*rig) *zktest.Client{(*rig).dial, (*rig).broker} {
		r := newRig(t, Options{BounceAfter: atOnce, BounceAlone: never})
		c := dial(r)
		alone := sendMulti(c, setA)
		running := zktest.Take(t, r.writes)
		forwarded(t, r.dial(), wire.OpExists, []byte("another session's"))
		running.commit()
		want(t, "a multi that holds up nothing", string(c.Reply(alone).Body), success(setA, 1))

		ahead := sendMulti(c, setB)
		zktest.Take(t, r.writes)
		read := c.Send(wire.OpExists, []byte("behind"))
		want(t, "a multi ahead of a read", c.Reply(ahead).Code, wire.ConnectionLoss)
		want(t, "the read", string(c.Reply(read).Body), "behind")
	}
}
