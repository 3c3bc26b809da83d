package core_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"geosync/internal/store"
	"geosync/policy"
	"geosync/policy/hold"
	"geosync/synchronizer/core"
)

const (
	billing = tenant + "/billing"
	withTTL = `{"replication_clusters":["east","west"],"message_ttl_in_seconds":9000}`
)

func TestABatchIsLoggedWhileTheLastIsAppliedAndWaitsForItsTurn(t *testing.T) {
	east, _ := pair(t, policy.Holds{}, "orders", "billing")
	before := east.Applied()
	east.delays = is[core.Apply]
	east.submit(1, op(store.Set, orders, withTTL))
	east.submit(2, op(store.Set, billing, withTTL))
	if !east.hasLogged(2, billing) || len(east.delayed) != 1 {
		t.Fatalf("the second write is logged: %t; %d multis are out", east.hasLogged(2, billing), len(east.delayed))
	}
	east.releaseOne()
	east.hasAnswered(1)
	if stored, _ := core.DecodeCheckpoint(east.store.Checkpoint()); stored.Applied != before+1 || east.Applied() != before+1 {
		t.Errorf("the checkpoint went from %d to %d, with one record applied", before, stored.Applied)
	}
	east.releaseOne()
	east.hasAnswered(1, 2)
}

func TestBusyChildrenDoNotStarveTheirParent(t *testing.T) {
	east, _ := pair(t, policy.Holds{}, "orders", "billing")
	east.delays = is[core.Apply]
	east.submit(1, op(store.Set, orders, withTTL))
	east.submit(2, op(store.Set, tenant, `{"adminRoles":["ops"]}`))
	east.submit(3, op(store.Set, billing, withTTL))
	for range 3 {
		east.releaseOne()
	}
	east.hasAnswered(1, 2, 3)
}

func TestABatchBehindAConflictIsAnsweredWithIt(t *testing.T) {
	east, _ := pair(t, policy.Holds{}, "orders", "billing")
	before := east.Applied()
	east.delays = is[core.Apply]
	east.submit(1, op(store.Set, orders, withTTL))
	east.submit(2, op(store.Set, billing, withTTL))
	east.must(east.store.Write(op(store.Set, orders, `{"replication_clusters":["east","west"],"max_topics_per_namespace":1}`)))
	east.releaseOne()
	east.releaseOne()
	east.hasAnswered()
	if east.Applied() != before {
		t.Errorf("the checkpoint has passed a record that is not applied")
	}
	east.release()
	east.hasAnswered(1, 2)
	east.shows(orders, `{"replication_clusters":["east","west"],"message_ttl_in_seconds":9000,"max_topics_per_namespace":1}`, "")
	east.shows(billing, withTTL, "")
}

func TestAKeyThatKeepsLosingToDirectWritesIsTriedAgain(t *testing.T) {
	east, west := pair(t, policy.Holds{}, "orders")
	east.write(store.Set, orders, withTTL)
	limit := 0
	west.delays = func(effect core.Effect) bool {
		if apply, ok := effect.(core.Apply); ok && len(apply.Ops) > 0 && limit < 20 {
			limit++
			west.must(west.store.Write(op(store.Set, orders, fmt.Sprintf(`{"replication_clusters":["east","west"],"max_topics_per_namespace":%d}`, limit))))
		}
		return false
	}
	west.pull(east)
	west.wait(tick)
	west.shows(orders, `{"replication_clusters":["east","west"],"message_ttl_in_seconds":9000,"max_topics_per_namespace":20}`, "")
}

func TestASuccessorMergesADirectWriteWithARecordThatWasLoggedAhead(t *testing.T) {
	east, _ := pair(t, policy.Holds{}, "orders", "billing")
	east.delays = is[core.Apply]
	east.submit(1, op(store.Set, orders, withTTL))
	east.submit(2, op(store.Set, billing, withTTL))
	east.releaseOne()
	east.delays, east.delayed = nil, nil
	east.lease.Resign()
	east.must(east.store.Write(op(store.Set, billing, `{"replication_clusters":["east","west"],"max_topics_per_namespace":1}`)))
	east.elect()
	east.shows(billing, `{"replication_clusters":["east","west"],"message_ttl_in_seconds":9000,"max_topics_per_namespace":1}`, "")
}

