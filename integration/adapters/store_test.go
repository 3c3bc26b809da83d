//go:build integration

package adapters

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-zookeeper/zk"

	"geosync/integration/internal/lab"
	"geosync/internal/store"
	"geosync/internal/store/zookeeper"
	"geosync/internal/store/zookeeper/wire"
	"geosync/synchronizer/contract"
)

const (
	electionPath = "/geosync/east/election"
	// A short session expires within a test, and a long one never does.
	shortSession, longSession = 2 * time.Second, time.Minute
)

// stockZooKeeper has the request limit that it ships with, and reaps containers at once.
var stockZooKeeper = sync.OnceValues(func() (*lab.ZooKeeper, error) {
	return shared.StartZooKeeper(context.Background(), lab.ZooKeeperOptions{
		Name: "stock", JVMOptions: []string{"-Djute.maxbuffer=1048575", "-Dznode.container.checkIntervalMs=10"},
	})
})

// chrooted is a fresh chroot, with a way to look at it directly.
type chrooted struct {
	*lab.Store
	t      *testing.T
	server *lab.ZooKeeper
}

func newChroot(t *testing.T) chrooted {
	server, err := stockZooKeeper()
	lab.Must(t, err)
	t.Cleanup(func() { awaitNoGoroutine(t, "go-zookeeper/zk", "store/zookeeper") })
	chroot := "/pulsar/" + rand.Text()
	lab.Must(t, server.Store("").Put(chroot, nil))
	return chrooted{server.Store(chroot), t, server}
}

func (c chrooted) open(session time.Duration, hosts ...string) store.Store {
	if hosts == nil {
		hosts = c.server.Addrs()
	}
	s := zookeeper.Open(zookeeper.Options{Cluster: "east", Hosts: hosts, Chroot: c.Chroot(), SessionTimeout: session})
	c.t.Cleanup(s.Close)
	return s
}

func (c chrooted) proxy() *lab.Proxy {
	proxy, err := shared.NewProxy(c.server.Addrs()[0])
	lab.Must(c.t, err)
	c.t.Cleanup(proxy.Close)
	return proxy
}

func (c chrooted) fixture() contract.StoreFixture {
	return contract.StoreFixture{
		Open: func() store.Store { return c.open(longSession) },
		Put:  func(path string, data []byte) { lab.Must(c.t, c.Put(path, data)) },
		Expire: func() {
			znodes, err := c.Dump(electionPath)
			lab.Must(c.t, err)
			for path := range znodes {
				if path != electionPath {
					lab.Must(c.t, c.Delete(path))
				}
			}
		},
	}
}

func lead(t *testing.T, s store.Store) store.Lease {
	t.Helper()
	lease, err := s.Campaign(within(t, patience/2), []byte("card"))
	lab.Must(t, err)
	return lease
}

func apply(t *testing.T, lease store.Lease, ops ...store.Op) error {
	_, err := lease.Apply(within(t, patience), ops, []byte("checkpoint"))
	return err
}

func awaitLost(t *testing.T, lease store.Lease) {
	t.Helper()
	select {
	case <-lease.Lost():
	case <-time.After(patience):
		t.Fatal("the lease was not lost")
	}
	if err := apply(t, lease); !errors.Is(err, store.ErrDeposed) {
		t.Fatalf("a lost lease got %v", err)
	}
}

func storeContract(t *testing.T) {
	contract.Store(t, func(t *testing.T) contract.StoreFixture { return newChroot(t).fixture() })
}

