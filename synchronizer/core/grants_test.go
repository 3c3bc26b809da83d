package core_test

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"geosync/cluster"
	"geosync/internal/store"
	"geosync/policy"
	"geosync/policy/document"
	"geosync/policy/hold"
	"geosync/policy/merge"
	"geosync/synchronizer/core"
)

const (
	plain       = "persistent://acme/orders/t"
	partitioned = "/admin/partitioned-topics/acme/orders/persistent/t"
	standby     = `{"replication_clusters":["east"],"allowed_clusters":["east","west"]`
	bare        = standby + `}`
	grants      = `,"auth_policies":{"destination_auth":{"` + plain + `":{"app":["produce"]}}}}`
	granted     = standby + grants
	moment      = 4 * tick
)

// sharing returns two clusters that both have a topic with a grant.
func sharing(t *testing.T, links ...string) (f federation, east, west *rig) {
	east, west = pair(t, policy.Holds{})
	east.write(store.Create, orders, granted)
	east.topics[plain], west.topics[plain] = 1, 1
	f = link([]*rig{east, west}, append(links, "east:west")...)
	f.run(moment)
	return f, east, west
}

// collect deletes the cluster's copy of the topic as a broker does: the grants first.
func (r *rig) collect() {
	if policy.TopicsWithEntries(r.store.Get(orders).Data)[plain] {
		r.write(store.Set, orders, bare)
	}
	delete(r.topics, plain)
}

func TestATopicKeepsItsGrantsWhereItLivesOn(t *testing.T) {
	f, east, west := sharing(t, "west:east")
	west.collect()
	for range 40 {
		f.run(tick)
		if len(key(orders).Settings(east.store.Get(orders).Data)) != len(key(orders).Settings([]byte(granted))) {
			t.Fatalf("east shows %s", east.store.Get(orders).Data)
		}
	}
	east.shows(orders, granted, "")
	west.shows(orders, granted, "")

	east.collect()
	f.run(2 * moment)
	for _, r := range []*rig{east, west} {
		r.shows(orders, bare, "")
		if len(r.Record(orders).Entry.Withdrawals()) > 0 {
			t.Errorf("%s is left with %v", r.Cluster, r.Record(orders).Entry.Withdrawals())
		}
	}
}

func TestTheLastRoleIsRevokedEverywhere(t *testing.T) {
	for name, meanwhile := range map[string]func(*rig){"at once": func(*rig) {}, "across a takeover": (*rig).elect} {
		t.Run(name, func(t *testing.T) {
			f, east, west := sharing(t, "west:east")
			west.write(store.Set, orders, bare)
			meanwhile(west)
			f.run(moment)
			west.shows(orders, bare, hold.Revocation)
			east.shows(orders, granted, hold.Revocation)
			f.run(policy.DeleteTime)
			east.shows(orders, bare, "")
			west.shows(orders, bare, "")
		})
	}
}

func TestAnOperatorSettlesARevocationWhoseClusterDied(t *testing.T) {
	for action, want := range map[core.Action]string{core.Approve: bare, core.Reject: granted} {
		_, east, west := sharing(t, "west:east")
		west.write(store.Set, orders, bare)
		east.pull(west)
		east.wait(time.Minute)
		east.order(orders, action)
		east.shows(orders, want, "")
	}
}

func TestARejectionRevokesNothingThatAPeerHasJustKept(t *testing.T) {
	_, _, west := sharing(t, "west:east")
	west.collect()
	west.shows(orders, bare, hold.Revocation)
	place, e := policy.Place{Key: key(orders), Cluster: "west"}, west.Record(orders).Entry
	settled := e.State.Without(policy.IsNote).Update(e.Accepted, nil, merge.Stamp{Time: 1, Actor: "east/1"})
	e, err := place.Reject(place.Merge(e, settled), policy.Author{Stamp: merge.Stamp{Time: 1, Actor: "west/1"}})
	if view := place.View(e); err != nil || !strings.Contains(string(view), `"app"`) {
		t.Fatalf("the rejection leaves %s, and the error %v", view, err)
	}
}

