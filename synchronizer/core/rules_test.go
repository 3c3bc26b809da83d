package core_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"geosync/internal/store"
	"geosync/policy"
	"geosync/policy/hold"
	"geosync/synchronizer/core"
)

func TestTheBrakeHoldsABurstWholeAndOutlastsATerm(t *testing.T) {
	east, west := pair(t, policy.Holds{BrakeCount: 2, BrakeShare: 0.1}, "a", "b", "c", "d", "e")
	for _, name := range []string{"/a", "/b", "/c"} {
		east.write(store.Delete, tenant+name, "")
	}
	west.pull(east)
	west.elect()
	east.write(store.Delete, tenant+"/d", "")
	west.pull(east)
	for _, name := range []string{"/a", "/b", "/c", "/d"} {
		west.shows(tenant+name, both, hold.Brake)
		west.approve(tenant+name, "")
		west.shows(tenant+name, "", "")
	}
	east.write(store.Delete, tenant+"/e", "")
	west.pull(east)
	west.shows(tenant+"/e", "", "")
}

func TestTheBrakeNeedsBothItsCountAndItsShare(t *testing.T) {
	everything := []policy.Approval{{Namespaces: []string{"acme"}, Reasons: []string{hold.Delete}}}
	for _, holds := range []policy.Holds{{BrakeCount: 2}, {BrakeCount: 1, BrakeShare: 0.7}, {BrakeCount: 1, Approve: everything}} {
		east, west := pair(t, holds, "a", "b")
		east.write(store.Delete, tenant+"/a", "")
		east.write(store.Delete, tenant+"/b", "")
		west.pull(east)
		west.shows(tenant+"/a", "", "")
	}
}

func TestApprovalInAdvanceCoversOnlyItsNamespacesAndReasons(t *testing.T) {
	const alone = `{"replication_clusters":["east"]}`
	east, west := pair(t, policy.Holds{Approve: []policy.Approval{{Namespaces: []string{"acme/ci-*"}, Reasons: []string{hold.Delete}}}}, "ci-1", "ci-2", "orders")
	west.atStake = map[string]bool{tenant + "/ci-1": true, tenant + "/ci-2": true, orders: true}
	east.write(store.Delete, tenant+"/ci-1", "")
	east.write(store.Set, tenant+"/ci-2", alone)
	east.write(store.Delete, orders, "")
	west.pull(east)
	west.shows(tenant+"/ci-1", `{"replication_clusters":["west"]}`, hold.Cleanup)
	west.shows(tenant+"/ci-2", both, hold.Leave)
	west.shows(orders, both, hold.Delete)
}

func TestTheCleanUpAfterAnApprovedDeleteChangesNoState(t *testing.T) {
	east, west := pair(t, policy.Holds{}, "orders")
	west.atStake[orders] = true
	east.write(store.Delete, orders, "")
	west.pull(east)
	west.approve(orders, "")
	west.elect()
	west.write(store.Set, orders, `{"replication_clusters":["west"],"deleted":true,"message_ttl_in_seconds":5}`)
	west.write(store.Delete, orders, "")
	west.shows(orders, "", "")
	if east.Record(orders).Entry.State.Lacks(west.Record(orders).Entry.State) {
		t.Error("the clean-up would replicate")
	}
}

func TestATopicCannotBeKeptWhileItsNamespaceIsCleanedUp(t *testing.T) {
	east, west := pair(t, policy.Holds{}, "orders")
	east.write(store.Create, partitioned, `{"partitions":3}`)
	west.pull(east)
	west.atStake = map[string]bool{orders: true, partitioned: true}
	east.write(store.Delete, partitioned, "")
	east.write(store.Delete, orders, "")
	west.pull(east)
	west.approve(orders, "")
	west.do(core.Ordered{Key: key(partitioned), Action: core.Reject, Seen: core.SeenID(west.Record(partitioned).Entry.State)})
	if !strings.Contains(west.reply.Reason, "cannot be kept") {
		t.Errorf("the rejection ends with %+v", west.reply)
	}
	east.pull(west)
	east.shows(partitioned, "", "")
}

func TestAnApprovalIsForTheStateThatWasShown(t *testing.T) {
	east, west := pair(t, policy.Holds{}, "orders")
	east.write(store.Set, orders, `{"replication_clusters":["east"]}`)
	west.pull(east)
	seen := core.SeenID(west.Record(orders).Entry.State)
	west.atStake[orders] = true
	east.write(store.Delete, orders, "")
	west.pull(east)
	west.do(core.Ordered{Key: key(orders), Action: core.Approve, Seen: seen})
	if !strings.Contains(west.reply.Reason, "moved on") {
		t.Errorf("got %+v", west.reply)
	}
	west.shows(orders, both, hold.Delete)
}

func TestTheOperatorPicksWhoseValuesWinAFirstJoin(t *testing.T) {
	east, west := pair(t, policy.Holds{})
	east.write(store.Create, orders, `{"replication_clusters":["east"],"message_ttl_in_seconds":1,"max_producers_per_topic":9}`)
	west.now = east.now.Add(time.Second)
	west.write(store.Create, orders, `{"replication_clusters":["west"],"message_ttl_in_seconds":2}`)
	west.atStake[orders] = true
	west.pull(east)
	if got := west.approve(orders, "dr"); got.Outcome != store.Refused {
		t.Errorf("preferring a cluster that never made it: %+v", got)
	}
	west.approve(orders, "west")
	west.shows(orders, `{"replication_clusters":["east","west"],"message_ttl_in_seconds":2,"max_producers_per_topic":9}`, "")
}

