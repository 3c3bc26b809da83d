package oxia_test

import (
	"context"
	"errors"
	"slices"
	"testing"
	"time"

	"geosync/internal/store"
	"geosync/internal/store/oxia/oxiatest"
	"geosync/internal/store/oxia/wire"
	"geosync/synchronizer/contract"
)

func TestStoreKeepsTheContract(t *testing.T) {
	t.Parallel()
	contract.Store(t, func(t *testing.T) contract.StoreFixture {
		return contract.OxiaFixture(t, wire.Options{Address: oxiatest.Serve(t).Address, Namespace: oxiatest.Name})
	})
}

type rig struct {
	*testing.T
	ctx    context.Context
	server *oxiatest.Server
	store  store.Store
	lease  store.Lease
}

func newRig(t *testing.T) rig {
	t.Parallel()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	r := rig{T: t, ctx: ctx, server: oxiatest.Serve(t)}
	r.store = contract.OxiaFixture(t, wire.Options{Address: r.server.Address, Namespace: oxiatest.Name}).Open()
	var err error
	r.lease, err = r.store.Campaign(ctx, nil)
	r.must(err)
	return r
}

func (r rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r rig) apply(verb store.Verb, paths ...string) {
	r.Helper()
	var ops []store.Op
	for _, path := range paths {
		ops = append(ops, store.Op{Verb: verb, Path: path, Data: []byte("x"), Version: store.AnyVersion})
	}
	_, err := r.lease.Apply(r.ctx, ops, []byte("applied"))
	r.must(err)
}

func TestEmptyParentsGoWithTheirLastChild(t *testing.T) {
	const topics = "/admin/partitioned-topics"
	r := newRig(t)
	r.apply(store.Create, topics+"/t/n/persistent/a", topics+"/t/m/persistent/b", "/admin/policies/t", "/admin/policies/t/c/n")
	r.apply(store.Delete, topics+"/t/n/persistent/a", "/admin/policies/t/c/n")
	left, err := store.List(r.ctx, r.lease, "/admin", 9)
	r.must(err)
	want := []string{topics, topics + "/t", topics + "/t/m", topics + "/t/m/persistent", topics + "/t/m/persistent/b", "/admin/policies", "/admin/policies/t"}
	if !slices.Equal(left, want) {
		t.Fatalf("got %q, want %q", left, want)
	}
}

func TestALeaseEndsWithItsShards(t *testing.T) {
	r := newRig(t)
	r.apply(store.Create, "/admin/a")
	r.server.Do((*oxiatest.Namespace).Split)
	select {
	case <-r.lease.Lost():
	case <-r.ctx.Done():
		t.Fatal("the lease goes on, with no session on the new shards")
	}
	var err error
	r.lease, err = r.store.Campaign(r.ctx, nil)
	r.must(err)
	r.apply(store.Set, "/admin/a")
	r.apply(store.Create, "/admin/b", "/admin/c", "/admin/d", "/admin/e", "/admin/f", "/admin/g")
}

func TestALeaseNoticesARestore(t *testing.T) {
	r := newRig(t)
	r.apply(store.Create, "/admin/a")
	var backup *oxiatest.Namespace
	r.server.Do(func(n *oxiatest.Namespace) { backup = n.Backup() })
	r.apply(store.Set, "/admin/a")
	r.server.Do(func(n *oxiatest.Namespace) { n.Restore(backup) })
	if _, err := r.lease.Read(r.ctx, []string{"/admin/a"}); !errors.Is(err, store.ErrDeposed) {
		t.Fatalf("the old value passes for a direct write: %v", err)
	}
}

func TestAFenceOfAnotherFormatStopsEveryLeader(t *testing.T) {
	r := newRig(t)
	fence := store.Home("east") + "/fence"
	nodes, err := r.store.Read(r.ctx, []string{fence})
	r.must(err)
	if got := string(nodes[0].Data); got != `{"version":1,"writes":null}` {
		t.Fatalf("the fence is %s", got)
	}
	for value, works := range map[string]bool{`{"version":2}`: false, `{"version":1,"writes":[{"key":"/admin/a","expected":-1,"record":7}]}`: true} {
		_, err := r.store.ApplyWhile(r.ctx, fence, []store.Op{{Verb: store.Set, Path: fence, Data: []byte(value), Version: store.AnyVersion}})
		r.must(err)
		if _, err := r.store.Campaign(r.ctx, nil); (err == nil) != works {
			t.Errorf("with %s: %v", value, err)
		}
	}
}
