//go:build integration

package gateway_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-zookeeper/zk"

	"geosync/integration/internal/lab"
	"geosync/internal/store"
	"geosync/internal/store/front"
	"geosync/internal/store/zookeeper/gateway"
	"geosync/internal/store/zookeeper/wire"
	"geosync/internal/store/zookeeper/zktest"
)

// bench is a store of its own on a shared ZooKeeper, with the tenant acme.
type bench struct {
	*lab.Store
	servers *lab.ZooKeeper
	writer  *writer
	root    string
	acme    string // the tenant's path on the wire
}

func TestOnZooKeeper(t *testing.T) {
	t.Parallel()
	servers, err := lab.ForTest(t).StartZooKeeper(t.Context(), lab.ZooKeeperOptions{})
	lab.Must(t, err)
	for name, test := range map[string]func(*testing.T, bench){
		"bounce": testBounce, "refusals": testRefusals, "acls": testACLs, "containers": testContainers,
		"malformed": testMalformed, "journal": testJournal, "walk": testWalk, "renewal": testRenewal,
	} {
		t.Run(name, func(t *testing.T) {
			root := "/" + name
			b := bench{servers.Store(root), servers, newWriter(t, servers, root), root, root + "/admin/policies/acme"}
			lab.Must(t, b.Put("/admin/policies/acme", []byte("0")))
			test(t, b)
		})
	}
}

func (b bench) serve(t *testing.T, opts gateway.Options) running {
	return serve(t, b.servers, b.writer, "", opts)
}

func data(t *testing.T, c *zktest.Client, path string) string {
	t.Helper()
	reply := c.Do(wire.OpGetData, zktest.Read(path))
	want(t, "getData", reply.Code, wire.OK)
	return wire.Decode(reply.Body).Text()
}

func testBounce(t *testing.T, b bench) {
	dead, err := lab.FreeAddr()
	lab.Must(t, err)
	g := b.serve(t, gateway.Options{Hosts: []string{dead}, FinalDeadline: zktest.Patience})
	c := zktest.Dial(t, g.address, zktest.Hello())
	c.Do(wire.OpAddWatch, zktest.Watch(b.root))
	release := make(chan store.Outcome, 1)
	b.writer.intercept(func(context.Context) store.Outcome { return <-release })
	defer close(release)

	set, create := zktest.Set(b.acme, "1"), zktest.Create(b.root+"/admin/policies/beta", "{}")
	want(t, "the stalled multi", c.Multi(set, create).Code, wire.ConnectionLoss)
	want(t, "a read meanwhile", data(t, c, b.acme), "0")
	want(t, "a resend", c.Multi(create).Code, wire.ConnectionLoss)
	release <- 0
	want(t, "the create's last resend", verdict(c.Insist(create)), wire.OK)
	want(t, "the next read", data(t, c, b.acme), "1")
	want(t, "events before that", fmt.Sprint(c.Events()), fmt.Sprint([]string{"changed " + set.Path, "created " + create.Path}))
	reply := c.Insist(set)
	stat, err := b.Stat("/admin/policies/acme")
	lab.Must(t, err)
	want(t, "the set's reply", string(reply.Body), string(wire.MultiResult([]wire.Write{set}, []wire.Stat{wire.Stat(*stat)})))
	want(t, "version", stat.Version, 1)
	want(t, "writes", b.writer.calls.Load(), 1)
}

func testRefusals(t *testing.T, b bench) {
	c := zktest.Dial(t, b.serve(t, gateway.Options{FinalDeadline: 300 * time.Millisecond, PlainDeadline: 50 * time.Millisecond}).address, zktest.Hello())
	for outcome, code := range map[store.Outcome]wire.Code{store.Refused: wire.SystemError, store.InDoubt: wire.OperationTimeout} {
		b.writer.intercept(func(ctx context.Context) store.Outcome { <-ctx.Done(); return outcome })
		want(t, "a multi", c.Insist(zktest.Set(b.acme, "1")).Code, code)
		want(t, "a plain write", c.Plain(zktest.Set(b.acme, "1")).Code, code)
	}
	want(t, "a local write", verdict(c.Multi(zktest.Create(b.root+"/admin/policies/pulsar", "{}"))), wire.OK)
	want(t, "the same path outside the chroot", c.Plain(zktest.Set("/admin/policies/acme", "1")).Code, wire.NoNode)
	want(t, "data", data(t, c, b.acme), "0")
	want(t, "writes", b.writer.calls.Load(), 4)
}

