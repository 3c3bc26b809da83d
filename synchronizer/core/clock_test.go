package core_test

import (
	"encoding/json"
	"errors"
	"testing"
	"time"

	"geosync/internal/store"
	"geosync/policy"
	"geosync/policy/hold"
	"geosync/policy/merge"
	"geosync/synchronizer/core"
	"geosync/wal"
)

const day = 24 * time.Hour

// ahead returns west, which has received one write that east made 400 days ahead, and one after east's clock was mended.
func ahead(t *testing.T) (east, west *rig) {
	east, west = newRig(t, core.Options{Cluster: "east"}), newRig(t, core.Options{Cluster: "west", MaxClockLead: 7 * day})
	east.write(store.Create, tenant, "{}")
	east.write(store.Create, orders, both)
	west.pull(east)
	east.now = east.now.Add(400 * day)
	east.write(store.Set, tenant, `{"adminRoles":["early"]}`)
	east.now = east.now.Add(-400 * day)
	east.write(store.Create, tenant+"/later", both)
	west.pull(east)
	west.shows(tenant, "{}", hold.Clock)
	west.shows(tenant+"/later", both, "")
	return east, west
}

func TestAWriteFromTheFutureWaitsAloneUntilItIsApproved(t *testing.T) {
	east, west := ahead(t)
	west.order(tenant, core.Approve)
	east.write(store.Set, tenant, `{"adminRoles":["mended"]}`)
	west.pull(east)
	west.shows(tenant, `{"adminRoles":["mended"]}`, "")
}

func TestAWriteFromTheFutureCanBeRejected(t *testing.T) {
	east, west := ahead(t)
	west.order(tenant, core.Reject)
	east.pull(west)
	east.shows(tenant, "{}", "")
	west.shows(tenant, "{}", "")
}

func TestAWriteFromTheFutureArrivesOnceItsTimeIsNear(t *testing.T) {
	_, west := ahead(t)
	west.now = west.now.Add(394 * day)
	west.wait(time.Second)
	west.shows(tenant, `{"adminRoles":["early"]}`, "")
}

func TestASidecarStampsNoFurtherAheadThanItsBroker(t *testing.T) {
	r := newRig(t, core.Options{Cluster: "east"})
	said := brokers
	said.Clock = r.now
	r.now = r.now.Add(400 * day)
	r.do(core.BrokersLearned{Brokers: said})
	r.write(store.Create, tenant, "{}")
	if record := r.Record(tenant); max(record.Time, record.Entry.State.Latest()) > said.Clock.Add(time.Second).UnixMilli() {
		t.Errorf("it is dated %v", time.UnixMilli(record.Entry.State.Latest()))
	}
}

// Whatever a peer says of a failover decision, the leader lives, and a successor can read its log.
func FuzzAPeersState(f *testing.F) {
	const group = "/geosync-failover/orders"
	good, unseen := merge.Stamp{Time: 5, Actor: "west/1"}, merge.Stamp{Time: 9, Actor: "north/1"}
	last := merge.Stamp{Time: merge.MaxTime, Actor: "west/1"}
	for _, state := range []merge.State{
		merge.State{}.Create(nil, merge.Edits{"/decision": {Value: `{"time":5}`}}, 0, good),
		merge.State{}.Create(nil, nil, 0, last),
		{Seen: []merge.Stamp{good}, Cells: []merge.Cell{{Value: "1", Stamp: good, Lives: merge.Lives{unseen}}}},
		{Seen: []merge.Stamp{good}, Cells: []merge.Cell{{Value: "1", Stamp: good, Lives: merge.Lives{good, good}}}},
		{Seen: []merge.Stamp{good}, Cells: []merge.Cell{{Value: "1", Stamp: good}, {Unit: "note/withdrawn/", Stamp: good, Lives: merge.Lives{good}}}},
		{Seen: []merge.Stamp{good}, Cells: []merge.Cell{{Value: "1", Stamp: good, Lives: merge.Lives{good}}, {Unit: "/", Value: "{", Stamp: good, Lives: merge.Lives{good}}}},
		{Seen: []merge.Stamp{{Time: -1, Actor: "west/1"}}},
		{Seen: []merge.Stamp{{}}},
	} {
		text, _ := json.Marshal(state)
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		var state merge.State
		if json.Unmarshal(text, &state) != nil {
			return
		}
		r := newRig(t, core.Options{Cluster: "east"})
		r.write(store.Create, group, `{"decision":{"time":1}}`)
		r.do(core.Learned{Key: policy.Key{Path: group, Kind: policy.FailoverDecision}, State: state})
		r.wait(time.Second)
		r.write(store.Set, group, `{"decision":{"time":2}}`)
		r.Core = core.New(r.Options)
		r.do(core.Started{})
		r.lease.Resign()
		r.elect()
		if err := errors.Join(r.ended, r.Report().Unreadable); err != nil {
			t.Fatal(err)
		}
		r.write(store.Create, tenant, "{}")
	})
}

func TestARecordIsDatedAboveThePiecesOfOneThatWasCutShort(t *testing.T) {
	r := newRig(t, core.Options{Cluster: "east"})
	cut := wal.Record{Header: wal.Header{Log: "log", Term: r.actor, Seq: 1, Time: r.now.Add(day).UnixMilli()}, Path: tenant}
	r.must(r.writer.Append(cut.Messages(wal.Message{Payload: make([]byte, 2*wal.MaxMessageBytes)})[:1]))
	r.elect()
	r.write(store.Create, tenant, "{}")
	if got := r.Record(tenant).Time; got <= cut.Time {
		t.Errorf("a compactor that goes by time would keep the piece of %d over one of %d", cut.Time, got)
	}
}

func TestABrokersSlowClockHoldsNoPeer(t *testing.T) {
	east, west := newRig(t, core.Options{Cluster: "east"}), newRig(t, core.Options{Cluster: "west", MaxClockLead: 7 * day})
	said := brokers
	said.Clock = west.now.Add(-30 * day)
	west.do(core.BrokersLearned{Brokers: said})
	east.write(store.Create, tenant, "{}")
	west.pull(east)
	west.shows(tenant, "{}", "")
}

func TestStampsThatCreepAheadAreHeldToo(t *testing.T) {
	east, west := newRig(t, core.Options{Cluster: "east"}), newRig(t, core.Options{Cluster: "west", MaxClockLead: 7 * day})
	east.now = east.now.Add(6 * day)
	east.write(store.Create, tenant, "{}")
	west.pull(east)
	east.now = east.now.Add(6 * day)
	east.write(store.Set, tenant, `{"adminRoles":["early"]}`)
	west.pull(east)
	west.shows(tenant, "{}", hold.Clock)
}
