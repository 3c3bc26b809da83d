package gateway_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"geosync/internal/store"
	"geosync/internal/store/front"
	"geosync/internal/store/oxia/keys"
	"geosync/internal/store/oxia/oxiatest"
	"geosync/internal/store/oxia/wire"
)

func TestItLeadsEveryShardOfItsOwnNamespace(t *testing.T) {
	r := newRig(t, front.Options{})
	layout, err := r.broker.Layout(r.ctx)
	must(t, err)
	r.want("shards", layout.IDs(), r.layout().IDs())
	for _, shard := range layout {
		r.want("a leader", shard.Leader, r.address)
	}
	r.want("clients", r.gateway.Stats().Sessions, 1)
	_, err = r.client(r.address, "bookkeeper", "broker").Layout(r.ctx)
	r.want("another namespace is refused", strings.Contains(err.Error(), "namespace not found"), true)
}

func TestNoClientBorrowsTheSidecarsToken(t *testing.T) {
	r := newRig(t, front.Options{})
	for _, token := range []string{"", "wrong"} {
		_, err := r.client(r.address, oxiatest.Name, token).Layout(r.ctx)
		r.want("the shards are refused", err != nil && strings.Contains(err.Error(), "Unauthenticated"), true)
		for _, path := range []string{tenant, r.beside(local)} {
			r.want("a write", r.open(token).send(create(path, "x")), "Unauthenticated desc = no token that is admitted")
			r.want("the key", r.value(path), "none")
		}
	}
}

func TestEachWriteOfARequestGetsItsOwnVerdict(t *testing.T) {
	r := newRig(t, front.Options{})
	s, other, parent, unlogged := r.open("broker"), r.beside(tenant+"-other"), r.beside(tenant+"-parent"), r.beside(local)
	r.want("creates", s.send(create(tenant, "one"), create(unlogged, "here"), create(parent, "")), "OK OK OK")
	r.want("records", r.records(), 1)
	stale := &wire.Put{Key: tenant, Value: []byte("stale"), Expected: new(int64(1 << 30))}
	blind := &wire.Put{Key: other, Value: []byte("blind")}
	r.want("a mixture", s.send(stale, create(unlogged, "again"), blind, &wire.Delete{Key: r.beside(tenant + "-none")}), "WRONG_VERSION WRONG_VERSION OK NOT_FOUND")
	r.want("a delete that expects no key", s.send(&wire.Delete{Key: tenant, Expected: new(int64(wire.Absent))}), "WRONG_VERSION")
	r.want("the keys", []string{r.value(tenant), r.value(other), r.value(unlogged)}, "[one blind here]")
	r.want("records", r.records(), 2)
}

func TestAFailureNamesItsReasonAndLeavesNothing(t *testing.T) {
	r := newRig(t, front.Options{})
	unlogged := r.beside(local)
	for want, answer := range map[string]store.Result{
		"FailedPrecondition desc = geosync refused the write: the log is lost":                {Outcome: store.Refused, Reason: "the log is lost"},
		"DeadlineExceeded desc = geosync cannot tell whether the write took effect: too slow": {Outcome: store.InDoubt, Reason: "too slow"},
	} {
		r.mu.Lock()
		r.answer = answer
		r.mu.Unlock()
		r.want("the answer", r.open("broker").send(create(unlogged, "x"), create(tenant, "x")), want)
		r.want("the key beside it", r.value(unlogged), "none")
	}
}