func TestATopicThatIsMadeAgainIsNoRevocation(t *testing.T) {
	for peerHasIt, want := range map[bool]string{true: granted, false: bare} {
		f, east, west := sharing(t, "west:east")
		if !peerHasIt {
			delete(east.topics, plain)
		}
		west.collect()
		west.topics[plain] = 2
		f.run(2 * policy.DeleteTime)
		east.shows(orders, want, "")
		west.shows(orders, want, "")
	}
}

func TestANewLeaderLeavesANewTopicsGrantToAnOperator(t *testing.T) {
	f, east, west := sharing(t, "west:east")
	west.collect()
	west.topics[plain] = math.MaxInt64
	west.elect()
	f.run(2 * policy.DeleteTime)
	east.shows(orders, granted, hold.Revocation)
}

func TestOnlyAnOperatorSettlesAWithdrawalAfterAnOutage(t *testing.T) {
	for name, then := range map[string]func(federation, *rig){
		"the topic stays":                 func(federation, *rig) {},
		"the broker deletes it at once":   func(f federation, r *rig) { f.run(tick); r.collect() },
		"the broker deletes it later":     func(f federation, r *rig) { f.run(time.Minute); r.collect() },
		"it goes past the gateway":        func(f federation, r *rig) { f.run(time.Minute); delete(r.topics, plain) },
		"a new term finds it gone":        func(f federation, r *rig) { f.run(time.Minute); delete(r.topics, plain); r.elect() },
		"a new term finds another delete": func(f federation, r *rig) { f.run(time.Minute); r.write(store.Set, orders, bare); r.elect() },
	} {
		for action, want := range map[core.Action]string{core.Approve: bare, core.Reject: granted} {
			t.Run(name, func(t *testing.T) {
				f, east, west := sharing(t, "west:east")
				west.write(store.Set, orders, bare) // a revocation, or a delete whose broker never hears the answer
				west.now = west.now.Add(45 * time.Second)
				west.elect()
				then(f, west)
				f.run(4 * policy.DeleteTime)
				east.shows(orders, granted, hold.Revocation)

				east.order(orders, action)
				f.run(2 * policy.DeleteTime)
				east.shows(orders, want, "")
				west.shows(orders, want, "")
			})
		}
	}
}

func TestADeleteThatEndedDuringAnOutageNeedsNoOperator(t *testing.T) {
	f, east, west := sharing(t, "west:east")
	west.collect()
	west.now = west.now.Add(45 * time.Second)
	west.elect()
	f.run(2 * policy.DeleteTime)
	east.shows(orders, granted, "")
}

func TestAHeldJoinKeepsOutARevocationUntilItsAnswer(t *testing.T) {
	const joined = `{"replication_clusters":["east","west"]}`
	const withEve = `{"replication_clusters":["east"],"auth_policies":{"namespace_auth":{"eve":["produce"]}}}`
	east, west := pair(t, policy.Holds{})
	north := newRig(t, core.Options{Cluster: "north"})
	east.write(store.Create, orders, withEve)
	north.pull(east)
	west.write(store.Create, orders, `{"replication_clusters":["west"]}`)
	east.atStake[orders], north.atStake[orders] = true, true
	f := link([]*rig{east, west, north}, "east:north", "west:east", "east:west")
	f.run(moment)
	for _, r := range []*rig{east, west} {
		r.order(orders, core.Approve)
		f.run(moment)
	}
	east.write(store.Set, orders, joined)
	f.run(moment)
	north.shows(orders, withEve, hold.Join)

	north.order(orders, core.Approve)
	north.shows(orders, joined, "")
}

func TestANewLeaderTakesNoNewTopicsDeleteForARevocation(t *testing.T) {
	f, east, west := sharing(t, "west:east")
	west.collect()
	west.topics[plain] = math.MaxInt64
	west.elect()
	f.run(moment)
	west.write(store.Set, orders, bare)
	f.run(2 * policy.DeleteTime)
	east.shows(orders, granted, hold.Revocation)
}

