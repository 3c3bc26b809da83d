package keys_test

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"testing"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"geosync/internal/store"
	"geosync/internal/store/oxia/keys"
	"geosync/internal/store/oxia/oxiatest"
	"geosync/internal/store/oxia/wire"
)

// faulty fails the calls for which fail has an error.
type faulty struct {
	*oxiatest.Namespace
	fail func(*wire.Call) error
}

func newFaulty() *faulty {
	return &faulty{oxiatest.New(1, func() int64 { return 1 }), func(*wire.Call) error { return nil }}
}

func (f *faulty) Do(ctx context.Context, calls ...*wire.Call) {
	for _, call := range calls {
		if call.Err = f.fail(call); call.Err == nil {
			f.Namespace.Do(ctx, call)
		}
	}
}

func claim(t *testing.T, transport wire.Transport, name string) (*keys.Lease, error) {
	return keys.Keys{Transport: transport, Cluster: "east"}.Claim(t.Context(), name, func(context.Context) error { return nil })
}

func mustClaim(t *testing.T, transport wire.Transport, name string) *keys.Lease {
	t.Helper()
	lease, err := claim(t, transport, name)
	if err != nil {
		t.Fatal(err)
	}
	return lease
}

func TestASuccessorFinishesACreateOnEitherHalfOfASplitShard(t *testing.T) {
	for i := range 20 {
		oxia, key := newFaulty(), fmt.Sprint("/admin/policies/tenant-", i)
		oxia.fail = func(call *wire.Call) error {
			finishes := func(put *wire.Put) bool { return put.Key == key && put.Session == nil }
			if request, ok := call.Request.(*wire.WriteRequest); ok && slices.ContainsFunc(request.Puts, finishes) {
				return status.Error(codes.Aborted, "oxia: node is not leader")
			}
			return nil
		}
		if _, err := mustClaim(t, oxia, "first").Apply(t.Context(), []store.Op{{Verb: store.Create, Path: key, Data: []byte("{}")}}, nil); err == nil {
			t.Fatal("the create was finished")
		}
		oxia.Split()
		nodes, err := mustClaim(t, oxia.Namespace, "second").Read(t.Context(), []string{key})
		if err != nil || !nodes[0].Exists || nodes[0].Ephemeral {
			t.Errorf("%s: %+v, %v", key, nodes, err)
		}
	}
}

func TestAClaimFailsWhileAShardOnlySeemsToLackASession(t *testing.T) {
	oxia := newFaulty()
	mustClaim(t, oxia, "first")
	oxia.fail = func(call *wire.Call) error {
		if call.Method == wire.CloseSession {
			return status.Error(codes.NotFound, "oxia: session not found")
		}
		return nil
	}
	if _, err := claim(t, oxia, "second"); err == nil {
		t.Error("it has left the first leader's session open")
	}
	oxia.fail = func(call *wire.Call) error {
		if call.Method == wire.CloseSession { // it expires just before
			oxia.Namespace.Do(t.Context(), &wire.Call{Method: call.Method, Request: call.Request})
		}
		return nil
	}
	mustClaim(t, oxia, "third")
}

// Oxia copies a shard, and then replays on each half the writes of its keys alone.
func TestWritesOutliveTheirReplayUnderOtherNumbers(t *testing.T) {
	const key, foreign = "/admin/policies/acme", "/other-half"
	oxia := newFaulty()
	lease := mustClaim(t, oxia, "first")
	half := oxia.Backup()
	oxia.fail = func(call *wire.Call) error {
		if call.Method == wire.Write {
			oxia.Namespace.Do(t.Context(), &wire.Call{Method: wire.Write, Request: &wire.WriteRequest{Puts: []*wire.Put{{Key: foreign}}}})
			half.Do(t.Context(), &wire.Call{Method: call.Method, Request: call.Request})
		}
		return nil
	}
	for i, verb := range []store.Verb{store.Create, store.Set, store.Set} {
		text := fmt.Append(nil, i)
		if _, err := lease.Apply(t.Context(), []store.Op{{Verb: verb, Path: key, Data: text, Version: store.AnyVersion}}, text); err != nil {
			t.Fatal(err)
		}
	}
	paths := []string{key, store.CheckpointPath("east"), store.Home("east") + "/fence"}
	want, err := keys.Keys{Transport: oxia}.Read(t.Context(), paths)
	got, errHalf := keys.Keys{Transport: half}.Read(t.Context(), paths)
	if err != nil || errHalf != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v; want %+v, %v", got, errHalf, want, err)
	}
}
