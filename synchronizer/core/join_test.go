package core_test

import (
	"slices"
	"testing"
	"time"

	"geosync/internal/store"
	"geosync/policy"
	"geosync/policy/hold"
	"geosync/synchronizer/core"
)

const (
	onEast  = `{"replication_clusters":["east"],"properties":{"owner":"east"}}`
	onWest  = `{"replication_clusters":["west"],"properties":{"owner":"west"}}`
	edited  = `{"replication_clusters":["east"],"message_ttl_in_seconds":1,"auth_policies":{"namespace_auth":{"eve":["produce"]}}}`
	topics  = "/admin/partitioned-topics/acme/orders/persistent/"
	onePart = `{"partitions":1}`
)

// namesakes returns two clusters that each made acme/orders. West has topics in it.
func namesakes(t *testing.T) (f federation, east, west *rig) {
	east, west = pair(t, policy.Holds{})
	east.write(store.Create, orders, onEast)
	west.write(store.Create, orders, onWest)
	west.write(store.Create, topics+"theirs", onePart)
	west.atStake[orders] = true
	f = link([]*rig{east, west}, "east:west", "west:east")
	f.run(moment)
	return f, east, west
}

func TestNothingCrossesAHeldJoin(t *testing.T) {
	f, east, west := namesakes(t)
	east.write(store.Set, orders, edited)
	east.write(store.Create, topics+"ours", onePart)
	f.run(moment)
	west.shows(orders, onWest, hold.Join)
	west.shows(topics+"ours", "", hold.Parent)
	east.shows(orders, edited, hold.Union)
	east.shows(topics+"theirs", "", hold.Parent)

	west.write(store.Create, topics+"ours", `{"partitions":2}`)
	f.run(moment)
	east.shows(topics+"ours", onePart, hold.Parent)

	east.write(store.Delete, topics+"ours", "")
	east.write(store.Delete, orders, "")
	f.run(moment)
	west.shows(orders, onWest, "")
	west.shows(topics+"ours", `{"partitions":2}`, "")
}

func TestAnApprovalWaitsForTheOtherSides(t *testing.T) {
	const joined = `{"replication_clusters":["west","east"],"properties":{"owner":"west"}}`
	f, east, west := namesakes(t)
	east.atStake[orders] = true
	east.order(orders, core.Approve)
	east.elect()
	f.run(moment)
	east.shows(orders, onEast, hold.JoinElsewhere)

	west.order(orders, core.Approve)
	f.run(moment)
	east.shows(orders, joined, "")
	west.shows(orders, joined, "")
}

func TestAnEditOfAJoinedKeyDoesNotCrossAJoinThatThePeerHolds(t *testing.T) {
	f, east, west := namesakes(t)
	east.order(orders, core.Approve)
	east.order(orders, core.Approve) // the second does not wait
	east.write(store.Set, orders, edited)
	f.run(moment)
	west.shows(orders, onWest, hold.Join)
}

func TestAClusterWithNothingAtStakeWaitsForTheOther(t *testing.T) {
	const joined = `{"replication_clusters":["east"],"properties":{"a":"1","b":"1"}}`
	east, west := pair(t, policy.Holds{})
	east.write(store.Create, orders, `{"replication_clusters":["east"],"properties":{"a":"1"}}`)
	west.write(store.Create, orders, `{"replication_clusters":["east"],"properties":{"b":"1"}}`)
	west.write(store.Create, topics+"theirs", onePart)
	west.atStake[orders] = true
	f := link([]*rig{east, west}, "east:west", "west:east")
	west.pull(east)
	seen := core.SeenID(west.Record(orders).Entry.State)
	f.run(moment)
	east.shows(orders, `{"replication_clusters":["east"],"properties":{"a":"1"}}`, hold.JoinElsewhere)
	west.do(core.Ordered{Key: key(orders), Action: core.Approve, Seen: seen}) // east's consent has not moved it on
	f.run(moment)
	east.shows(orders, joined, "")
	west.shows(orders, joined, "")
	east.shows(topics+"theirs", onePart, "")
}

func TestConsentEndsOnceSomethingIsAtStake(t *testing.T) {
	const ours = `{"replication_clusters":["east"],"properties":{"b":"1"}}`
	east, west := pair(t, policy.Holds{})
	east.write(store.Create, orders, `{"replication_clusters":["east"],"properties":{"a":"1"}}`)
	west.write(store.Create, orders, ours)
	west.atStake[orders] = true
	f := link([]*rig{east, west}, "east:west", "west:east")
	f.run(moment)
	east.atStake[orders] = true
	f.run(10 * time.Second)
	west.order(orders, core.Approve)
	west.shows(orders, ours, hold.JoinElsewhere)
}