func TestANewTopicThatIsOlderThanItsMarkersEndRevokesNothing(t *testing.T) {
	takeMarker := func(r *rig, id uint64, patience time.Duration) {
		r.do(core.Submitted{Term: r.actor, ID: id, Ops: []store.Op{op(store.Set, orders, bare)}, Deadline: r.now.Add(patience)})
	}
	remake := func(r *rig) {
		r.topics[plain] = r.now.Add(tick).UnixMilli()
		r.now = r.now.Add(2 * tick)
	}
	for name, story := range map[string]func(federation, *rig){
		"the term that saw it ends": func(f federation, r *rig) {
			r.collect()
			remake(r)
			r.elect()
			f.run(moment)
			takeMarker(r, 1, time.Hour)
			r.elect()
		},
		"the new term has yet to see it": func(_ federation, r *rig) {
			r.collect()
			remake(r)
			made := r.topics
			r.topics = nil
			r.elect()
			r.topics = made
			takeMarker(r, 1, time.Hour)
		},
		"the broker went on without an answer": func(f federation, r *rig) {
			r.delays = is[core.Apply]
			takeMarker(r, 1, tick/2)
			r.topics[plain] = r.now.UnixMilli() + 10
			r.now = r.now.Add(tick)
			r.release()
			f.run(moment)
			takeMarker(r, 2, time.Hour)
		},
	} {
		t.Run(name, func(t *testing.T) {
			f, east, west := sharing(t, "west:east")
			story(f, west)
			f.run(2 * policy.DeleteTime)
			east.shows(orders, granted, hold.Revocation)
		})
	}
}

func TestAWriteThatIsOfferedAgainWaitsForTheLookToo(t *testing.T) {
	_, _, west := sharing(t, "west:east")
	west.delays = is[core.Ask]
	west.submit(1, op(store.Set, orders, bare))
	west.do(core.Submitted{Ticket: 2, Term: west.actor, ID: 1, Ops: []store.Op{op(store.Set, orders, bare)}, Deadline: west.now.Add(time.Hour)})
	west.hasAnswered()
	west.release()
	west.wait(2 * tick)
	west.hasAnswered(1, 2)
}

func TestKeepingALapsedGrantOverrulesNoRevocation(t *testing.T) {
	east, west := pair(t, policy.Holds{})
	north := newRig(t, core.Options{Cluster: "north"})
	three := `{"replication_clusters":["east"],"allowed_clusters":["east","north","west"]`
	east.write(store.Create, orders, three+grants)
	east.topics[plain], west.topics[plain], north.topics[plain] = 1, 1, 1
	f := link([]*rig{east, west, north}, "east:west", "west:north", "north:west")
	f.run(moment)

	west.write(store.Set, orders, three+`}`)
	east.write(store.Set, orders, three+`}`)
	delete(east.topics, plain)
	f.run(2 * policy.DeleteTime)
	west.shows(orders, three+`}`, "")
	north.shows(orders, three+`}`, "")
}

func TestADeleteSoonAfterARevocationUndoesNothing(t *testing.T) {
	for name, meanwhile := range map[string]func(federation, *rig){
		"at once":           func(federation, *rig) {},
		"after 3 s":         func(f federation, _ *rig) { f.run(3 * time.Second) },
		"across a takeover": func(_ federation, r *rig) { r.elect() },
	} {
		t.Run(name, func(t *testing.T) {
			f, east, west := sharing(t, "west:east")
			west.write(store.Set, orders, bare)
			meanwhile(f, west)
			west.collect()
			f.run(moment)
			for _, r := range []*rig{east, west} {
				r.shows(orders, bare, "")
				if znode := r.store.Get(orders).Data; len(policy.TopicsWithEntries(znode)) > 0 {
					t.Errorf("%s is left with %s", r.Cluster, znode)
				}
			}
		})
	}
}

func TestALaterDeleteDoesNotAnswerForTheOperator(t *testing.T) {
	f, east, west := sharing(t, "west:east")
	west.write(store.Set, orders, bare)
	west.do(core.Submitted{Term: west.actor, ID: 1, Ops: []store.Op{op(store.Set, orders, bare)}, Deadline: west.now.Add(time.Hour)})
	delete(west.topics, plain)
	west.elect()
	f.run(2 * policy.DeleteTime)
	east.shows(orders, granted, hold.Revocation)
	west.topics[plain] = 2
	west.collect()
	f.run(2 * policy.DeleteTime)
	east.shows(orders, granted, hold.Revocation)
}

