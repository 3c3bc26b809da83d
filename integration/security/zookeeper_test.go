//go:build integration && slow

package security

import (
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-zookeeper/zk"

	"geosync/integration/internal/expect"
	"geosync/integration/internal/lab"
	"geosync/internal/secret"
	"geosync/internal/secret/secrettest"
	"geosync/internal/store"
	"geosync/internal/store/zookeeper"
	"geosync/internal/store/zookeeper/wire"
	"geosync/internal/store/zookeeper/zktest"
	"geosync/synchronizer/breakglass"
)

// connect opens a session with the sidecar's certificate, and with these digests.
func (s site) connect(t *testing.T, addrs []string, digests ...string) *zk.Conn {
	conn, _, err := zk.Connect(addrs, 30*time.Second, zk.WithLogger(log.New(io.Discard, "", 0)),
		zk.WithDialer(func(_, address string, timeout time.Duration) (net.Conn, error) {
			return wire.Dialer{TLS: s.store}.Connect(t.Context(), address, address, timeout)
		}))
	lab.Must(t, err)
	t.Cleanup(conn.Close)
	for _, digest := range digests {
		lab.Must(t, conn.AddAuth("digest", []byte(digest)))
	}
	return conn
}

func aclOf(digests ...string) (acl []zk.ACL) {
	for _, digest := range digests {
		user, password, _ := strings.Cut(digest, ":")
		acl = append(acl, zk.DigestACL(zk.PermAll, user, password)...)
	}
	return acl
}

// awaitACL waits until a znode admits the lines of a digest file, and nobody else.
func (s site) awaitACL(t *testing.T, znode, lines string) {
	t.Helper()
	digests := strings.Fields(lines)
	conn := s.connect(t, s.ZooKeeper.ClientAddrs(), digests...)
	expect.Soon(t, znode+" admits "+lines, func() error {
		acl, _, err := conn.GetACL(s.Store.Chroot() + znode)
		if err == nil && !slices.Equal(acl, aclOf(digests...)) {
			err = fmt.Errorf("it has %v", acl)
		}
		return err
	})
}

func (f *federation) ownZnodesAreClosed(t *testing.T) {
	s := f.west
	home := s.Store.Chroot() + "/geosync/west"
	cards, _, err := s.connect(t, s.ZooKeeper.ClientAddrs(), "geosync:first-password").Children(home + "/election")
	if err != nil || len(cards) != 2 {
		t.Fatalf("the candidates are %v, %v", cards, err)
	}
	for way, addrs := range map[string][]string{"ZooKeeper": s.ZooKeeper.ClientAddrs(), "the gateway": s.GatewayAddrs} {
		conn := s.connect(t, addrs)
		_, _, read := conn.Get(home + "/election/" + cards[0])
		_, write := conn.Set(home+"/checkpoint", nil, -1)
		_, create := conn.Create(home+"/bypass", nil, zk.FlagPersistent, zk.WorldACL(zk.PermAll))
		for i, err := range []error{read, write, create, conn.Delete(home+"/election/"+cards[0], -1)} {
			if !errors.Is(err, zk.ErrNoAuth) {
				t.Errorf("through %s, request %d: %v", way, i, err)
			}
		}
	}
	// One of the two is a standby, which needs the leader's token.
	for i, gateway := range s.GatewayAddrs {
		tenant := fmt.Sprint("forwarded-", i)
		expect.Soon(t, "the sidecar takes writes", func() error { return s.Sidecars[i].Ready(t.Context()) })
		lab.Must(t, expect.Multi(s.connect(t, []string{gateway}), &zk.CreateRequest{
			Path: s.Store.Chroot() + "/admin/policies/" + tenant, Data: []byte(`{"allowedClusters":["east"]}`), Acl: zk.WorldACL(zk.PermAll),
		}))
		expect.Answers(t, f.east.Cluster, "tenants/"+tenant, "allowedClusters")
	}
}

func (s site) open(t *testing.T, files *secret.TLS, digest string) *zookeeper.Store {
	opened := zookeeper.Open(zookeeper.Options{
		Cluster: "spare", Hosts: s.ZooKeeper.ClientAddrs(), Chroot: s.Store.Chroot(), SessionTimeout: 6 * time.Second,
		Dialer: wire.Dialer{TLS: files, Digest: secret.Source{Key: "store.digest", File: digest}},
	})
	t.Cleanup(opened.Close)
	return opened
}

func wantError(t *testing.T, what string, err error, texts ...string) {
	t.Helper()
	if err == nil || !holds(err.Error(), texts...) {
		t.Errorf("%s: want %q, got %v", what, texts, err)
	} else {
		t.Logf("%s: %v", what, err)
	}
}