func storeReportsWhatACLsForbid(t *testing.T) {
	lease := lead(t, newChroot(t).open(longSession))
	world := func(perms int32) []wire.ACL { return []wire.ACL{{Perms: perms, Scheme: "world", ID: "anyone"}} }
	parents := map[string][]wire.ACL{
		"/read-only": world(zk.PermRead | zk.PermCreate),
		"/no-create": world(zk.PermAll &^ zk.PermCreate),
		"/ours":      {{Perms: zk.PermAll, Scheme: "ip", ID: "127.0.0.1"}},
		"/theirs":    {{Perms: zk.PermAll, Scheme: "digest", ID: "them:c2VjcmV0"}},
	}
	for path, acl := range parents {
		lab.Must(t, apply(t, lease, store.Op{Verb: store.Create, Path: path, Attrs: wire.Attrs(acl)}))
	}
	lab.Must(t, apply(t, lease, store.Op{Verb: store.Create, Path: "/read-only/child"}, store.Op{Verb: store.Create, Path: "/ours/child"}))

	var asked []string
	var alone []store.Node
	for path, want := range map[string]store.Node{
		"/read-only":       {Exists: true, HasChildren: true, Immutable: true, OpenParent: true},
		"/read-only/child": {Exists: true, Pinned: true, Open: true},
		"/read-only/new":   {},
		"/no-create/new":   {Pinned: true},
		"/no-create/a/b/c": {Pinned: true, Orphan: true},
		"/ours":            {Exists: true, HasChildren: true, OpenParent: true},
		"/ours/child":      {Exists: true, Open: true},
		"/ours/a/b":        {Orphan: true},
		"/theirs":          {Exists: true, Hidden: true, Immutable: true, OpenParent: true},
		"/theirs/new":      {Pinned: true},
	} {
		nodes, err := lease.Read(within(t, patience), []string{path})
		lab.Must(t, err)
		asked = append(asked, path)
		alone = append(alone, nodes[0])
		nodes[0].Data = nil
		nodes[0].Stat = store.Stat{}
		if !reflect.DeepEqual(nodes[0], want) {
			t.Errorf("%s is %+v, want %+v", path, nodes[0], want)
		}
	}
	if together, err := lease.Read(within(t, patience), asked); err != nil || !reflect.DeepEqual(together, alone) {
		t.Errorf("read in bulk they are %+v, with error %v, and one by one %+v", together, err, alone)
	}
	for _, op := range []store.Op{
		{Verb: store.Set, Path: "/theirs"}, {Verb: store.Delete, Path: "/read-only/child"}, {Verb: store.Create, Path: "/no-create/a/b"},
	} {
		if err := apply(t, lease, op); !errors.Is(err, store.ErrConflict) {
			t.Errorf("%+v got %v", op, err)
		}
	}
	paths, err := store.List(within(t, patience), lease, "/", 2)
	lab.Must(t, err)
	if got := strings.Join(paths, " "); got != "/geosync /geosync/east /no-create /ours /ours/child /read-only /read-only/child /theirs" {
		t.Errorf("after the dry runs the store holds %s", got)
	}
}

func storeReadsMoreThanOneReplyHolds(t *testing.T) {
	c := newChroot(t)
	document := bytes.Repeat([]byte("x"), store.MinCapacity)
	lab.Must(t, c.Put("/large", document))
	paths := slices.Repeat([]string{"/large"}, wire.MaxReplyBytes/len(document)+1)
	nodes, err := lead(t, c.open(longSession)).Read(within(t, patience), paths)
	lab.Must(t, err)
	if len(nodes) != len(paths) || slices.ContainsFunc(nodes, func(n store.Node) bool { return !bytes.Equal(n.Data, document) }) {
		t.Errorf("of %d documents %d came, or one is not whole", len(paths), len(nodes))
	}
}

func storeSeesAnACLChangeAtOnce(t *testing.T) {
	c := newChroot(t)
	lease := lead(t, c.open(longSession))
	direct, err := c.server.Connect()
	lab.Must(t, err)
	defer direct.Close()
	isOpen := func(when string, want bool) {
		nodes, err := lease.Read(within(t, patience), []string{"/admin/a"})
		if err != nil || nodes[0].Open != want {
			t.Errorf("%s it is %+v, %v", when, nodes, err)
		}
	}
	guarded := zk.WorldACL(zk.PermRead | zk.PermAdmin)
	// A parent that the store made would be a container, which the server reaps while it is empty.
	lab.Must(t, c.Put("/admin", nil))
	lab.Must(t, apply(t, lease, store.Op{Verb: store.Create, Path: "/admin/a"}))
	isOpen("at first", true)
	lab.Must(t, c.Delete("/admin/a"))
	_, err = direct.Create(c.Chroot()+"/admin/a", nil, zk.FlagPersistent, guarded)
	lab.Must(t, err)
	isOpen("made again with an ACL", false)
	for _, acl := range [][]zk.ACL{zk.WorldACL(zk.PermAll), guarded} {
		_, err = direct.SetACL(c.Chroot()+"/admin/a", acl, -1)
		lab.Must(t, err)
		isOpen("after a setACL", acl[0].Perms == zk.PermAll)
	}
}

func leaseEndsWhenItsCheckpointIsReplaced(t *testing.T) {
	for name, call := range map[string]func(store.Lease) error{
		"Apply": func(lease store.Lease) error { return apply(t, lease) },
		"Read": func(lease store.Lease) error {
			_, err := lease.Read(within(t, patience), []string{"/admin/a"})
			return err
		},
	} {
		t.Run(name, func(t *testing.T) {
			c := newChroot(t)
			lease := lead(t, c.open(longSession))
			lab.Must(t, apply(t, lease))
			lab.Must(t, c.Put(store.CheckpointPath("east"), []byte("restored")))
			if err := call(lease); !errors.Is(err, store.ErrDeposed) {
				t.Fatalf("got %v", err)
			}
			awaitLost(t, lease)
		})
	}
}

func leaseReadsWhileItApplies(t *testing.T) {
	lease := lead(t, newChroot(t).open(longSession))
	lab.Must(t, apply(t, lease, store.Op{Verb: store.Create, Path: "/admin/a"}))
	var applies sync.WaitGroup
	defer applies.Wait()
	applies.Go(func() {
		for version := range int64(200) {
			// Every other one meets a conflict.
			err := apply(t, lease, store.Op{Verb: store.Set, Path: "/admin/a", Version: version / 2})
			if errors.Is(err, store.ErrConflict) != (version%2 == 1) {
				t.Errorf("multi %d got %v", version, err)
			}
		}
	})
	for range 500 {
		_, err := lease.Read(within(t, patience), []string{"/admin/b"})
		lab.Must(t, err)
	}
}

