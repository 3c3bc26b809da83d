package core_test

import (
	"testing"

	"geosync/internal/store"
	"geosync/policy"
	"geosync/policy/hold"
	"geosync/synchronizer/core"
)

var unfit = core.BrokersLearned{Brokers: policy.Brokers{Releases: []policy.Release{{Major: 3, Minor: 3}}}}

func TestNoPeersChangeIsTakenBesideAnUnfitBroker(t *testing.T) {
	east, west := pair(t, policy.Holds{}, "orders")
	west.do(unfit)
	east.write(store.Set, orders, bare)
	west.pull(east)
	west.shows(orders, both, hold.Store)
	if west.approve(orders, "").Outcome != store.Refused {
		t.Error("an approval got past the broker")
	}
	west.do(core.BrokersLearned{Brokers: brokers})
	west.wait(2 * policy.DeleteTime)
	west.shows(orders, bare, "")
}

func TestAnUnfitBrokerForgetsNoHold(t *testing.T) {
	east, west := pair(t, policy.Holds{BrakeCount: 1, BrakeShare: 0.1}, "orders", "billing")
	east.write(store.Delete, orders, "")
	east.write(store.Delete, tenant+"/billing", "")
	west.pull(east)
	for _, learned := range []core.BrokersLearned{unfit, {Brokers: brokers}} {
		west.do(learned)
		west.wait(3 * policy.DeleteTime)
		west.shows(orders, both, hold.Brake)
	}
}

func TestARevocationLeavesAClusterWithAnUnfitBroker(t *testing.T) {
	f, east, west := sharing(t, "west:east")
	west.do(unfit)
	west.write(store.Set, orders, bare)
	f.run(2 * policy.DeleteTime)
	east.shows(orders, bare, "")
}
