package core_test

import (
	"testing"
	"time"

	"geosync/internal/store"
	"geosync/policy"
	"geosync/policy/hold"
	"geosync/synchronizer/core"
)

const (
	invoicePolicies = "/admin/topic-policies/global/acme/orders/persistent/invoices"
	limited         = `{"maxProducerPerTopic":3}`
)

// withPolicies returns two clusters that both have a topic, and its global policies.
func withPolicies(t *testing.T, holds policy.Holds, doc string) (east, west *rig, f federation) {
	east, west = pair(t, holds, "orders")
	east.write(store.Create, invoicePolicies, doc)
	f = link([]*rig{east, west}, "east:west", "west:east")
	f.run(time.Second)
	for _, r := range f.rigs {
		r.topics["invoices"] = 1
		r.shows(invoicePolicies, doc, "")
	}
	return east, west, f
}

func TestATopicKeepsItsPoliciesUntilItsLastCopyGoes(t *testing.T) {
	east, west, f := withPolicies(t, policy.Holds{}, limited)
	east.write(store.Delete, invoicePolicies, "")
	clear(east.topics)
	for range 60 {
		f.run(tick)
		west.shows(invoicePolicies, limited, "")
	}
	east.shows(invoicePolicies, limited, "")

	west.write(store.Delete, invoicePolicies, "")
	clear(west.topics)
	f.run(15 * time.Second)
	east.shows(invoicePolicies, "", "")
	west.shows(invoicePolicies, "", "")
}

func TestADeleteOfPoliciesSpreadsOnlyIfTheSameTopicStays(t *testing.T) {
	for name, c := range map[string]struct {
		topics           func(*rig) map[string]int64
		east, hold, west string
	}{
		"it stays":             {func(r *rig) map[string]int64 { return r.topics }, "", "", ""},
		"it is made again":     {func(r *rig) map[string]int64 { return map[string]int64{"invoices": r.now.UnixMilli() + 100} }, limited, "", limited},
		"the broker is silent": {func(*rig) map[string]int64 { return nil }, "", hold.Vanished, limited},
	} {
		t.Run(name, func(t *testing.T) {
			east, west, f := withPolicies(t, policy.Holds{}, limited)
			east.write(store.Delete, invoicePolicies, "")
			east.topics = c.topics(east)
			f.run(policy.DeleteTime - time.Second)
			west.shows(invoicePolicies, limited, "")
			f.run(15 * time.Second)
			east.shows(invoicePolicies, c.east, c.hold)
			west.shows(invoicePolicies, c.west, "")
		})
	}
}

func TestAPeerThatCannotLookForItsCopyKeepsThePolicies(t *testing.T) {
	east, west, f := withPolicies(t, policy.Holds{}, limited)
	east.write(store.Delete, invoicePolicies, "")
	clear(east.topics)
	west.topics = nil
	f.run(15 * time.Second)
	west.shows(invoicePolicies, limited, "")
	east.shows(invoicePolicies, limited, "")
}

func TestEditsOnBothSidesOfACutOutliveACopyOfTheTopic(t *testing.T) {
	east, west, f := withPolicies(t, policy.Holds{}, limited)
	east.write(store.Set, invoicePolicies, `{"maxProducerPerTopic":4}`)
	west.write(store.Set, invoicePolicies, `{"maxProducerPerTopic":3,"deduplicationEnabled":true}`)
	east.write(store.Delete, invoicePolicies, "")
	clear(east.topics)
	east.wait(15 * time.Second)
	east.shows(invoicePolicies, "", hold.Vanished)
	f.run(15 * time.Second)
	for _, r := range f.rigs {
		r.shows(invoicePolicies, `{"maxProducerPerTopic":4,"deduplicationEnabled":true}`, "")
	}
}

func TestThreeClustersKeepPoliciesUntilAllLackTheTopic(t *testing.T) {
	rigs := []*rig{newRig(t, core.Options{Cluster: "east"}), newRig(t, core.Options{Cluster: "west"}), newRig(t, core.Options{Cluster: "north"})}
	east, north := rigs[0], rigs[2]
	east.write(store.Create, tenant, "{}")
	east.write(store.Create, orders, `{"replication_clusters":["east"],"allowed_clusters":["east","west","north"]}`)
	east.write(store.Create, invoicePolicies, limited)
	f := link(rigs, "east:west", "west:east", "west:north", "north:west")
	north.topics["invoices"] = 1
	for _, c := range []struct {
		deleter *rig
		want    string
	}{{east, limited}, {east, limited}, {north, ""}} {
		f.run(time.Second)
		c.deleter.write(store.Delete, invoicePolicies, "")
		clear(c.deleter.topics)
		f.run(15 * time.Second)
		for _, r := range rigs {
			r.shows(invoicePolicies, c.want, "")
		}
	}
}