func (f *federation) digestLifecycle(t *testing.T) {
	s, ctx := f.west, t.Context()
	before := s.open(t, s.store, "")
	deposed, err := before.Campaign(ctx, []byte("open"))
	lab.Must(t, err)
	_, err = deposed.Apply(ctx, nil, []byte("kept"))
	lab.Must(t, err)
	lab.Must(t, breakglass.Switches{Store: before, Cluster: "spare"}.SetPaused(ctx, "old", true))

	digest := file(t, "geosync:one")
	after := s.open(t, s.store, digest)
	lease, err := after.Campaign(ctx, []byte("closed")) // it returns only if the open card is gone
	lab.Must(t, err)
	lab.Must(t, breakglass.Switches{Store: after, Cluster: "spare"}.SetPaused(ctx, "new", true))
	if checkpoint, err := lease.Checkpoint(ctx); string(checkpoint) != "kept" {
		t.Errorf("the checkpoint is %q, %v", checkpoint, err)
	}
	for setting, outsider := range map[string]*zookeeper.Store{
		"has no security.store.digest": before,
		"password in store.digest":     s.open(t, s.store, file(t, "geosync:wrong")),
	} {
		_, err = outsider.Campaign(ctx, nil)
		wantError(t, "campaign", err, setting)
		_, err = outsider.Leader(ctx)
		wantError(t, "find the leader", err, setting)
		_, err = breakglass.Switches{Store: outsider, Cluster: "spare"}.Read(ctx)
		wantError(t, "read the switches", err, setting)
	}
	for _, lines := range []string{"geosync:one", "geosync:one\ngeosync:two", "geosync:two", "geosync:three"} {
		secrettest.Write(t, digest, lines)
		for _, znode := range []string{"", "/election", "/checkpoint", "/paused/old", "/paused/new"} {
			s.awaitACL(t, "/geosync/spare"+znode, lines)
		}
		if _, err := lease.Apply(ctx, []store.Op{}, []byte("next")); err != nil {
			t.Fatalf("the lease has not lasted through %q: %v", lines, err)
		}
		for who, reader := range map[string]store.Reader{"the lease": lease, "the store": after} {
			nodes, err := reader.Read(ctx, []string{store.CheckpointPath("spare")})
			if err != nil || string(nodes[0].Data) != "next" || nodes[0].Immutable || nodes[0].Pinned {
				t.Fatalf("with %q, %s reads %+v, %v", lines, who, nodes, err)
			}
		}
	}
}

func (f *federation) wrongStoreTLS(t *testing.T) {
	s := f.west
	stranger := f.east.Authority.Issue(t, "stranger")
	for name, files := range map[string]*secret.TLS{
		"an unknown authority": {Key: "store.tls", CAFile: stranger.CAFile},
		"no certificate":       {Key: "store.tls", CAFile: s.store.CAFile},
	} {
		wantError(t, name, s.open(t, files, "").Ping(t.Context()), "certificate", "store.tls")
		_, err := wire.Dialer{TLS: files}.Dial(t.Context(), s.ZooKeeper.ClientAddrs(), zktest.Hello())
		wantError(t, name, err, "certificate", "store.tls")
	}
	otherName := strings.Replace(s.ZooKeeper.ClientAddrs()[0], "127.0.0.1", "localhost", 1)
	_, err := wire.Dialer{TLS: s.store}.Dial(t.Context(), []string{otherName}, zktest.Hello())
	wantError(t, "another host name", err, "wanted to match localhost")
}

func (f *federation) gatewayIdentities(t *testing.T) {
	s := f.west
	znode := s.Store.Chroot() + "/admin/policies/guarded"
	acl := append(aclOf("alice:secret", "geosync:first-password"), zk.ACL{Perms: zk.PermAll, Scheme: "sasl", ID: lab.BrokerUser})
	alice, stranger := s.connect(t, s.GatewayAddrs, "alice:secret"), s.connect(t, s.GatewayAddrs)
	lab.Must(t, expect.Multi(alice, &zk.CreateRequest{Path: znode, Data: []byte(`{"allowedClusters":["west"]}`), Acl: acl}))
	change := &zk.SetDataRequest{Path: znode, Data: []byte(`{"allowedClusters":["west"],"adminRoles":["by-digest"]}`), Version: -1}
	if err := expect.Multi(stranger, change); !errors.Is(err, zk.ErrNoAuth) {
		t.Errorf("a write with no digest: %v", err)
	}
	lab.Must(t, expect.Multi(alice, change))
	expect.Answers(t, f.east.Cluster, "tenants/guarded", "by-digest")

	// Only its SASL identity lets the broker at this znode.
	expect.Answers(t, s.Cluster, "tenants/guarded", "by-digest")
	expect.Call(t, s.Cluster, http.MethodPost, "tenants/guarded", `{"allowedClusters": ["west"], "adminRoles": ["by-sasl"]}`)
	expect.Answers(t, f.east.Cluster, "tenants/guarded", "by-sasl")
	_, err := alice.SetACL(znode, zk.WorldACL(zk.PermAll), -1)
	lab.Must(t, err)
}

func (f *federation) gatewayCertificates(t *testing.T) {
	s := f.east
	for name, files := range map[string]*secret.TLS{"no TLS": nil, "no certificate": {CAFile: s.store.CAFile}} {
		if link, err := (wire.Dialer{TLS: files}).Dial(t.Context(), s.GatewayAddrs, zktest.Hello()); err == nil {
			link.Close()
			t.Errorf("a client with %s got a session", name)
		}
	}
	expect.Soon(t, "the sidecar says why", func() error {
		if !strings.Contains(s.Sidecars[0].Log(), "fails security.gateway.tls") {
			return errors.New("not in its log")
		}
		return nil
	})
	replace(t, s.gateway, s.Authority.Issue(t, "renewed"))
	conn, err := wire.Dialer{TLS: s.store}.Connect(t.Context(), s.GatewayAddrs[0], s.GatewayAddrs[0], time.Minute)
	lab.Must(t, err)
	defer conn.Close()
	if name := conn.(*tls.Conn).ConnectionState().PeerCertificates[0].Subject.CommonName; name != "renewed" {
		t.Errorf("the gateway still shows %s", name)
	}
}