func testACLs(t *testing.T, b bench) {
	g := b.serve(t, gateway.Options{PlainDeadline: zktest.Patience})
	owner, stranger := zktest.Dial(t, g.address, zktest.Hello()), zktest.Dial(t, g.address, zktest.Hello())
	lab.Must(t, b.writer.conn.AddAuth("digest", []byte("owner:secret")))
	login(t, stranger, "stranger")
	create := zktest.Create(b.acme+"/ns", "0")
	create.ACL = []wire.ACL{login(t, owner, "owner")}
	want(t, "create", owner.Plain(create).Code, wire.OK)

	want(t, "a stranger's set", stranger.Plain(zktest.Set(create.Path, "1")).Code, wire.NoAuth)
	failure := stranger.Multi(zktest.Set(b.acme, "1"), zktest.Set(create.Path, "1"))
	want(t, "a stranger's multi", string(failure.Body), string(wire.MultiFailure(2, 1, wire.NoAuth)))
	create.Path, create.ACL = b.acme+"/other", []wire.ACL{{Perms: 31, Scheme: "auth"}}
	want(t, "the auth scheme", owner.Plain(create).Code, wire.InvalidACL)
	want(t, "writes", b.writer.calls.Load(), 1)
	want(t, "the owner's set", owner.Plain(zktest.Set(b.acme+"/ns", "2")).Code, wire.OK)
	want(t, "data", data(t, owner, b.acme+"/ns")+data(t, owner, b.acme), "20")
}

func testContainers(t *testing.T, b bench) {
	c := zktest.Dial(t, b.serve(t, gateway.Options{}).address, zktest.Hello())
	topic := zktest.Create(b.root+"/admin/partitioned-topics/acme/ns/persistent/t", "{}")
	want(t, "a plain create", c.Plain(topic).Code, wire.NoNode)
	want(t, "a topic", verdict(c.Insist(topic)), wire.OK)
	want(t, "a legacy namespace", verdict(c.Insist(zktest.Create(b.acme+"/east/ns", "{}"))), wire.OK)
	for _, orphan := range []string{"/admin/policies/nobody/ns", "/admin/policies/nobody/east/ns"} {
		want(t, orphan, verdict(c.Insist(zktest.Create(b.root+orphan, "{}"))), wire.NoNode)
	}
	_, err := b.Get("/admin/policies/nobody")
	want(t, "no tenant was made up", errors.Is(err, zk.ErrNoNode), true)
	want(t, "writes", b.writer.calls.Load(), 2)
}

func testMalformed(t *testing.T, b bench) {
	g := b.serve(t, gateway.Options{})
	good, bad := zktest.Dial(t, g.address, zktest.Hello()), zktest.Dial(t, g.address, zktest.Hello())
	body := wire.Multi(zktest.Set(b.acme, "1"))
	bad.Send(wire.OpMulti, body[:len(body)-1])
	bad.Dropped()
	want(t, "another client's read", data(t, good, b.acme), "0")
	again := zktest.Dial(t, g.address, bad.Resume())
	want(t, "the session lives on", again.Granted.Session, bad.Granted.Session)
}

