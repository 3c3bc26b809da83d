package gateway

import (
	"context"
	"net"
	"sync/atomic"
	"testing"
	"time"

	"geosync/internal/store/zookeeper/wire"
	"geosync/internal/store/zookeeper/zktest"
)

func closedAddress(t *testing.T) string {
	listener := zktest.Listen(t)
	defer listener.Close()
	return listener.Addr().String()
}

func TestOnlySiblingsThatRefuseAreGone(t *testing.T) {
	want(t, "none", NoneListens(t.Context(), nil), true)
	want(t, "closed", NoneListens(t.Context(), []string{closedAddress(t)}), true)
	want(t, "one listens", NoneListens(t.Context(), []string{closedAddress(t), zktest.Listen(t).Addr().String()}), false)
	late, cancel := context.WithDeadline(t.Context(), time.Now())
	defer cancel()
	want(t, "silent", NoneListens(late, []string{closedAddress(t)}), false)
}

func TestABrokersTimeoutFollowsTheSiblings(t *testing.T) {
	var alone atomic.Bool
	r := newRig(t, Options{Alone: func(context.Context) bool { return alone.Load() }, SiblingPoll: time.Millisecond})
	broker, other := r.dial(), r.dial()
	for _, timeout := range []time.Duration{time.Hour, zktest.Hello().Timeout} {
		broker.Do(wire.OpAddWatch, zktest.Watch("/"))
		alone.Store(timeout == time.Hour)
		broker.Dropped()
		hello := broker.Resume()
		hello.Timeout = zktest.Hello().Timeout
		broker = zktest.Dial(t, r.address, hello)
		want(t, "timeout", broker.Granted.Timeout, timeout)
	}
	forwarded(t, other, wire.OpExists, zktest.Read(local))
}

func TestWhileZooKeeperIsAwayABrokerIsReassuredAndSentOn(t *testing.T) {
	r := newRig(t, Options{Hosts: []string{closedAddress(t)}})
	hello := zktest.Hello()
	hello.Session = 7
	broker := zktest.Dial(t, r.address, hello)
	want(t, "session", broker.Granted.Session, 7)
	want(t, "timeout", broker.Granted.Timeout, hello.Timeout)
	broker.Dropped()
}

func TestTheLastSidecarToStopLeavesBrokersALongTimeout(t *testing.T) {
	var alone atomic.Bool
	r := newRig(t, Options{Alone: func(context.Context) bool { return alone.Load() }, SiblingPoll: never})
	want(t, "Shutdown", r.Shutdown(t.Context()), nil)
	listener := zktest.Listen(t)
	listened := false
	listen := func() (net.Listener, error) {
		listened = true
		return listener, nil
	}
	want(t, "with a sibling", r.Farewell(t.Context(), listen), nil)
	want(t, "it listened", listened, false)

	alone.Store(true)
	ctx, cancel := context.WithCancel(t.Context())
	ended := make(chan error, 1)
	go func() { ended <- r.Farewell(ctx, listen) }()
	hello := zktest.Hello()
	hello.Session = 7
	want(t, "timeout", zktest.Dial(t, listener.Addr().String(), hello).Granted.Timeout, time.Hour)
	cancel()
	want(t, "Farewell", zktest.Take(t, ended), nil)
}