func TestLowerRetentionIsHeldOnRequestAndOnlyOverTopics(t *testing.T) {
	doc := func(minutes, ttl, producers string) string {
		return `{"replication_clusters":["east","west"],"retention_policies":{"retentionTimeInMinutes":` + minutes +
			`,"retentionSizeInMB":-1},"message_ttl_in_seconds":` + ttl + `,"max_producers_per_topic":` + producers + `}`
	}
	for _, c := range []struct {
		guard, atStake   bool
		next, want, hold string
	}{
		{true, true, doc("5", "200", "2"), doc("-1", "200", "2"), hold.Retention},
		{true, true, doc("-1", "99", "2"), doc("-1", "100", "2"), hold.Retention},
		{true, true, doc("-1", "0", "2"), doc("-1", "0", "2"), ""},
		{true, false, doc("5", "1", "2"), doc("5", "1", "2"), ""},
		{false, true, doc("5", "1", "2"), doc("5", "1", "2"), ""},
	} {
		east, west := pair(t, policy.Holds{Retention: map[bool]policy.Guard{true: policy.WhereInUse, false: policy.Nowhere}[c.guard]})
		east.write(store.Create, orders, doc("-1", "100", "1"))
		west.pull(east)
		west.atStake[orders] = c.atStake
		east.write(store.Set, orders, c.next)
		west.pull(east)
		west.shows(orders, c.want, c.hold)
	}
}

func TestPartitionsNeverHideAPlainTopicUnasked(t *testing.T) {
	const topic = "/admin/partitioned-topics/acme/orders/persistent/invoices"
	east, west := pair(t, policy.Holds{}, "orders")
	west.atStake[topic] = true
	east.write(store.Create, topic, `{"partitions":2}`)
	west.pull(east)
	west.shows(topic, "", hold.Shadow)
	west.approve(topic, "")
	west.shows(topic, `{"partitions":2}`, "")
}

func TestApprovingAnotherHoldDoesNotHideAPlainTopic(t *testing.T) {
	place := policy.Place{Key: key("/admin/partitioned-topics/acme/orders/persistent/invoices"), Cluster: "west"}
	theirs, _ := place.Write(policy.Entry{}, []byte(`{"partitions":2}`), policy.Author{})
	frozen := place.Freeze(policy.Entry{}, theirs.State, nil)
	if got, _ := place.Decide(frozen, policy.Facts{Approved: true, Answer: policy.Answer{AtStake: true}}); got.Hold != hold.Shadow || got.Doc != nil {
		t.Errorf("got %+v", got)
	}
}

func TestAFieldThatStopsBeingLocalTakesTheReplicatedValue(t *testing.T) {
	const theirs = `{"replication_clusters":["east","west"],"message_ttl_in_seconds":1}`
	east, west := pair(t, policy.Holds{})
	west.Scope.Local = []policy.Local{{Namespaces: []string{"acme"}, Fields: []string{"message_ttl_in_seconds"}}}
	west.elect()
	west.do(core.Ticked{})
	east.write(store.Create, orders, theirs)
	west.pull(east)
	west.shows(orders, both, "")
	west.Scope.Local = nil
	west.elect()
	west.shows(orders, theirs, "")
}

func TestABorrowedRateLimitDoesNotTravelWithARejection(t *testing.T) {
	east, west := pair(t, policy.Holds{})
	west.Scope.RateLimitsFrom, west.atStake[orders] = "east", true
	const limited = `{"replication_clusters":["east","west"],"topicDispatchRate":{"east":1}}`
	east.write(store.Create, orders, limited)
	west.pull(east)
	east.write(store.Delete, orders, "")
	west.pull(east)
	west.do(core.Ordered{Key: key(orders), Action: core.Reject, Seen: core.SeenID(west.Record(orders).Entry.State)})
	east.pull(west)
	east.shows(orders, limited, "")
}

func TestAWriteThatTheStoreWouldNotTakeIsNeverLogged(t *testing.T) {
	r := newRig(t, core.Options{Cluster: "east"})
	big := op(store.Create, tenant, `{"a":"`+strings.Repeat("x", 940_000)+`"}`)
	big.Attrs = make([]byte, 30_000)
	r.hidden = orders
	for _, write := range []store.Op{big, op(store.Delete, orders, "")} {
		r.do(core.Submitted{Term: r.actor, Ops: []store.Op{write}, Deadline: r.now.Add(time.Second)})
		if r.reply.Outcome != store.Refused || r.Record(write.Path).Seq != 0 {
			t.Errorf("%s: got %+v", write.Path, r.reply)
		}
	}
}

func TestRemovedGrantsStayRemovedAndDoNotPileUp(t *testing.T) {
	grant := func(i int) string {
		return fmt.Sprintf(`{"replication_clusters":["east","west"],"auth_policies":{"namespace_auth":{"role-%d":["consume"]}}}`, i)
	}
	east, west := pair(t, policy.Holds{}, "orders")
	for i := range 400 {
		east.write(store.Set, orders, grant(i))
		if i == 0 {
			west.pull(east)
		}
	}
	east.pull(west)
	west.pull(east)
	east.shows(orders, grant(399), "")
	west.shows(orders, grant(399), "")
	if len(west.Record(orders).Entry.State.Cells) > 270 {
		t.Errorf("%d cells", len(west.Record(orders).Entry.State.Cells))
	}
}