func TestASecondDeleteRevokesNothing(t *testing.T) {
	for name, deletes := range map[string]func(*rig){
		"after the first": func(r *rig) { r.collect(); r.collect() },
		"of a new topic": func(r *rig) {
			r.collect()
			r.topics[plain] = 2
			r.collect()
		},
		"beside it": func(r *rig) {
			r.write(store.Set, orders, bare)
			r.do(core.Submitted{Term: r.actor, ID: 1, Ops: []store.Op{op(store.Set, orders, bare)}, Deadline: r.now.Add(time.Hour)})
			delete(r.topics, plain)
		},
	} {
		t.Run(name, func(t *testing.T) {
			f, east, west := sharing(t, "west:east")
			deletes(west)
			f.run(3 * policy.DeleteTime)
			east.shows(orders, granted, "")
		})
	}
}

func TestTheWriteThatTakesAMarkerSetsNoDefault(t *testing.T) {
	f, east, west := sharing(t, "west:east")
	west.write(store.Set, orders, bare)
	west.write(store.Set, orders, standby+`,"is_allow_auto_update_schema":true}`)
	f.run(moment)
	east.shows(orders, bare, "")
}

func TestAnOldBrokersDeleteKeepsAPartitionsGrantWhereItIsHeld(t *testing.T) {
	const first = plain + "-partition-0"
	const doc = standby + `,"auth_policies":{"destination_auth":{"` + first + `":{"app":["produce"]}}}}`
	east, west := pair(t, policy.Holds{})
	old := brokers
	old.Releases = []policy.Release{{Major: 3, Patch: 7}}
	east.do(core.BrokersLearned{Brokers: old})
	east.write(store.Create, orders, doc)
	east.write(store.Create, partitioned, onePart)
	east.topics[first], west.topics[first] = 1, 1
	f := link([]*rig{east, west}, "east:west", "west:east")
	f.run(moment)
	west.atStake[partitioned], west.tailFirst = true, true
	east.write(store.Set, orders, bare)
	east.write(store.Set, partitioned, `{"partitions":1,"deleted":true}`)
	east.write(store.Set, orders, bare)
	delete(east.topics, first)
	east.write(store.Delete, partitioned, "")
	f.run(3 * policy.DeleteTime)
	west.shows(orders, doc, "")
}

func TestASlowDeleteRevokesNothing(t *testing.T) {
	f, east, west := sharing(t, "west:east")
	west.write(store.Set, orders, bare)
	f.run(4 * time.Second)
	delete(west.topics, plain)
	f.run(policy.DeleteTime)
	east.shows(orders, granted, "")
}

func TestADeleteThatIsSentAgainRevokesNothing(t *testing.T) {
	for name, meanwhile := range map[string]func(*rig){"at once": func(*rig) {}, "across a takeover": (*rig).elect} {
		t.Run(name, func(t *testing.T) {
			f, east, west := sharing(t, "west:east")
			west.write(store.Set, orders, bare)
			meanwhile(west)
			again := store.Op{Verb: store.Set, Path: orders, Data: []byte(bare), Version: store.AnyVersion, Repeats: time.Nanosecond}
			west.do(core.Submitted{Term: west.actor, ID: 1, Ops: []store.Op{again}, Deadline: west.now.Add(time.Hour)})
			delete(west.topics, plain)
			f.run(2 * policy.DeleteTime)
			east.shows(orders, granted, "")
		})
	}
}