func storeLeavesAMissingChrootAlone(t *testing.T) {
	c := newChroot(t)
	lab.Must(t, c.server.Store("").Delete(c.Chroot()))
	s := c.open(longSession)
	for range 2 {
		if _, err := s.Campaign(within(t, patience), nil); err == nil || !strings.Contains(err.Error(), "chroot "+c.Chroot()) {
			t.Fatalf("got %v", err)
		}
	}
	lab.Must(t, c.server.Store("").Put(c.Chroot(), nil))
	lab.Must(t, apply(t, lead(t, s), store.Op{Verb: store.Create, Path: "/admin/a", Data: []byte("a")}))
	if data, err := c.Get("/admin/a"); string(data) != "a" {
		t.Fatalf("under the chroot lies %q, with the error %v", data, err)
	}
}

func storeRacesTheReaperOfContainers(t *testing.T) {
	c := newChroot(t)
	lease := lead(t, c.open(longSession))
	for range 100 {
		lab.Must(t, apply(t, lease, store.Op{Verb: store.Create, Path: "/admin/a/b/c"}))
		lab.Must(t, apply(t, lease, store.Op{Verb: store.Delete, Path: "/admin/a/b/c"}))
	}
	lab.Eventually(t, patience, "the containers are reaped", func() error {
		if _, err := c.Stat("/admin"); !errors.Is(err, zk.ErrNoNode) {
			return fmt.Errorf("looking for /admin gave the error %v", err) //nolint:errorlint // it may be nil
		}
		return nil
	})
}

func leaseOutlivesAShortCut(t *testing.T) {
	c := newChroot(t)
	proxy := c.proxy()
	dead, err := lab.FreeAddr()
	lab.Must(t, err)
	lease := lead(t, c.open(longSession, dead, "not a name:2181", proxy.Addr))
	lab.Must(t, apply(t, lease))
	for range 2 { // the second cut finds a connection for reads
		proxy.Cut()
		lab.Must(t, proxy.Heal())
		_, err = lease.Read(within(t, patience), []string{"/admin/a"})
		lab.Must(t, err)
	}
	_, err = lease.Checkpoint(within(t, patience))
	lab.Must(t, err)
	lab.Must(t, apply(t, lease))
	c.fixture().Expire() // the watch on its znode came through the cut too
	awaitLost(t, lease)
}

func campaignRemovesTheZnodeOfASessionItCouldNotClose(t *testing.T) {
	c := newChroot(t)
	proxy := c.proxy()
	s := c.open(longSession, proxy.Addr)
	lease := lead(t, s)
	proxy.Cut()
	lease.Resign()
	lab.Must(t, proxy.Heal())
	lab.Must(t, apply(t, lead(t, s)))
}

func silencedLeaderIsFenced(t *testing.T) {
	c := newChroot(t)
	proxy := c.proxy()
	s := c.open(shortSession, proxy.Addr)
	old := lead(t, s)
	lab.Must(t, proxy.Blackhole())
	_, err := old.Apply(within(t, 100*time.Millisecond), []store.Op{{Verb: store.Create, Path: "/late"}}, []byte("late"))
	if !errors.Is(err, context.DeadlineExceeded) {
		t.Fatalf("a write into silence got %v", err)
	}
	if s.Ping(within(t, 100*time.Millisecond)) == nil {
		t.Fatal("Ping passed in silence")
	}
	awaitLost(t, old)
	successor := lead(t, c.open(longSession))
	lab.Must(t, proxy.Heal()) // delivers the write
	lab.Eventually(t, patience, "Ping passes", func() error { return s.Ping(t.Context()) })
	successor.Resign()
	if checkpoint, err := lead(t, s).Checkpoint(within(t, patience)); err != nil || checkpoint != nil {
		t.Fatalf("the checkpoint is %q, with the error %v", checkpoint, err)
	}
}

func storeRecoversFromAWipe(t *testing.T) {
	server := newChroot(t).server
	s := chrooted{server.Store(""), t, server}.open(shortSession)
	old := lead(t, s)
	lab.Must(t, apply(t, old))
	lab.Must(t, s.Ping(within(t, patience)))
	lab.Must(t, errors.Join(server.Wipe(), server.Start(), server.WaitReady(t.Context())))
	awaitLost(t, old)
	lab.Eventually(t, patience, "Ping passes", func() error { return s.Ping(t.Context()) })
	if checkpoint, err := lead(t, s).Checkpoint(within(t, patience)); err != nil || checkpoint != nil {
		t.Fatalf("the checkpoint is %q, with the error %v", checkpoint, err)
	}
}