// missChanges has a watcher go away, and come back through the gateway that next returns.
func missChanges(t *testing.T, b bench, first running, next func() running) []string {
	for _, path := range []string{"/admin/policies/acme/gone", "/admin/policies/acme/same", "/admin/clusters/gone", "/admin/old/gone"} {
		lab.Must(t, b.Put(path, []byte("0")))
	}
	lab.Must(t, b.Delete("/admin/old/gone"))
	c := zktest.Dial(t, first.address, zktest.Hello())
	c.Do(wire.OpAddWatch, zktest.Watch(b.root))
	lab.Must(t, c.Close())

	lab.Must(t, errors.Join(
		b.Put("/admin/policies/acme", []byte("1")), b.Put("/admin/clusters/new", []byte("0")), b.Put("/elsewhere", []byte("0")),
		b.Delete("/admin/policies/acme/gone"), b.Delete("/admin/clusters/gone"),
	))
	_, err := b.writer.conn.Create(b.acme+"/secret", nil, 0, zk.DigestACL(zk.PermAll, "owner", "secret"))
	lab.Must(t, err)
	events := catchUp(t, zktest.Dial(t, next().address, c.Resume()), c.Zxid, b.root)
	for i := range events {
		events[i] = strings.Replace(events[i], b.root, "", 1)
	}
	return events
}

// catchUp restores the watch and returns the events that come before the client may see a newer zxid.
func catchUp(t *testing.T, c *zktest.Client, since int64, root string) []string {
	t.Helper()
	c.Do(wire.OpSetWatches2, zktest.Rewatch(since, root))
	lab.Eventually(t, zktest.Patience, "the catch-up", func() error {
		return unless(c.Do(wire.OpExists, zktest.Read("/")).Zxid > since, "the zxid is held back")
	})
	return slices.Sorted(slices.Values(c.Events()))
}

func testJournal(t *testing.T, b bench) {
	g := b.serve(t, gateway.Options{})
	lab.Eventually(t, zktest.Patience, "the gateway's own watch", func() error {
		summary, err := b.servers.Members[0].Ask("wchc")
		return errors.Join(err, unless(strings.Contains(summary, b.root+"/admin"), summary))
	})
	events := missChanges(t, b, g, func() running { return g })
	// The journal is precise to about a second, so it may add what went just before.
	events = slices.DeleteFunc(events, func(e string) bool { return e == "deleted /admin/old/gone" })
	want(t, "events", strings.Join(events, ", "),
		"changed /admin/policies/acme, created /admin/clusters/new, deleted /admin/clusters/gone, deleted /admin/policies/acme/gone")
}

func testWalk(t *testing.T, b bench) {
	tombstones := func() []string {
		return []string{"/admin/policies/acme/gone", "/admin/policies/acme/same", "/admin/old/gone"}
	}
	events := missChanges(t, b, b.serve(t, gateway.Options{}), func() running { return b.serve(t, gateway.Options{Options: front.Options{Deleted: tombstones}}) })
	want(t, "events", strings.Join(events, ", "),
		"changed /admin/policies/acme, created /admin/clusters/new, deleted /admin/policies/acme/gone")
}

func testRenewal(t *testing.T, b bench) {
	solo := b.serve(t, gateway.Options{Alone: always})
	expired := func() *zktest.Client {
		c := zktest.Dial(t, solo.address, zktest.Hello())
		c.Do(wire.OpAddWatch, zktest.Watch(b.root))
		c.Do(wire.OpCloseSession, nil)
		return c
	}
	old := expired()
	lab.Must(t, b.Put("/admin/policies/acme", []byte("1")))
	broker := zktest.Dial(t, solo.address, old.Resume())
	want(t, "a broker's timeout", broker.Granted.Timeout, time.Hour)
	want(t, "events", fmt.Sprint(catchUp(t, broker, old.Zxid, b.root)), "[changed "+b.acme+"]")
	lab.Must(t, b.Delete("/admin/policies/acme"))
	broker.Do(wire.OpExists, zktest.Read("/"))
	want(t, "later events", fmt.Sprint(broker.Events()), "[deleted "+b.acme+"]")

	want(t, "timeout with several sidecars", zktest.Dial(t, b.serve(t, gateway.Options{}).address, expired().Resume()).Granted.Timeout, zktest.Hello().Timeout)
}