func TestADeleteThatGaveUpOnItsWriteRevokesNothing(t *testing.T) {
	f, east, west := sharing(t, "west:east")
	west.delays = is[core.Ask]
	west.do(core.Submitted{Term: west.actor, ID: 1, Ops: []store.Op{op(store.Set, orders, bare)}, Deadline: west.now.Add(tick)})
	f.run(moment)
	west.release()
	f.run(time.Minute)
	if west.reply.Outcome != store.InDoubt {
		t.Errorf("a write that counts as unheard was answered with %+v", west.reply)
	}
	east.shows(orders, granted, hold.Revocation)
	west.collect()
	f.run(2 * policy.DeleteTime)
	east.shows(orders, granted, "")
}

func TestATakeoverDoesNotStartTheWaitAgain(t *testing.T) {
	f, east, west := sharing(t, "west:east")
	west.write(store.Set, orders, bare)
	f.run(4 * time.Second)
	west.elect()
	f.run(3 * time.Second)
	east.shows(orders, bare, "")
}

// crowd has west withdraw the first topic's grant, and then delete seven others, each in the given time.
// It returns whether east shows that grant.
func crowd(t *testing.T, each time.Duration) (f federation, west *rig, isGranted func() bool) {
	const count = 8
	var all []string
	for i := range count {
		all = append(all, fmt.Sprintf(`"%s%d":{"app":["produce"]}`, plain, i))
	}
	east, west := pair(t, policy.Holds{})
	east.write(store.Create, orders, standby+`,"auth_policies":{"destination_auth":{`+strings.Join(all, ",")+`}}}`)
	for i := range count {
		east.topics[fmt.Sprint(plain, i)], west.topics[fmt.Sprint(plain, i)] = 1, 1
	}
	f = link([]*rig{east, west}, "east:west", "west:east")
	f.run(moment)
	for i := range count {
		grant := document.Unit("auth_policies", "destination_auth", fmt.Sprint(plain, i), "app")
		west.write(store.Set, orders, string(key(orders).Edited(west.store.Get(orders).Data, merge.Units{grant: ""})))
		if i > 0 {
			f.run(each)
			delete(west.topics, fmt.Sprint(plain, i))
		}
	}
	return f, west, func() bool { return policy.TopicsWithEntries(east.store.Get(orders).Data)[plain+"0"] }
}

func TestADeleteThatIsSlowAmongManyRevokesNothing(t *testing.T) {
	f, west, isGranted := crowd(t, time.Second)
	delete(west.topics, plain+"0")
	f.run(2 * policy.DeleteTime)
	if !isGranted() {
		t.Error("the grant was revoked")
	}
}

func TestARevocationAmongManyDeletesTakesUnderTenSeconds(t *testing.T) {
	f, _, isGranted := crowd(t, time.Second)
	f.run(2 * time.Second)
	if isGranted() {
		t.Error("the grant is still there")
	}
}

func TestASweptTopicKeepsNoGrants(t *testing.T) {
	east, west := pair(t, policy.Holds{})
	east.write(store.Create, orders, granted)
	east.write(store.Create, partitioned, onePart)
	f := link([]*rig{east, west}, "east:west", "west:east")
	f.run(moment)
	west.leftovers[partitioned] = true
	east.write(store.Set, orders, bare)
	east.write(store.Delete, partitioned, "")
	f.run(moment)
	west.shows(partitioned, onePart, hold.Sweep)
	east.shows(orders, bare, "")
	delete(west.leftovers, partitioned)
	f.run(3 * policy.DeleteTime)
	east.shows(orders, bare, "")
	west.shows(orders, bare, "")
}

func TestTheGrantsShowWhileAPeerIsSilent(t *testing.T) {
	_, _, west := sharing(t, "west:east")
	west.collect()
	west.wait(policy.DeleteTime)
	west.shows(orders, granted, "")
}

func TestAClusterThatOnlyListensKeepsItsTopicsGrants(t *testing.T) {
	f, east, west := sharing(t)
	east.collect()
	f.run(2 * moment)
	east.shows(orders, bare, "")
	west.shows(orders, granted, "")
	west.collect()
	f.run(2 * moment)
	west.shows(orders, bare, "")
}

