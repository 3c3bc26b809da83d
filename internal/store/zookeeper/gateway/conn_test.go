package gateway

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"strings"
	"testing"

	"geosync/internal/store/zookeeper/wire"
	"geosync/internal/store/zookeeper/zktest"
)

func TestBadFrameClosesOnlyItsConnection(t *testing.T) {
	r := newRig(t, Options{})
	good := r.dial()
	framed := func(xid int32, op wire.Opcode, body []byte) []byte {
		return wire.Encoder(nil).Bytes(wire.Request{Xid: xid, Op: op, Body: body}.Frame())
	}
	multi := wire.Multi(zktest.Set(local, "x"))
	for name, input := range map[string][]byte{
		"negative length": wire.Encoder(nil).Int(-1),
		"no header":       wire.Encoder(nil).Text("abc"),
		"cut write":       framed(1, wire.OpSetData, wire.Encoder(nil).Text(local)),
		"cut multi":       framed(1, wire.OpMulti, multi[:len(multi)-1]),
		"read in a multi": framed(1, wire.OpMulti, wire.Multi(wire.Write{Op: wire.OpGetData, Path: local})),
		"reserved xid":    framed(wire.MinClientXid-1, wire.OpExists, zktest.Read(local)),
	} {
		t.Log(name)
		bad := r.dial()
		_, _ = bad.Write(input)
		bad.Dropped()
	}
	early := zktest.Raw(t, r.address)
	_, _ = early.Write(wire.Encoder(nil).Int(wire.MaxConnectBytes + 1))
	early.Dropped()
	r.locked(func() { want(t, "requests at ZooKeeper", len(r.requests), 0) })
	big := zktest.Set(local, strings.Repeat("x", 10<<20))
	forwarded(t, good, big.Op, big.Body())
	eventually(t, "closed sessions to be forgotten", func() bool { return r.Stats().Sessions == 1 })
}

// A broker would send it again on each new connection, and never get past it.
func TestAnOversizedRequestIsRefusedAndItsConnectionStays(t *testing.T) {
	r := newRig(t, Options{})
	c := r.dial()
	huge := wire.Multi(zktest.Set(local, strings.Repeat("x", wire.MaxRequestBytes)))
	want(t, "code", c.Do(wire.OpMulti, huge).Code, wire.SystemError)
	want(t, "requests at ZooKeeper", r.seen(wire.OpMulti), 0)
	forwarded(t, c, wire.OpExists, zktest.Read(local))
}

func TestUnknownOpcodeIsNotForwarded(t *testing.T) {
	r := newRig(t, Options{})
	c := r.dial()
	for _, op := range []wire.Opcode{20, 999, wire.OpCheck} {
		want(t, "code", c.Do(op, zktest.Read(keyA)).Code, wire.Unimplemented)
		want(t, "requests at ZooKeeper", r.seen(op), 0)
	}
	forwarded(t, c, wire.OpSASL, wire.Encoder(nil).Text("token"))
}

func TestFourLetterWordIsRefused(t *testing.T) {
	c := zktest.Raw(t, newRig(t, Options{}).address)
	_, _ = io.WriteString(c, "ruok")
	text, _ := io.ReadAll(c)
	want(t, "it names the gateway", bytes.Contains(text, []byte("geosync gateway")), true)
}

func TestClientIsClosedWithoutZooKeeper(t *testing.T) {
	r := newRig(t, Options{})
	c := r.dial()
	forwarded(t, c, wire.OpExists, zktest.Read(local))
	r.server.Drop()
	c.Dropped()

	c = zktest.Raw(t, newRig(t, Options{Hosts: []string{"no port"}}).address)
	c.Frame(zktest.Hello().Request())
	c.Dropped()
}

func TestConnectionsAreBounded(t *testing.T) {
	r := newRig(t, Options{MaxConnections: 1})
	first, second := r.dial(), zktest.Raw(t, r.address)
	second.Frame(zktest.Hello().Request())
	second.Dropped()
	forwarded(t, first, wire.OpExists, zktest.Read(local))
}

