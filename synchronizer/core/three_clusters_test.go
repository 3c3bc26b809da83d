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
	ofEast = `{"adminRoles":["e","fired"]}`
	ofWest = `{"adminRoles":["w"]}`
)

// three returns a mesh of clusters that have no keys.
func three(t *testing.T) (f federation, east, west, north *rig) {
	east, west, north = newRig(t, core.Options{Cluster: "east"}), newRig(t, core.Options{Cluster: "west"}), newRig(t, core.Options{Cluster: "north"})
	f = link([]*rig{east, west, north}, "east:west", "west:east", "east:north", "north:east", "west:north", "north:west")
	return f, east, west, north
}

// rivalTenants has north share east's tenant, and west make another of that name.
func rivalTenants(t *testing.T) (f federation, east, west, north *rig) {
	f, east, west, north = three(t)
	east.write(store.Create, tenant, ofEast)
	north.pull(east)
	west.write(store.Create, tenant, ofWest)
	east.atStake[tenant], west.atStake[tenant] = true, true
	f.run(moment)
	return f, east, west, north
}

func TestNothingCrossesAJoinThroughAThirdCluster(t *testing.T) {
	f, east, west, north := rivalTenants(t)
	north.shows(tenant, ofEast, hold.JoinElsewhere)

	north.write(store.Create, orders, onEast)
	f.run(moment)
	east.shows(orders, onEast, "")
	west.shows(orders, "", hold.Parent)

	north.write(store.Set, tenant, `{"adminRoles":["e"]}`)
	f.run(moment)
	east.shows(tenant, `{"adminRoles":["e"]}`, hold.Join)
	west.shows(tenant, ofWest, hold.Join)

	east.order(tenant, core.Approve)
	west.order(tenant, core.Approve)
	f.run(moment)
	north.shows(tenant, `{"adminRoles":["e","w"]}`, "")
}

func TestANewClusterTakesAJoinThatIsOlderThanConsent(t *testing.T) {
	f, east, west, north := three(t)
	east.write(store.Create, tenant, ofEast)
	west.write(store.Create, tenant, ofWest)
	joined := east.Record(tenant).Entry.State.Join(west.Record(tenant).Entry.State)
	north.do(core.Learned{Key: key(tenant), State: joined})
	north.shows(tenant, "", hold.JoinElsewhere)
	f.run(moment)
	north.shows(tenant, `{"adminRoles":["e","fired","w"]}`, "")
}

func TestASeparationChangesNoThirdClustersCopy(t *testing.T) {
	f, east, _, north := rivalTenants(t)
	north.do(core.Ordered{Key: key(tenant), Action: core.Separate, Seen: core.SeenID(north.Record(tenant).Entry.State)})
	if north.reply.Outcome != store.Refused {
		t.Errorf("separating a copy: %+v", north.reply)
	}
	east.order(tenant, core.Separate)
	f.run(moment)
	north.shows(tenant, ofEast, hold.Join)
	north.order(tenant, core.Approve)
	north.shows(tenant, ofWest, "")
}

func TestAPreferenceCrossesNoJoin(t *testing.T) {
	f, east, west, _ := rivalTenants(t)
	west.approve(tenant, "west")
	f.run(moment)
	west.order(tenant, core.Separate)
	f.run(moment)
	east.shows(tenant, ofEast, "")
}

const everywhere = `{"replication_clusters":["east"],"allowed_clusters":["east","west","north"]`

// heldDelete has west and north hold east's delete of a namespace.
func heldDelete(t *testing.T, doc string) (f federation, east, west, north *rig) {
	f, east, west, north = three(t)
	east.write(store.Create, tenant, "{}")
	east.write(store.Create, orders, doc)
	f.run(moment)
	west.atStake[orders], north.atStake[orders] = true, true
	west.topics[plain], north.topics[plain] = 1, 1
	east.write(store.Delete, orders, "")
	f.run(moment)
	return f, east, west, north
}

func TestARevocationUnderAHeldDeleteReachesEveryCluster(t *testing.T) {
	const (
		produces = everywhere + `,"auth_policies":{"namespace_auth":{"app":["produce"]}}}`
		both     = everywhere + `,"auth_policies":{"namespace_auth":{"app":["consume","produce"]}}}`
	)
	for kind, docs := range map[string][2]string{
		"a role": {produces, everywhere + `}`}, "an action": {both, produces}, "a topic's last role": {everywhere + grants, everywhere + `}`},
	} {
		before, after := docs[0], docs[1]
		for name, heard := range map[string]time.Duration{"before a rejection": policy.DeleteTime + moment, "after one": 0} {
			t.Run(kind+", "+name, func(t *testing.T) {
				f, east, west, north := heldDelete(t, before)
				west.write(store.Set, orders, after)
				f.run(heard)
				if heard > 0 {
					north.shows(orders, after, hold.Delete)
				}
				north.order(orders, core.Reject)
				f.run(policy.DeleteTime + moment)
				for _, r := range []*rig{east, west, north} {
					r.shows(orders, after, "")
				}
				north.write(store.Set, orders, before)
				f.run(moment)
				east.shows(orders, before, "")
			})
		}
	}
}

func TestHousekeepingUnderAHeldDeleteRevokesNothing(t *testing.T) {
	f, _, west, north := heldDelete(t, everywhere+grants)
	west.write(store.Set, orders, everywhere+`}`)
	delete(west.topics, plain)
	f.run(2 * policy.DeleteTime)
	north.shows(orders, everywhere+grants, hold.Delete)
	if notes := west.Record(orders).Entry.Withdrawals(); len(notes) > 0 {
		t.Errorf("west is left with %v", notes)
	}
}

func TestASecondTryAtHousekeepingUnderAHeldDeleteRevokesNothing(t *testing.T) {
	f, _, west, north := heldDelete(t, everywhere+grants)
	west.write(store.Set, orders, everywhere+`}`) // the broker never hears the answer, and keeps the topic
	west.now = west.now.Add(45 * time.Second)
	west.elect()
	f.run(time.Minute)
	west.write(store.Set, orders, everywhere+`}`)
	delete(west.topics, plain)
	f.run(2 * policy.DeleteTime)
	north.shows(orders, everywhere+grants, hold.Delete)
	if notes := west.Record(orders).Entry.Withdrawals(); len(notes) != 1 || !notes[0].Unclear {
		t.Errorf("west has left no question for an operator: %+v", notes)
	}
}

func TestARevocationOutlastsTheApprovalOfItsHeldDelete(t *testing.T) {
	f, _, west, north := heldDelete(t, everywhere+grants)
	west.write(store.Set, orders, everywhere+`}`)
	west.leftovers[orders] = true
	west.order(orders, core.Approve)
	west.write(store.Set, orders, `{"replication_clusters":["west"]}`) // the clean-up deletes the topic
	clear(west.topics)
	f.run(moment)
	north.shows(orders, everywhere+`}`, hold.Delete)
}

func TestNoMarkerOutlastsAHeldDelete(t *testing.T) {
	f, east, west, _ := heldDelete(t, everywhere+grants)
	west.write(store.Set, orders, everywhere+`}`)
	f.run(2 * policy.DeleteTime)
	west.order(orders, core.Reject)
	f.run(moment)
	if znode := east.store.Get(orders).Data; znode == nil || len(policy.TopicsWithEntries(znode)) > 0 {
		t.Errorf("east shows %s", znode)
	}
}
