package gateway

import (
	"testing"
	"time"

	"geosync/internal/store"
	"geosync/internal/store/zookeeper/wire"
	"geosync/internal/store/zookeeper/zktest"
)

func TestNoWriteIsOfferedForASessionThatZooKeeperDoesNotAdmit(t *testing.T) {
	const needsAuthentication = -124
	r := newRig(t, Options{})
	c := r.dial()
	r.locked(func() {
		r.script = func(wire.Request) (wire.Reply, bool) { return wire.Reply{Code: needsAuthentication}, true }
	})
	want(t, "the reply", c.Multi(zktest.Delete(keyA)).Code, needsAuthentication)
	want(t, "writes", len(r.writes), 0)
}

// freeze has every connection seem to have stood still for an hour.
func (r *rig) freeze() {
	r.Gateway.mu.Lock()
	defer r.Gateway.mu.Unlock()
	for c := range r.conns {
		c.contact.mu.Lock()
		c.contact.heard = c.contact.heard.Add(-time.Hour)
		c.contact.mu.Unlock()
	}
}

func TestAfterASilenceNoWriteIsOfferedUntilADryRunPasses(t *testing.T) {
	const sessionMoved = -118
	r := newRig(t, Options{BounceAfter: atOnce})
	c := r.broker()
	r.freeze()
	r.on(wire.OpMulti, func(wire.Request) wire.Reply { return wire.Reply{Code: sessionMoved} })
	for range 2 {
		want(t, "a write of a session that has moved", c.Multi(setA).Code, sessionMoved)
	}
	want(t, "writes", len(r.writes), 0)
	r.locked(func() { r.script = nil })
	want(t, "the first that passes is unproven", store.AnyUnproven(r.bounced(c, setA).ops), false)
	want(t, "the next is unproven", store.AnyUnproven(r.bounced(c, setB).ops), true)
}