// On Oxia a delete can land without its checkpoint.
func TestASuccessorDeletesOnlyTheZnodeThatARecordWasToEnd(t *testing.T) {
	for madeAt, want := range map[int64]string{1: "", 2: withTTL} {
		east, _ := pair(t, policy.Holds{}, "orders")
		east.madeAt, east.delays = 1, is[core.Apply]
		east.submit(1, op(store.Delete, orders, ""))
		east.delays, east.delayed = nil, nil
		east.lease.Resign()
		east.must(east.store.Write(op(store.Set, orders, withTTL)))
		east.madeAt = madeAt
		east.elect()
		east.shows(orders, want, "")
	}
}

func TestAnUnprovenWriteIsTakenOnlyWhereAnybodyMayMakeIt(t *testing.T) {
	east, _ := pair(t, policy.Holds{}, "orders")
	east.hidden, east.pinned = orders, tenant+"/guarded"
	for i, c := range []struct {
		op   store.Op
		want store.Outcome
	}{
		{op(store.Create, billing, both), store.Committed},
		{op(store.Create, billing, both), store.Impossible},
		{op(store.Set, billing, withTTL), store.Committed},
		{op(store.Delete, billing, ""), store.Committed},
		{op(store.Set, orders, withTTL), store.Unproven},
		{op(store.Delete, orders, ""), store.Unproven},
		{op(store.Create, east.pinned, both), store.Unproven},
		{op(store.Create, "/admin/partitioned-topics/acme/orders/persistent/first", `{"partitions":1}`), store.Unproven},
	} {
		ticket := uint64(i + 1)
		c.op.Unproven = true
		east.submit(ticket, c.op)
		if east.reply.Outcome != c.want || east.hasLogged(ticket, c.op.Path) != (c.want == store.Committed) {
			t.Errorf("case %d: got %+v, want outcome %d", i, east.reply, c.want)
		}
	}
}

func TestOnlyAPeersNewKeyIsPlannedUnread(t *testing.T) {
	east, west := pair(t, policy.Holds{}, "orders")
	east.write(store.Set, orders, withTTL)
	east.write(store.Create, billing, both)
	west.observed = nil
	west.pull(east)
	west.shows(billing, both, "")
	if slices.Contains(west.observed, billing) || !slices.Contains(west.observed, orders) {
		t.Errorf("it read %v", west.observed)
	}
}

func TestAZnodeThatWasPresumedMissingIsMergedAndNotOverwritten(t *testing.T) {
	const direct = `{"replication_clusters":["west"],"max_topics_per_namespace":1}`
	east, west := pair(t, policy.Holds{})
	east.write(store.Create, orders, both)
	west.atStake[orders] = true
	west.must(west.store.Write(op(store.Create, orders, direct)))
	west.pull(east)
	west.shows(orders, direct, hold.Join)
}

func TestAKeyThatWasPresumedFreeToCreateIsHeldUnshown(t *testing.T) {
	east, west := pair(t, policy.Holds{})
	east.write(store.Create, orders, both)
	west.pinned = orders
	west.pull(east)
	west.shows(orders, "", hold.Store)
	if doc := west.Record(orders).Entry.Doc; doc != nil {
		t.Errorf("its record shows %s", doc)
	}
	west.pinned = ""
	west.wait(6 * time.Second)
	west.shows(orders, both, "")
}

func TestAHiddenZnodeThatWasPresumedMissingKeepsItsOwnGrants(t *testing.T) {
	const (
		ours   = `{"replication_clusters":["west"],"auth_policies":{"namespace_auth":{"westrole":["produce"]}}}`
		theirs = `{"replication_clusters":["west"],"auth_policies":{"namespace_auth":{"eastrole":["produce"]}}}`
	)
	east, west := pair(t, policy.Holds{})
	east.write(store.Create, orders, theirs)
	west.atStake[orders] = true
	west.must(west.store.Write(op(store.Create, orders, ours)))
	west.hidden = orders
	west.pull(east)
	west.shows(orders, ours, hold.Store)
	west.hidden = ""
	west.wait(6 * time.Second)
	west.shows(orders, ours, hold.Join)
}

func TestASuccessorHoldsAPresumedKeyThatCannotBeCreated(t *testing.T) {
	for _, trusts := range []bool{false, true} {
		east, west := pair(t, policy.Holds{})
		west.do(core.RulesChosen{Drift: core.Drift{TrustDeletes: trusts}})
		east.write(store.Create, orders, both)
		west.pinned = orders
		west.delays = func(effect core.Effect) bool { return is[core.Apply](effect) && len(effect.(core.Apply).Ops) > 0 }
		west.pull(east)
		west.delays, west.delayed = nil, nil
		west.elect()
		west.wait(6 * time.Second)
		west.shows(orders, "", hold.Store)
		west.pinned = ""
		west.wait(6 * time.Second)
		west.shows(orders, both, "")
	}
}