func TestAOneWayTargetKeepsPoliciesUntilItsSourceSetsThemAnew(t *testing.T) {
	east, west, _ := withPolicies(t, policy.Holds{}, limited)
	f := link([]*rig{east, west}, "east:west")
	east.write(store.Delete, invoicePolicies, "")
	clear(east.topics)
	f.run(15 * time.Second)
	west.shows(invoicePolicies, limited, "")

	east.topics["invoices"] = east.now.UnixMilli()
	east.write(store.Create, invoicePolicies, `{"maxConsumerPerTopic":9}`)
	f.run(time.Second)
	west.shows(invoicePolicies, `{"maxConsumerPerTopic":9}`, "")
	east.write(store.Delete, invoicePolicies, "")
	f.run(15 * time.Second)
	west.shows(invoicePolicies, "", "")
}

func TestPoliciesThatVanishUnseenWaitForAnOperator(t *testing.T) {
	east, west, f := withPolicies(t, policy.Holds{}, limited)
	east.do(core.RulesChosen{Drift: core.Drift{TrustDeletes: true}, Graph: f.graph})
	east.write(store.Delete, invoicePolicies, "")
	east.write(store.Create, invoicePolicies, limited) // which must leave no note behind
	f.run(15 * time.Second)
	east.must(east.store.Write(op(store.Delete, invoicePolicies, "")))
	east.lease.Resign()
	east.elect()
	f.run(time.Minute)
	east.shows(invoicePolicies, "", hold.Vanished)
	west.shows(invoicePolicies, limited, "")
}

func TestTheListThatAloneKeepsATopicIsNotTakenAway(t *testing.T) {
	const allowing = `{"replication_clusters":["east","west"],"allowed_clusters":["east","west"]}`
	for doc, reason := range map[string]string{limited: "", `{"replicationClusters":["east"]}`: hold.Leave} {
		east, west, f := withPolicies(t, policy.Holds{}, limited)
		east.write(store.Set, orders, allowing)
		east.write(store.Set, invoicePolicies, doc)
		f.run(time.Second)
		east.write(store.Set, orders, both)
		f.run(time.Second)
		if got := west.Record(orders).Entry.Hold; got != reason {
			t.Errorf("with %s it is held for %q", doc, got)
		}
	}
}

func TestATopicsPoliciesWaitOnlyWhereTheyWouldDestroy(t *testing.T) {
	for _, c := range []struct{ field, reason string }{
		{`"replicationClusters":["east"]`, hold.Leave},
		{`"messageTTLInSeconds":1`, hold.Retention},
		{`"retentionPolicies":{"retentionTimeInMinutes":1,"retentionSizeInMB":1}`, hold.Retention},
	} {
		for _, inUse := range []bool{false, true} {
			east, west, f := withPolicies(t, policy.Holds{Retention: policy.WhereInUse}, limited)
			west.atStake[invoicePolicies] = inUse
			next := `{"maxProducerPerTopic":4,` + c.field + `}`
			east.write(store.Set, invoicePolicies, next)
			f.run(time.Second)
			if inUse {
				west.shows(invoicePolicies, `{"maxProducerPerTopic":4}`, c.reason)
				west.order(invoicePolicies, core.Approve)
			}
			west.shows(invoicePolicies, next, "")
		}
	}
}

func TestATopicsPoliciesWaitForWhatTheyReferTo(t *testing.T) {
	east, west, f := withPolicies(t, policy.Holds{}, limited)
	east.write(store.Set, invoicePolicies, `{"maxProducerPerTopic":3,"entryFilters":{"entryFilterNames":"jms"}}`)
	f.run(time.Second)
	west.shows(invoicePolicies, limited, hold.Missing)
}

func TestRemovingWhatShieldsATopicFromItsNamespaceIsHeld(t *testing.T) {
	const shielded = `{"messageTTLInSeconds":0}`
	east, west, f := withPolicies(t, policy.Holds{Retention: policy.WhereInUse}, shielded)
	east.write(store.Set, orders, timed)
	f.run(time.Second)
	west.atStake[invoicePolicies] = true
	east.write(store.Delete, invoicePolicies, "")
	f.run(15 * time.Second)
	west.shows(invoicePolicies, shielded, hold.Retention)
}

func TestPoliciesThatABrokerLeavesKeepNoNamespace(t *testing.T) {
	east, west, f := withPolicies(t, policy.Holds{}, limited)
	east.write(store.Delete, orders, "")
	f.run(time.Second)
	west.shows(orders, "", "")
}