func TestABrokerThatSaysNothingDecidesNothing(t *testing.T) {
	f, east, west := sharing(t, "west:east")
	west.topics = nil
	west.write(store.Set, orders, bare)
	f.run(3 * policy.DeleteTime)
	east.shows(orders, granted, hold.Revocation)
	west.topics = map[string]int64{plain: 1}
	f.run(2 * policy.DeleteTime)
	east.shows(orders, bare, "")
}

func TestARevocationOnATopicThatWasNeverThere(t *testing.T) {
	for freely, want := range map[bool]string{true: bare, false: granted} {
		f, east, west := sharing(t, "west:east")
		lenient := brokers
		lenient.GrantsFreely = freely // otherwise only a delete of the missing topic writes so
		west.do(core.BrokersLearned{Brokers: lenient})
		delete(west.topics, plain)
		west.write(store.Set, orders, bare)
		f.run(2 * policy.DeleteTime)
		east.shows(orders, want, "")
	}
}

func TestAHeldDeleteKeepsItsTopicsGrants(t *testing.T) {
	for action, want := range map[core.Action]string{core.Reject: granted, core.Approve: bare} {
		f, east, west := sharing(t, "west:east")
		clear(east.topics)
		clear(west.topics)
		east.write(store.Create, partitioned, `{"partitions":1}`)
		f.run(moment)
		west.atStake[partitioned], west.tailFirst = true, true
		east.write(store.Set, orders, bare)
		east.write(store.Delete, partitioned, "")
		f.run(2 * policy.DeleteTime)
		west.shows(orders, granted, "")
		west.order(partitioned, action)
		west.atStake[partitioned] = false
		f.run(2 * policy.DeleteTime)
		east.shows(orders, want, "")
		west.shows(orders, want, "")
	}
}

func TestADeleteThatTheBrokerRefusesRevokesNothing(t *testing.T) {
	f, east, west := sharing(t, "west:east")
	east.write(store.Create, partitioned, `{"partitions":1}`)
	f.run(moment)
	east.write(store.Set, orders, bare)
	east.write(store.Set, partitioned, `{"partitions":1,"deleted":true}`)
	east.write(store.Set, partitioned, `{"partitions":1,"deleted":false}`)
	east.write(store.Set, orders, bare) // and is refused again
	east.write(store.Set, partitioned, `{"partitions":1,"deleted":true}`)
	east.write(store.Set, partitioned, `{"partitions":1,"deleted":false}`)
	f.run(3 * policy.DeleteTime)
	east.shows(orders, granted, "")
	west.shows(orders, granted, "")
}

func TestARevocationJustAfterARefusedDeleteTakesEffect(t *testing.T) {
	f, east, west := sharing(t, "west:east")
	east.write(store.Create, partitioned, `{"partitions":1}`)
	f.run(moment)
	east.write(store.Set, orders, bare)
	east.write(store.Set, partitioned, `{"partitions":1,"deleted":true}`)
	east.write(store.Set, partitioned, `{"partitions":1,"deleted":false}`)
	east.write(store.Set, orders, bare)
	f.run(policy.DeleteTime + moment)
	west.shows(orders, bare, "")
}

func TestADeleteThatIsRefusedPastTheGatewayRevokesNothing(t *testing.T) {
	f, east, west := sharing(t, "west:east")
	east.write(store.Create, partitioned, onePart)
	f.run(moment)
	for _, w := range [][2]string{{orders, bare}, {partitioned, `{"partitions":1,"deleted":true}`}, {partitioned, onePart}} {
		east.must(east.store.Write(op(store.Set, w[0], w[1])))
	}
	for _, path := range []string{orders, partitioned, partitioned} {
		for range 2 { // the first may pass for the echo of an apply
			east.do(core.Touched{Key: key(path)})
		}
	}
	f.run(3 * policy.DeleteTime)
	west.shows(orders, granted, "")
}

func TestARepeatOfAnOlderWriteHidesNoLaterRevocation(t *testing.T) {
	f, east, west := sharing(t, "west:east")
	west.write(store.Set, orders, bare)
	flagged := store.Op{Verb: store.Set, Path: orders, Data: []byte(bare), Version: store.AnyVersion, Repeats: 3 * time.Second}
	west.do(core.Submitted{Term: west.actor, ID: 1, Ops: []store.Op{flagged}, Deadline: west.now.Add(time.Hour)})
	f.run(moment)
	east.shows(orders, bare, "")
}

