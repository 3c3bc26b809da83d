package gateway

import (
	"context"
	"fmt"
	"testing"
	"time"

	"geosync/internal/store/front"
	"geosync/internal/store/zookeeper/wire"
	"geosync/internal/store/zookeeper/zktest"
)

// comeBack resumes a session that ZooKeeper has expired.
func (r *rig) comeBack(change func(*wire.Connect)) *zktest.Client {
	hello := zktest.Hello()
	hello.Session = 1000
	r.locked(func() { r.expired = append(r.expired, hello.Session) })
	change(&hello)
	return zktest.Dial(r.t, r.address, hello)
}

func asJava(*wire.Connect) {}

func always(context.Context) bool { return true }

func TestABrokersExpiredSessionIsReplaced(t *testing.T) {
	r := newRig(t, Options{})
	broker := r.comeBack(asJava)
	want(t, "timeout", broker.Granted.Timeout, zktest.Hello().Timeout)
	forwarded(t, broker, wire.OpAuth, []byte("credentials"))
	forwarded(t, broker, wire.OpSetWatches2, zktest.Rewatch(5, "/root"))
	forwarded(t, zktest.Dial(t, r.address, broker.Resume()), wire.OpExists, zktest.Read(local))
}

func TestABrokerKeepsItsReplacedSession(t *testing.T) {
	brief := func(hello *wire.Connect) { hello.Timeout = 2 * time.Second }
	for name, lose := range map[string]func(*rig, *zktest.Client){
		"silent after its trial": func(r *rig, c *zktest.Client) {
			forwarded(r.t, c, wire.OpSetWatches2, zktest.Rewatch(5, "/root"))
		},
		"dropped during its trial": func(r *rig, _ *zktest.Client) { r.server.Drop() },
		"tried on a later connection while the first lingers": func(r *rig, c *zktest.Client) {
			forwarded(r.t, zktest.Dial(r.t, r.address, c.Resume()), wire.OpSetWatches2, zktest.Rewatch(5, "/root"))
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, Options{})
			broker := r.comeBack(brief)
			lose(r, broker)
			broker.Dropped()
			want(t, "expired", zktest.Dial(t, r.address, broker.Resume()).Granted.Timeout <= 0, false)
		})
	}
}

func TestOrdinaryClientLearnsOfExpiry(t *testing.T) {
	r := newRig(t, Options{})
	want(t, "a client that is not Java's", r.comeBack(func(hello *wire.Connect) { hello.Tail = nil }).Granted.Timeout, 0)
	for name, show := range map[string]func() *zktest.Client{
		"by a request, on a later connection": func() *zktest.Client {
			c := zktest.Dial(t, r.address, r.comeBack(asJava).Resume())
			c.Send(wire.OpDelete, zktest.Delete(local).Body())
			return c
		},
		"by another watch": func() *zktest.Client {
			c := r.comeBack(asJava)
			c.Send(wire.OpSetWatches2, zktest.Rewatch(5, "/roo"))
			return c
		},
		"by silence": func() *zktest.Client {
			return r.comeBack(func(hello *wire.Connect) { hello.Timeout = time.Second })
		},
	} {
		c := show()
		c.Dropped()
		want(t, name, zktest.Dial(t, r.address, c.Resume()).Granted.Timeout, 0)
	}
	want(t, "requests at ZooKeeper", r.seen(wire.OpDelete)+r.seen(wire.OpSetWatches2), 0)
}

// The trial, the client's silence and ZooKeeper's silence all end at about the same time.
func TestEverySilentClientLearnsOfExpiry(t *testing.T) {
	r := newRig(t, Options{})
	clients := make([]*zktest.Client, 200)
	for i := range clients {
		clients[i] = r.comeBack(func(hello *wire.Connect) { hello.Timeout = time.Second })
		want(t, "timeout on trial", clients[i].Granted.Timeout, time.Second)
	}
	for _, c := range clients {
		c.Dropped()
	}
	for _, c := range clients {
		want(t, "timeout", zktest.Dial(t, r.address, c.Resume()).Granted.Timeout, 0)
	}
}

func TestALoneGatewayPingsForItsClientAndNoticesSilence(t *testing.T) {
	r := newRig(t, Options{Alone: always})
	r.on(wire.OpPing, func(wire.Request) wire.Reply { <-t.Context().Done(); return wire.Reply{} })
	hello := zktest.Hello()
	hello.Timeout = 2 * time.Second
	zktest.Dial(t, r.address, hello).Dropped()
	want(t, "pings", r.seen(wire.OpPing), 1)
}

func TestBrokerWithoutAWatchIsReported(t *testing.T) {
	r := newRig(t, Options{WatchGrace: time.Millisecond})
	healthy, stale := r.dial(), r.dial()
	r.dial().Do(wire.OpExists, zktest.Read(local))
	healthy.Do(wire.OpAddWatch, zktest.Watch("/root"))
	healthy.Do(wire.OpMultiRead, wire.Multi())
	stale.Do(wire.OpAddWatch, zktest.Watch("/root/admin/keys"))
	stale.Do(wire.OpMultiRead, wire.Multi())
	eventually(t, "the report", func() bool { return len(r.Stats().Watchless) > 0 })
	address := stale.LocalAddr().String()
	want(t, "stats", fmt.Sprint(r.Stats()), fmt.Sprint(front.Stats{Sessions: 3, Brokers: 2, Watchless: []string{address}}))
	want(t, "warnings", r.logs(address), 1)
	stale.Do(wire.OpAddWatch, zktest.Watch("/"))
	want(t, "brokers without a watch", len(r.Stats().Watchless), 0)
}

func TestCatchUpSendsWhatChangedAndHoldsTheZxidUntilThen(t *testing.T) {
	const since = 10
	r := newRig(t, Options{})
	stats := map[string]wire.Stat{
		"/root/admin/both": {Czxid: 11, Mzxid: 12}, "/root/admin/new": {Czxid: 11, Mzxid: 11},
		"/root/admin/same": {Czxid: 9, Mzxid: since}, "/root/admin/set": {Czxid: 9, Mzxid: 11},
	}
	r.locked(func() {
		r.changed = []string{"/admin/both", "/admin/gone", "/admin/hidden", "/admin/new", "/admin/same", "/admin/set"}
	})
	r.on(wire.OpExists, func(request wire.Request) wire.Reply {
		switch path := wire.Decode(request.Body).Text(); path {
		case "/root/admin/gone":
			return wire.Reply{Code: wire.NoNode}
		case "/root/admin/hidden":
			return wire.Reply{Code: wire.NoAuth}
		default:
			return wire.Reply{Body: wire.Encoder(nil).Stat(stats[path])}
		}
	})
	c := r.dial()
	want(t, "zxid", c.Do(wire.OpSetWatches2, zktest.Rewatch(since, "/root")).Zxid, since)
	eventually(t, "a newer zxid", func() bool { return c.Do(wire.OpGetData, zktest.Read(local)).Zxid == serverZxid })
	want(t, "events", fmt.Sprint(c.Events()),
		"[created /root/admin/both changed /root/admin/both deleted /root/admin/gone created /root/admin/new changed /root/admin/set]")
}

func TestFailedCatchUpClosesTheConnection(t *testing.T) {
	r := newRig(t, Options{})
	r.locked(func() { r.changed = []string{"/admin/a"} })
	r.on(wire.OpExists, func(wire.Request) wire.Reply { return wire.Reply{Code: wire.SystemError} })
	c := r.dial()
	want(t, "the zxid from which the client will ask again", c.Do(wire.OpSetWatches2, zktest.Rewatch(10, "/")).Zxid, 10)
	c.Dropped()
}