func TestWhatWouldMissTheLogIsRefused(t *testing.T) {
	r := newRig(t, front.Options{})
	must(t, r.put(tenant, "kept"))
	elsewhere := r.layout().KeyOn((r.layout().Of(tenant)+1)%3, tenant)
	for want, write := range map[string]any{
		"a range delete":      []byte{},
		"another shard":       create(elsewhere, "x"),
		"no session":          &wire.Put{Key: tenant, Value: []byte("x"), Session: new(int64(1))},
		"old geosync-refresh": &wire.Put{Key: tenant, Value: []byte(store.RefreshMark(time.Now().Add(-time.Hour)))},
	} {
		if got := r.open("broker").send(write); !strings.Contains(got, want) {
			t.Errorf("got %q, want a refusal for %q", got, want)
		}
	}
	r.want("a refresh", r.open("broker").send(&wire.Put{Key: tenant, Value: []byte(store.RefreshMark(time.Now()))}), "OK")
	r.want("the keys", []string{r.value(tenant), r.value(elsewhere)}, "[kept none]")
}

func TestAResendIsMatchedToItsWrite(t *testing.T) {
	r := newRig(t, front.Options{})
	twice := func(write any) {
		t.Helper()
		r.want("the write", r.open("broker").send(write), "OK")
		r.want("its resend", r.open("broker").send(write), "OK")
	}
	twice(create(tenant, "one"))
	r.want("another create", r.open("broker").send(create(tenant, "other")), "WRONG_VERSION")
	records, err := r.store.Get(r.ctx, tenant)
	must(t, err)
	twice(&wire.Put{Key: tenant, Value: []byte("two"), Expected: &records[0].Version.Id})
	twice(&wire.Delete{Key: tenant})
	r.want("records", r.records(), 3)

	old := r.open("broker")
	for range 4 {
		old.send()
	}
	r.want("a create", old.send(create(tenant, "one")), "OK")
	r.want("the same on a stream that never broke", old.send(create(tenant, "one")), "WRONG_VERSION")
}

func TestANameThatCouldNotReplicateIsRefused(t *testing.T) {
	r := newRig(t, front.Options{})
	r.want("the write", r.open("broker").send(create("/admin/policies/.", "x")),
		`FailedPrecondition desc = geosync refused the write: "/admin/policies/." has a part that is empty, . or .., so it could not replicate`)
}

func TestAResendIsNotRefusedForWhatHasLanded(t *testing.T) {
	r := newRig(t, front.Options{})
	r.want("the write", r.open("broker").send(create(tenant, "one")), "OK")
	r.mu.Lock()
	r.answer = store.Result{Outcome: store.Refused, Reason: "no leader"}
	r.mu.Unlock()
	r.want("its resend", r.open("broker").send(create(tenant, "one")), "OK")
	r.want("another", r.open("broker").send(create(tenant, "two")), "FailedPrecondition desc = geosync refused the write: no leader")
}

func TestATokenCountsWhileItsStreamLasts(t *testing.T) {
	r := newRig(t, front.Options{})
	stream := r.open("broker")
	r.want("a write", stream.send(create(tenant, "x")), "OK")
	r.server.Expire("broker")
	r.want("one that is not logged", stream.send(create(r.beside(local), "x")), "OK")
	r.want("a new stream", r.open("broker").send(create(r.beside(local), "x")), "Unauthenticated desc = no token that is admitted")
}

func TestAResendWaitsForItsWriteConcern(t *testing.T) {
	r := newRig(t, front.Options{Confirm: func(context.Context, string) error { return errors.New("west lacks it") }})
	must(t, r.put(tenant, "one"))
	r.want("the resend", r.open("broker").send(create(tenant, "one")), "DeadlineExceeded desc = geosync cannot tell whether the write took effect: west lacks it")
}

func TestAMissIsReadAgainAfterCatchingUp(t *testing.T) {
	var r *rig
	r = newRig(t, front.Options{MissWait: time.Minute, CatchUp: func(context.Context) error { return r.put(tenant, "from a peer") }})
	records, err := keys.Keys{Transport: r.broker}.Get(r.ctx, local)
	must(t, err)
	r.want("a local key, and the tenant after it", []any{records[0] == nil, r.value(tenant)}, "[true none]")
	records, err = keys.Keys{Transport: r.broker}.Get(r.ctx, tenant)
	must(t, err)
	r.want("the tenant", string(records[0].GetValue()), "from a peer")
}
