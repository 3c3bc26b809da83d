//go:build integration

// Package gateway_test tries the gateway on real ZooKeeper servers and brokers.
package gateway_test

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/go-zookeeper/zk"
	"github.com/prometheus/client_golang/prometheus"

	"geosync/integration/internal/lab"
	"geosync/internal/store"
	"geosync/internal/store/zookeeper"
	"geosync/internal/store/zookeeper/gateway"
	"geosync/internal/store/zookeeper/wire"
	"geosync/internal/store/zookeeper/zktest"
	"geosync/policy"
)

// writer stands in for the leader. It keeps no log, and writes straight to ZooKeeper.
type writer struct {
	conn   *zk.Conn
	store  store.Store
	chroot string
	calls  atomic.Int64 // that needed no more proof
	// before, if set, runs first. An outcome other than zero ends the write.
	before atomic.Pointer[func(context.Context) store.Outcome]
}

func newWriter(t *testing.T, servers *lab.ZooKeeper, chroot string) *writer {
	conn, err := servers.Connect()
	lab.Must(t, err)
	t.Cleanup(conn.Close)
	reads := zookeeper.Open(zookeeper.Options{Cluster: "east", Hosts: servers.Addrs(), Chroot: chroot})
	t.Cleanup(reads.Close)
	return &writer{conn: conn, store: reads, chroot: chroot}
}

func (w *writer) intercept(before func(context.Context) store.Outcome) { w.before.Store(&before) }

func (w *writer) Write(ctx context.Context, ops []store.Op) store.Result {
	for _, op := range ops {
		if nodes, err := w.store.Read(ctx, []string{op.Path}); op.Unproven && (err != nil || !nodes[0].Admits(op)) {
			return store.Result{Outcome: store.Unproven}
		}
	}
	w.calls.Add(1)
	if before := w.before.Load(); before != nil {
		if outcome := (*before)(ctx); outcome != 0 {
			return store.Result{Outcome: outcome, Reason: "the test says so"}
		}
	}
	var requests []any
	for _, op := range ops {
		switch path := w.chroot + op.Path; op.Verb {
		case store.Create:
			entries, err := wire.ParseAttrs(op.Attrs)
			if err != nil {
				return store.Result{Outcome: store.Refused, Reason: err.Error()}
			}
			if entries == nil {
				entries = wire.OpenACL
			}
			var acl []zk.ACL
			for _, a := range entries {
				acl = append(acl, zk.ACL(a))
			}
			requests = append(requests, &zk.CreateRequest{Path: path, Data: op.Data, Acl: acl})
		case store.Set:
			requests = append(requests, &zk.SetDataRequest{Path: path, Data: op.Data, Version: int32(op.Version)})
		case store.Delete:
			requests = append(requests, &zk.DeleteRequest{Path: path, Version: int32(op.Version)})
		}
	}
	replies, err := w.conn.Multi(requests...)
	verdicts := map[error]store.Verdict{zk.ErrNoNode: store.NotFound, zk.ErrBadVersion: store.WrongVersion, zk.ErrNodeExists: store.AlreadyExists, zk.ErrNotEmpty: store.NotEmpty}
	stats := make([]store.Stat, len(ops))
	for i, reply := range replies {
		if verdict, doomed := verdicts[reply.Error]; doomed {
			return store.Result{Outcome: store.Impossible, Index: i, Verdict: verdict}
		}
		if reply.Stat != nil {
			stats[i] = wire.Stat(*reply.Stat).Neutral()
		}
	}
	if err != nil {
		return store.Result{Outcome: store.Refused, Reason: err.Error()}
	}
	return store.Result{Outcome: store.Committed, Stats: stats}
}

func logged(path string) bool {
	_, ok := policy.ParseKey(path)
	return ok
}

// running is a gateway that serves.
type running struct {
	*gateway.Gateway
	address string
	metrics *prometheus.Registry
}

func (g running) counter(t *testing.T, name string) (value float64) {
	families, err := g.metrics.Gather()
	lab.Must(t, err)
	for _, family := range families {
		if family.GetName() == "geosync_gateway_"+name {
			value = family.GetMetric()[0].GetCounter().GetValue()
		}
	}
	return value
}

// serve starts a gateway in front of servers. An empty address picks a free port.
func serve(t *testing.T, servers *lab.ZooKeeper, w *writer, address string, opts gateway.Options) running {
	t.Helper()
	if address == "" {
		address = "127.0.0.1:0"
	}
	listener, err := net.Listen("tcp", address)
	lab.Must(t, err)
	opts.Hosts, opts.Chroot, opts.Writer, opts.Logged = slices.Concat(opts.Hosts, servers.Addrs()), w.chroot, w, logged
	opts.Logger = slog.New(slog.NewTextHandler(t.Output(), nil))
	metrics := prometheus.NewRegistry()
	opts.Registerer = metrics
	g := running{gateway.New(opts), listener.Addr().String(), metrics}
	served := make(chan error, 1)
	go func() { served <- g.Serve(listener) }()
	t.Cleanup(func() {
		g.crash()
		lab.Must(t, <-served)
	})
	return g
}

// crash cuts every connection, with no handover.
func (g running) crash() {
	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	_ = g.Shutdown(ctx)
}

// verdict is the code of a reply to a multi, be it in the header or in the body.
func verdict(reply wire.Reply) wire.Code {
	if _, code, err := wire.ParseMultiFailure(reply.Body); err == nil {
		return code
	}
	return reply.Code
}

func want[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("%s: got %v, want %v", what, got, want)
	}
}

// login adds a digest identity to the client's connection, and returns an ACL for it alone.
func login(t *testing.T, c *zktest.Client, user string) wire.ACL {
	t.Helper()
	reply := c.Do(wire.OpAuth, wire.Encoder(nil).Int(0).Text("digest").Text(user+":secret"))
	want(t, "auth", reply.Code, wire.OK)
	return wire.ACL(zk.DigestACL(zk.PermAll, user, "secret")[0])
}

func unless(ok bool, problem string) error {
	if ok {
		return nil
	}
	return errors.New(problem)
}

func always(context.Context) bool { return true }
