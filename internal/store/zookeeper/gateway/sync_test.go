package gateway

import (
	"fmt"
	"testing"

	"geosync/internal/store/zookeeper/wire"
	"geosync/internal/store/zookeeper/zktest"
)

// opcodesOf returns those that reach ZooKeeper during a call.
func (r *rig) opcodesOf(call func()) string {
	r.locked(func() { r.requests = nil })
	call()
	var opcodes []wire.Opcode
	r.locked(func() {
		for _, request := range r.requests {
			opcodes = append(opcodes, request.Op)
		}
	})
	return fmt.Sprint(opcodes)
}

func TestASyncGoesAheadOfTheFirstReadAfterAWriteOrAReconnect(t *testing.T) {
	r := newRig(t, Options{})
	c := r.dial()
	twoReads := func() {
		c.Do(wire.OpGetData, zktest.Read(keyA))
		c.Do(wire.OpGetData, zktest.Read(keyA))
	}
	plain := fmt.Sprint([]wire.Opcode{wire.OpGetData, wire.OpGetData})
	synced := fmt.Sprint([]wire.Opcode{wire.OpSync, wire.OpGetData, wire.OpGetData})
	want(t, "in a new session", r.opcodesOf(twoReads), plain)

	xid := sendMulti(c, setA)
	w := zktest.Take(t, r.writes)
	want(t, "between the commit and the reply", r.opcodesOf(func() {
		w.commit()
		want(t, "the reply's zxid", c.Reply(xid).Zxid, serverZxid)
	}), "[]")
	want(t, "after a write", r.opcodesOf(twoReads), synced)

	_ = c.Close()
	c = zktest.Dial(t, r.address, c.Resume())
	want(t, "after a reconnect", r.opcodesOf(twoReads), synced)
}

func TestAReadBehindAFailedSyncIsNotAnswered(t *testing.T) {
	r := newRig(t, Options{})
	c := r.dial()
	xid := sendMulti(c, setA)
	zktest.Take(t, r.writes).commit()
	c.Reply(xid)
	r.on(wire.OpSync, func(wire.Request) wire.Reply { return wire.Reply{Code: wire.SystemError} })
	c.Send(wire.OpGetData, zktest.Read(keyA))
	_, err := wire.ReadFrame(c, wire.MaxReplyBytes)
	want(t, "the connection has ended", err != nil, true)
}