func TestClientThatDoesNotReadHoldsUpNobody(t *testing.T) {
	r := newRig(t, Options{})
	huge := make([]byte, 8<<20)
	r.on(wire.OpGetData, func(wire.Request) wire.Reply { return wire.Reply{Body: huge} })
	slow, other := r.dial(), r.dial()
	for range 8 {
		slow.Send(wire.OpGetData, zktest.Read(local))
	}
	slow.Send(wire.OpMulti, wire.Multi(setA))
	eventually(t, "the slow client's replies", func() bool { return r.seen(wire.OpGetData) > 1 })
	xid := other.Send(wire.OpMulti, wire.Multi(setB))
	zktest.Take(t, r.writes).commit()
	want(t, "b", string(other.Reply(xid).Body), success(setB, 1))
}

func (r *rig) beginShutdown() <-chan error {
	done := make(chan error, 1)
	go func() { done <- r.Shutdown(r.t.Context()) }()
	zktest.Take(r.t, r.open.Done())
	return done
}

func TestShutdownLetsPendingWritesFinish(t *testing.T) {
	r := newRig(t, Options{BounceAfter: atOnce})
	c, other := r.dial(), r.dial()
	w, last := r.bounced(c, setA), r.bounced(other, zktest.Delete(keyB))
	done := r.beginShutdown()

	want(t, "a new multi", c.Multi(setB).Code, wire.ConnectionLoss)
	want(t, "new writes", len(r.writes), 0)
	forwarded(t, c, wire.OpMultiRead, wire.Multi())
	w.commit()
	want(t, "the resend", string(c.Insist(setA).Body), success(setA, 1))
	last.commit() // and never claimed
	c.Dropped()
	want(t, "Shutdown", zktest.Take(t, done), nil)
	want(t, "sessions closed", r.seen(wire.OpCloseSession), 0)
}

func TestShutdownAnswersPlainRequestsAndBouncesTheRest(t *testing.T) {
	r := newRig(t, Options{})
	release := make(chan wire.Reply)
	r.on(wire.OpExists, func(wire.Request) wire.Reply { return <-release })
	c := r.dial()
	exists := c.Send(wire.OpExists, zktest.Read(local))
	eventually(t, "the request to arrive", func() bool { return r.seen(wire.OpExists) == 1 })
	done := r.beginShutdown()
	zktest.Take(t, r.hush)
	read, write := c.Send(wire.OpMultiRead, wire.Multi()), c.Send(wire.OpMulti, wire.Multi(zktest.Delete(local)))
	sync := c.Send(wire.OpSync, wire.Encoder(nil).Text("/"))
	eventually(t, "the requests to queue", func() (queued bool) {
		r.Gateway.mu.Lock()
		defer r.Gateway.mu.Unlock()
		for c := range r.conns {
			queued = c.established.Load() && len(c.queue) == 3
		}
		return queued
	})
	release <- wire.Reply{Code: wire.NoNode}
	want(t, "exists", c.Reply(exists).Code, wire.NoNode)
	want(t, "multiRead", c.Reply(read).Code, wire.ConnectionLoss)
	want(t, "multi", c.Reply(write).Code, wire.ConnectionLoss)
	want(t, "sync", c.Reply(sync).Code, wire.OK)
	c.Dropped()
	want(t, "Shutdown", zktest.Take(t, done), nil)
}

func TestShutdownCutsWritesWhenItsContextEnds(t *testing.T) {
	r := newRig(t, Options{BounceAfter: atOnce})
	c := r.dial()
	w := r.bounced(c, setA)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	want(t, "Shutdown", r.Shutdown(ctx), context.Canceled)
	want(t, "the write's context", w.ctx.Err(), context.Canceled)
	c.Dropped()
}

func TestARunOfEventsArrivesWholeAndInOrder(t *testing.T) {
	r := newRig(t, Options{})
	c := r.dial()
	forwarded(t, c, wire.OpExists, zktest.Read(local))
	var run []wire.Reply
	var names []string
	for i := range 500 { // several buffers of them, and no reply after the last to push it out
		run = append(run, wire.Event(wire.Created, fmt.Sprint(keyA, i)))
		names = append(names, fmt.Sprint("created ", keyA, i))
	}
	r.server.Push(run...)
	for range run {
		c.Reply(wire.XidEvent)
	}
	want(t, "events", fmt.Sprint(c.Events()), fmt.Sprint(names))
}
