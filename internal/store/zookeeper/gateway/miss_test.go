package gateway

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"geosync/internal/store/front"
	"geosync/internal/store/zookeeper/wire"
	"geosync/internal/store/zookeeper/zktest"
)

// missRig has a ZooKeeper in which nothing exists until the test says so.
type missRig struct {
	*rig
	exists atomic.Bool
	rounds chan chan error // each CatchUp, which lasts until the test ends it
}

func newMissRig(t *testing.T, wait time.Duration) *missRig {
	r := &missRig{rounds: make(chan chan error, 100)}
	r.rig = newRig(t, Options{Options: front.Options{MissWait: wait, CatchUp: func(ctx context.Context) error {
		result := make(chan error, 1)
		r.rounds <- result
		select {
		case err := <-result:
			return err
		case <-ctx.Done():
			return ctx.Err()
		}
	}}})
	r.on(wire.OpExists, func(wire.Request) wire.Reply {
		if r.exists.Load() {
			return wire.Reply{Zxid: serverZxid + 1, Body: []byte("stat")}
		}
		return wire.Reply{Zxid: serverZxid, Code: wire.NoNode}
	})
	return r
}

func TestAMissIsReadAgainAndNothingOvertakesIt(t *testing.T) {
	r := newMissRig(t, never)
	c := r.dial()
	miss := c.Send(wire.OpExists, zktest.Read(keyA))
	round := zktest.Take(t, r.rounds)
	r.server.Push(wire.Event(wire.Created, keyA))
	hit := c.Send(wire.OpGetData, zktest.Read(keyB))
	write := c.Send(wire.OpMulti, wire.Multi(zktest.Set(local, "x")))
	eventually(t, "the hit to reach ZooKeeper", func() bool { return r.seen(wire.OpGetData) == 1 })
	want(t, "writes before the second look", r.seen(wire.OpMulti), 0)
	r.exists.Store(true)
	round <- nil
	reply := c.Reply(miss)
	want(t, "the reply", fmt.Sprint(reply.Code, reply.Zxid, string(reply.Body), c.Events()), "0 77stat[]")
	c.Reply(hit)
	want(t, "events", fmt.Sprint(c.Events()), "[created "+keyA+"]")
	c.Reply(write)
}

func TestHitsAndLocalPathsStartNoRound(t *testing.T) {
	r := newMissRig(t, never)
	c := r.dial()
	want(t, "a local path", c.Do(wire.OpExists, zktest.Read(local)).Code, wire.NoNode)
	r.exists.Store(true)
	want(t, "a hit", c.Do(wire.OpExists, zktest.Read(keyA)).Code, wire.OK)
	want(t, "rounds", len(r.rounds), 0)
}

func TestAMissThatCannotBeCheckedIsNotReadAgain(t *testing.T) {
	r := newMissRig(t, never)
	c := r.dial()
	first := c.Send(wire.OpExists, zktest.Read(keyA))
	zktest.Take(t, r.rounds) <- errors.New("a link is down")
	want(t, "the miss", c.Reply(first).Code, wire.NoNode)
	want(t, "reads of a miss that was not checked", r.seen(wire.OpExists), 1)
}

func TestAMissOutlastsNoSilentPeer(t *testing.T) {
	want(t, "the miss", newMissRig(t, time.Millisecond).dial().Do(wire.OpExists, zktest.Read(keyA)).Code, wire.NoNode)
}

func TestAMultiReadsMissesAreFound(t *testing.T) {
	part := func(e wire.Encoder, op wire.Opcode) wire.Encoder { return e.Int(int32(op)).Bool(false).Int(0) }
	var asked, told wire.Encoder
	for i, op := range []wire.Opcode{wire.OpGetData, wire.OpGetChildren, wire.OpGetData, wire.OpGetData} {
		asked = part(asked, op).Text(fmt.Sprint("/", i)).Bool(false)
	}
	told = part(told, wire.OpGetData).Text("data").Stat(wire.Stat{})
	told = part(told, wire.OpGetChildren).Texts([]string{"child"})
	told = part(part(told, -1).Int(int32(wire.NoAuth)), -1).Int(int32(wire.NoNode))
	missing := wire.Missing(wire.Request{Op: wire.OpMultiRead, Body: append(asked, wire.Multi()...)}, wire.Reply{Body: append(told, wire.Multi()...)})
	want(t, "missing", fmt.Sprint(missing), "[/3]")
}