func TestTenantsJoinUnlessThatChangesAccessToTopics(t *testing.T) {
	const ours, theirs, united = `{"adminRoles":["e"]}`, `{"adminRoles":["w"]}`, `{"adminRoles":["e","w"]}`
	for _, hasTopics := range []bool{true, false} {
		east, west := newRig(t, core.Options{Cluster: "east"}), newRig(t, core.Options{Cluster: "west"})
		east.write(store.Create, tenant, ours)
		east.write(store.Create, orders, both)
		west.write(store.Create, tenant, theirs)
		west.atStake[tenant] = hasTopics
		link([]*rig{east, west}, "east:west", "west:east").run(moment)
		if hasTopics {
			west.shows(tenant, theirs, hold.Join)
			west.shows(orders, "", hold.Parent)
			east.shows(tenant, ours, hold.JoinElsewhere)
		} else {
			west.shows(tenant, united, "")
			west.shows(orders, both, "")
			east.shows(tenant, united, "")
		}
	}
}

func TestSeparatedKeysStayApartUntilThatIsUndone(t *testing.T) {
	_, east, west := namesakes(t)
	north := newRig(t, core.Options{Cluster: "north"})
	f := link([]*rig{east, west, north}, "east:west", "west:east", "west:north")
	east.write(store.Create, topics+"ours", onePart)
	f.run(moment)
	west.order(orders, core.Separate)
	west.elect()
	east.write(store.Set, orders, edited)
	east.write(store.Create, topics+"later", onePart)
	west.write(store.Create, topics+"private", onePart)
	f.run(moment)
	for _, r := range []*rig{east, west, north} {
		own := func(doc string, isWests bool) string { return map[bool]string{true: doc}[isWests == (r == west)] }
		r.shows(orders, own(onWest, true)+own(edited, false), "")
		for name, isWests := range map[string]bool{"ours": false, "later": false, "theirs": true, "private": true} {
			r.shows(topics+name, own(onePart, isWests), "")
		}
		if _, _, conflicts := r.Snapshot().Counts(); conflicts > 0 {
			t.Errorf("%s lists %d conflicts", r.Cluster, conflicts)
		}
	}

	for _, path := range []string{topics + "ours", topics + "later", orders} {
		east.write(store.Delete, path, "")
	}
	f.run(moment)
	east.write(store.Create, orders, onEast)
	f.run(moment)
	west.shows(orders, onWest, "")

	west.order(orders, core.Rejoin)
	f.run(moment)
	west.shows(orders, onWest, hold.Join)
	east.order(orders, core.Approve)
	west.order(orders, core.Approve)
	f.run(moment)
	east.shows(topics+"private", onePart, "")
	east.shows(topics+"theirs", onePart, "")
}

func TestANewTermFinishesARejoinBelow(t *testing.T) {
	const private = topics + "private"
	_, east, west := namesakes(t)
	north := newRig(t, core.Options{Cluster: "north"})
	west.order(orders, core.Separate)
	west.write(store.Create, private, onePart)
	east.write(store.Delete, orders, "")
	link([]*rig{east, west, north}, "east:west", "west:east", "west:north").run(moment)
	west.order(orders, core.Rejoin)
	learn := func(path string) { north.do(core.Learned{Key: key(path), State: west.Record(path).Entry.State}) }
	learn(private) // by a quicker route than its namespace
	north.shows(private, "", "")

	north.delays = func(e core.Effect) bool {
		observe, ok := e.(core.Observe)
		return ok && slices.Contains(observe.Paths, private)
	}
	learn(orders)
	north.delays, north.delayed = nil, nil
	north.elect()
	north.shows(private, onePart, "")
}

func TestARejectedJoinIsOneAgainOnTheOtherSide(t *testing.T) {
	f, east, west := namesakes(t)
	west.order(orders, core.Reject)
	f.run(moment)
	east.shows(orders, onEast, hold.Join)
	east.order(orders, core.Separate)
	f.run(moment)
	east.shows(orders, onEast, "")
	west.shows(orders, onWest, "")
}

func TestAKeyThatWasMadeAgainGoesFirst(t *testing.T) {
	const again = `{"replication_clusters":["east","west"],"bundles":{"numBundles":16}}`
	east, west := pair(t, policy.Holds{}, "orders")
	east.write(store.Create, topics+"t", onePart)
	west.pull(east)
	west.leftovers[orders] = true
	east.write(store.Delete, topics+"t", "")
	east.write(store.Delete, orders, "")
	east.write(store.Create, orders, again)
	east.write(store.Create, topics+"t", onePart)
	west.pull(east)
	west.wait(moment)
	west.shows(orders, `{"replication_clusters":["west"]}`, hold.Sweep)
	west.shows(topics+"t", "", hold.Parent)
	west.write(store.Delete, orders, "") // the broker's
	west.wait(moment)
	west.shows(orders, again, "")
	west.shows(topics+"t", onePart, "")
}

func TestADeleteThatNobodyWatchedWaitsForAnOperator(t *testing.T) {
	for action, want := range map[core.Action]string{core.Approve: "", core.Reject: both} {
		east, west := pair(t, policy.Holds{}, "orders")
		west.TrustDeletes = true
		west.must(west.store.Write(op(store.Delete, orders, "")))
		west.elect()
		f := link([]*rig{east, west}, "east:west", "west:east")
		f.run(time.Minute)
		west.shows(orders, "", hold.Vanished)
		east.shows(orders, both, "")
		west.order(orders, action)
		f.run(moment)
		west.shows(orders, want, "")
		east.shows(orders, want, "")
	}
}