func TestAClusterThatHasLeftTheLists(t *testing.T) {
	const alone = `{"replication_clusters":["east"]`
	f, east, west := sharing(t, "west:east")
	west.tailFirst = true
	east.write(store.Set, orders, alone+grants)
	f.run(moment)
	west.reply = store.Result{}
	west.approve(orders, "")
	if west.reply.Outcome != 0 {
		t.Error("the approval was answered while the broker may be deleting topics")
	}
	west.write(store.Set, orders, alone+`}`) // and the delete stalls
	f.run(2 * policy.DeleteTime)
	east.shows(orders, alone+grants, "")

	west.write(store.Set, orders, alone+`}`)
	f.run(policy.DeleteTime + 2*moment)
	east.shows(orders, alone+`}`, "")
}

func TestASilentBrokerKeepsALapsedGrantQuietly(t *testing.T) {
	f, east, west := sharing(t, "west:east")
	delete(east.topics, plain)
	west.collect()
	west.wait(policy.DeleteTime)
	west.topics = nil
	f.run(policy.DeleteTime)
	before := west.Snapshot().Sequence(orders)
	f.run(time.Minute)
	if west.Snapshot().Sequence(orders) != before {
		t.Errorf("west's log grew from %d to %d", before, west.Snapshot().Sequence(orders))
	}
	west.topics = map[string]int64{}
	f.run(2 * policy.DeleteTime)
	east.shows(orders, bare, "")
}

func TestHousekeepingThatNobodyWatchedRevokesNothing(t *testing.T) {
	f, east, west := sharing(t, "west:east")
	west.must(west.store.Write(op(store.Set, orders, bare)))
	west.writtenAt = west.now.UnixMilli()
	west.topics[plain] = west.writtenAt + 1
	west.now = west.now.Add(time.Minute)
	west.elect()
	f.run(3 * policy.DeleteTime)
	east.shows(orders, granted, "")
}

func TestATopicThatWasHalfGoneAtTheFirstLookIsNotTheNextOne(t *testing.T) {
	f, east, west := sharing(t, "west:east")
	west.must(west.store.Write(op(store.Set, orders, bare)))
	west.writtenAt = west.now.UnixMilli()
	west.topics[plain] = 0
	west.elect()
	west.topics[plain] = west.writtenAt + 1
	f.run(3 * policy.DeleteTime)
	east.shows(orders, granted, "")
}

func TestAnotherClustersBrokerRevokesOnASharedStore(t *testing.T) {
	for name, c := range map[string]struct {
		lists      string
		sharedWith []string
		isRevoked  bool
	}{
		"a split has marked the store": {standby, []string{"west"}, true},
		"east has never served it":     {`{"replication_clusters":["west"]`, nil, true},
		// West may only have deleted its own topic.
		"north has left already": {`{"replication_clusters":["east","north","west"]`, []string{"west"}, false},
		"north has no log yet":   {`{"replication_clusters":["east","north"]`, nil, false},
	} {
		t.Run(name, func(t *testing.T) {
			east, west := pair(t, policy.Holds{})
			east.write(store.Create, orders, c.lists+grants)
			west.topics[plain] = 1
			f := link([]*rig{east, west}, "east:west", "west:east")
			east.do(core.RulesChosen{Drift: core.Drift{TrustDeletes: true}, SharedWith: c.sharedWith, Graph: append(slices.Clip(f.graph), cluster.Link{From: "north", To: "east"})})
			f.run(moment)
			east.must(east.store.Write(op(store.Set, orders, c.lists+"}")))
			east.do(core.ScanAsked{})
			f.run(20 * time.Second)
			if got := east.Record(orders).Entry; (len(got.Withdrawals()) == 0) != c.isRevoked || (got.Hold == hold.Revocation) == c.isRevoked {
				t.Errorf("east has %+v", got)
			}
			if c.isRevoked {
				west.shows(orders, c.lists+"}", "")
			}
		})
	}
}
